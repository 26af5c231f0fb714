"""The overview of a study: one page that fetches nothing."""

import json
import os
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from retinal_vessels import __version__
from retinal_vessels.analysis.overlay import COLOURS
from retinal_vessels.arrays import AnyArray
from retinal_vessels.findings.record import ACCEPTED, EXCLUDED, NOT_FINISHED
from retinal_vessels.findings.table import SUFFIXES
from retinal_vessels.io.files import atomic_write
from retinal_vessels.quality.grade import GOOD, REJECT, USABLE
from retinal_vessels.study.ranking import LENGTHS, MAIN_MEASURES, outliers, review_order
from retinal_vessels.study.rows import Table
from retinal_vessels.study.store import Store

_MOST_PICTURES = 200
_MOST_REASONS = 12
_MOST_RECIPES = 20
_BINS = 24
_TEXTS = (
    "file",
    "status",
    "quality",
    "review",
    "corrected",
    "laterality",
    "unit",
    "message",
    "note",
)


def write_report(path: Path, table: Table, store: Store) -> None:
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    order, unusual = review_order(table), outliers(table)[1]
    status, review, message = map(table.texts, ("status", "review", "message"))
    waiting = message == NOT_FINISHED
    refused, included = (status != "ok") & ~waiting, (status == "ok") & (review != EXCLUDED)
    graded = {
        label: (status == "ok") & (table.texts("quality") == grade)
        for label, grade in (("good", GOOD), ("usable", USABLE), ("rejected", REJECT))
    }
    faults = table.texts("quality_reasons")
    flagged = (status == "ok") & (message != "")
    versions = table.numbers("measure_version")
    page = templates.get_template("report.html.jinja").generate(
        version=__version__,
        nonce=os.urandom(12).hex(),
        colours=COLOURS,
        counts={
            "photographs": len(table),
            "analysed": np.count_nonzero(status == "ok"),
            "refused": np.count_nonzero(refused),
            **{label: np.count_nonzero(rows) for label, rows in graded.items()},
            "not finished": np.count_nonzero(waiting),
            "accepted": np.count_nonzero(review == ACCEPTED),
            "excluded": np.count_nonzero(review == EXCLUDED),
            "corrected": np.count_nonzero(table.texts("corrected") != ""),
        },
        reasons={
            "Refused": _commonest(_without_names(table, refused)),
            "Rejected for quality": _commonest(_items(faults[graded["rejected"]])),
            "Usable, with faults": _commonest(_items(faults[graded["usable"]])),
            "To be looked at": _commonest(_without_names(table, flagged & ~graded["rejected"])),
            "Excluded": _commonest(
                [n or "No reason given" for n in table.texts("note")[review == EXCLUDED]]
            ),
            "Corrected": _commonest(_items(table.texts("corrected"))),
        },
        mixed=len(set(versions[~np.isnan(versions)])) > 1,
        passed_over=store.note("passed over") or {},
        distributions=list(_distributions(table, included)),
        pictures=list(_pictures(table, store, order[:_MOST_PICTURES], unusual)),
        models=Counter(table.texts("model")[status == "ok"]).most_common(_MOST_RECIPES),
        recipes=store.recipes_in_use()[:_MOST_RECIPES],
        data=_table_data(table, order, unusual),
    )
    with atomic_write(path) as stream:
        for text in page:
            stream.write(text.encode("utf-8", "backslashreplace"))


def _commonest(texts: list[str]) -> list[tuple[str, int]]:
    commonest = Counter(texts).most_common(_MOST_REASONS)
    others = len(texts) - sum(count for _, count in commonest)
    return [*commonest, ("Other reasons", others)] if others else commonest


def _items(lists: AnyArray) -> list[str]:
    """Return every item of some cells that list them with commas."""
    return [item for cell in lists for item in cell.split(", ") if item]


def _without_names(table: Table, rows: AnyArray) -> list[str]:
    """Return the messages of some rows so that those with one cause are equal."""
    pairs = zip(table.texts("file")[rows], table.texts("message")[rows], strict=True)
    return [message.replace(file.rpartition("/")[2], "the file") for file, message in pairs]


def _measures(table: Table) -> dict[str, str]:
    known = {n: label for n, label in MAIN_MEASURES.items() if not np.isnan(table.numbers(n)).all()}
    return {n: label for n, label in known.items() if n != "vessel_share" or "density" not in known}


def _distributions(table: Table, included: AnyArray) -> Iterator[dict[str, Any]]:
    units = table.texts("unit")
    for name, label in _measures(table).items():
        for unit in sorted(set(units[included])) if name in LENGTHS else [None]:
            values = table.numbers(name)[included if unit is None else included & (units == unit)]
            values = values[~np.isnan(values)]
            if len(values):
                counts, edges = np.histogram(values, _BINS)
                yield {
                    "label": f"{label} ({unit})" if unit else label,
                    "count": len(values),
                    "quartiles": np.quantile(values, [0.25, 0.5, 0.75]),
                    "range": (edges[0], edges[-1]),
                    "heights": counts / counts.max(),
                }


def _overlay_link(mask: str) -> str:
    overlay = mask.removesuffix(SUFFIXES["vessels"]) + SUFFIXES["overlay"]
    return "./" + quote(overlay, errors="surrogateescape") if mask else ""


def _pictures(
    table: Table, store: Store, rows: AnyArray, unusual: AnyArray
) -> Iterator[dict[str, Any]]:
    for row in rows:
        with store.transaction():
            record = store.record(table.ids[row])
            preview = record["preview"].value if record and not record.failure else None
            content = preview.content if preview else b""
        if table.texts("message")[row] != NOT_FINISHED:
            yield {
                **{name: table.texts(name)[row] for name in _TEXTS},
                "unusual": unusual[row],
                "link": _overlay_link(table.texts("mask")[row]),
                "jpeg": b64encode(content).decode(),
            }


def _table_data(table: Table, order: AnyArray, unusual: AnyArray) -> dict[str, Any]:
    columns: dict[str, list[Any]] = {}
    texts = {name: table.texts(name)[order] for name in _TEXTS} | {"outlier in": unusual[order]}
    for name, column in texts.items():
        if name == "file" or (column != "").any():
            columns[name] = column.tolist()
        if name == "laterality":
            for measure, label in _measures(table).items():
                numbers = ",".join(
                    f"{value:.4g}" for value in table.numbers(measure)[order].tolist()
                )
                columns[label] = json.loads(f"[{numbers.replace('nan', 'null')}]")
    links = [_overlay_link(mask) for mask in table.texts("mask")[order]]
    return {"names": list(columns), "columns": list(columns.values()), "links": links}
