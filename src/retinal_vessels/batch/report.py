"""The HTML report: one file, with no script and nothing to fetch."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote

from retinal_vessels.batch.records import Record
from retinal_vessels.io.files import atomic_write
from retinal_vessels.io.results import SUFFIXES

_PAGE = 200  # cards in a fold, which the browser lays out only once it is opened
_MOST_THUMBNAILS = 10_000
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Retinal Vessels report</title>
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 14px sans-serif; margin: 2em; color-scheme: light dark }
summary { cursor: pointer; padding: .4em 0 }
.cards { display: grid; grid-template-columns: repeat(auto-fill, 176px); gap: 10px }
figure { margin: 0; padding: 6px; border: 2px solid #8884; overflow-wrap: anywhere }
img { width: 160px; height: 160px; object-fit: contain; background: #000 }
.failed figure { border-color: #d55e00 } .doubtful figure { border-color: #e69f00 }
</style>
<h1>Retinal Vessels report</h1>
"""


def write_report(path: Path, records: Sequence[Record], model: str) -> None:
    """Write failed photographs first, then doubtful ones, then the rest."""
    with atomic_write(path) as stream:
        for text in _page(records, model, path.parent):
            stream.write(text.encode("utf-8", "backslashreplace"))


def _page(records: Sequence[Record], model: str, output: Path) -> Iterator[str]:
    groups: dict[str, list[Record]] = {"failed": [], "doubtful": [], "segmented": []}
    for record in records:
        kind = "failed" if record.status != "ok" else "doubtful" if record.message else "segmented"
        groups[kind].append(record)
    counts = ", ".join(f"{len(group)} {kind}" for kind, group in groups.items())
    yield f"{_HEAD}<p>{counts}. Model: {escape(model)}. For research only.</p>\n"
    shown = 0
    for kind, group in groups.items():
        yield f"<h2>{kind.title()}</h2>\n" if group else ""
        for start in range(0, len(group), _PAGE):
            part = group[start : start + _PAGE]
            yield (
                f'<details class="{kind}"{" open" * (start == 0)}><summary>{start + 1} to '
                f'{start + len(part)} of {len(group)}</summary><div class="cards">\n'
            )
            for record in part:
                shown += 1
                yield _card(record, output, pictured=shown <= _MOST_THUMBNAILS)
            yield "</div></details>\n"


def _card(record: Record, output: Path, *, pictured: bool) -> str:
    name, picture, remark = f"<b>{escape(record.file)}</b>", "", escape(record.message)
    if record.status == "ok":
        link = quote(record.stem + SUFFIXES[-1], errors="surrogateescape")
        name = f'<a href="./{link}">{name}</a>'
        remark = f"{record.values['vessel_share']:.1%} vessel. {remark}"
        if pictured and record.thumbnail(output).exists():
            data = b64encode(record.thumbnail(output).read_bytes()).decode()
            picture = f'<img loading="lazy" alt="" src="data:image/jpeg;base64,{data}">'
    return f"<figure>{picture}<figcaption>{name}<br>{remark}</figcaption></figure>\n"
