"""Writing a long CSV file again, in which few rows have changed.

Turning 50,000 rows into text takes ten seconds, and copying their text a tenth of one.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from itertools import accumulate, pairwise
from pathlib import Path

from retinal_vessels.findings.values import digest_of
from retinal_vessels.io.files import file_stamp
from retinal_vessels.study.storage.database import Database

TextsOf = Callable[[list[int]], list[bytes]]
_ROWS_AT_ONCE = 200


@contextmanager
def rewriting(
    path: Path,
    notes: Database,
    header: bytes,
    revisions: Sequence[int],
    common: str,
    texts_of: TextsOf,
) -> Iterator[Iterator[bytes]]:
    """Yield the parts of a file that is to replace `path`. Write them all within the block.

    They are the `header`, and for each row the text that `texts_of` gives for its position. A row
    keeps its text in the file if its revision is the same, as is what all rows have in `common`.
    """
    note = f"lines of {path.name}"
    signature = digest_of(header + common.encode("utf-8", "backslashreplace"))
    last = notes.note(note) or {}
    spans: dict[int, tuple[int, int]] = {}  # where each revision's text lies in the present file
    if (last.get("signature"), last.get("stamp")) == (signature, file_stamp(path)):
        ends = accumulate(last["lengths"], initial=len(header))
        spans = dict(zip(last["revisions"], pairwise(ends), strict=True))
    lengths: list[int] = []

    def parts() -> Iterator[bytes]:
        yield header
        with path.open("rb") if spans else BytesIO() as present:
            for first in range(0, len(revisions), _ROWS_AT_ONCE):
                rows = range(first, min(first + _ROWS_AT_ONCE, len(revisions)))
                changed = [row for row in rows if revisions[row] not in spans]
                new_texts = iter(texts_of(changed) if changed else ())
                texts = []
                for row in rows:
                    if span := spans.get(revisions[row]):
                        present.seek(span[0])
                        texts.append(present.read(span[1] - span[0]))
                    else:
                        texts.append(next(new_texts))
                lengths.extend(map(len, texts))
                yield b"".join(texts)

    yield parts()
    written = {"signature": signature, "stamp": file_stamp(path)}
    notes.save_note(note, written | {"revisions": list(revisions), "lengths": lengths})
