"""Putting the report together."""

import os
import time
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import (
    BytecodeCache,
    Environment,
    FileSystemBytecodeCache,
    PackageLoader,
    StrictUndefined,
    Template,
)

from retinal_vessels import __version__
from retinal_vessels.arrays import AnyArray
from retinal_vessels.findings.overlay import COLOURS
from retinal_vessels.findings.steps import SUFFIXES
from retinal_vessels.io.files import atomic_write
from retinal_vessels.study.intake.passed_over import passed_over_so_far
from retinal_vessels.study.ranking import MAIN_MEASURES, outliers, review_order
from retinal_vessels.study.report import plots
from retinal_vessels.study.report.eyes import STATES, UNFINISHED, Eyes, counted
from retinal_vessels.study.report.methods import methods
from retinal_vessels.study.results.agreement import agreements
from retinal_vessels.study.results.strata import Strata, coded
from retinal_vessels.study.storage.ledger import Ledger
from retinal_vessels.study.storage.rows import Table, in_bulk
from retinal_vessels.study.storage.store import Store

_MOST_PICTURES = 200
_BEFORE_NUMBERS = ("person", "visit", "laterality", "quality", "review", "corrected")


@in_bulk()
def write_report(
    path: Path, table: Table, ledger: Ledger, changes: Sequence[Mapping[str, Any]] = ()
) -> None:
    """Describe a study from its finished `table`, and the rows of its table of `changes`."""
    eyes, strata, store = Eyes(table), Strata(table), ledger.store
    states, order = Counter(eyes.states), review_order(table)
    page = _template().generate(
        name=path.parent.name,
        date=time.strftime("%Y-%m-%d"),
        version=__version__,
        nonce=os.urandom(12).hex(),
        colours=COLOURS,
        photographs=len(table),
        passed_over=passed_over_so_far(store),
        flow=[(s, states[s], eyes.causes(s)) for s in STATES if states[s] or s != UNFINISHED],
        scales=Counter(filter(None, eyes.scales[eyes.analysed])),
        methods=methods(eyes, store),
        distributions=list(plots.distributions(eyes, strata)) if eyes.included.any() else [],
        groupings={n: list(plots.by_group(eyes, strata, g)) for n, g in eyes.groupings.items()},
        changes=list(plots.by_visit(changes)),
        agreements=agreements(ledger, table),
        labels=MAIN_MEASURES,
        data=_table_data(eyes, order),
        pictures=_pictures(eyes, store, order),
    )
    with atomic_write(path) as stream:
        for text in page:
            stream.write(text.encode("utf-8", "backslashreplace"))


@cache
def _template() -> Template:
    """Compiling it takes a tenth of a run on one file, so Jinja keeps that for the next process."""
    with suppress(OSError, RuntimeError):  # there is no temporary folder of the user's own
        return _compiled(FileSystemBytecodeCache())
    return _compiled(None)


def _compiled(kept: BytecodeCache | None) -> Template:
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        bytecode_cache=kept,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.filters["counted"] = counted
    for included in ("page.css", "page.js"):
        templates.get_template(included)
    return templates.get_template("page.html.jinja")


def _pictures(eyes: Eyes, store: Store, order: AnyArray) -> Iterator[tuple[int, str, str]]:
    """Yield small overlays of the first eyes, each with its line in the table and its name."""
    for line in np.flatnonzero(eyes.analysed[order])[:_MOST_PICTURES].tolist():
        with store.transaction():
            record = store.record(eyes.table.ids[order[line]])
            preview = record and record["preview"].value
            jpeg = b64encode(preview.content).decode() if preview else ""
        if record and jpeg:
            yield line, record.file, jpeg


def _table_data(eyes: Eyes, order: AnyArray) -> dict[str, Any]:
    table = eyes.table
    before = {
        "file": table.texts("file"),
        "state": eyes.states,
        **{name: table.texts(name) for name in _BEFORE_NUMBERS},
    }
    after = {"scale": eyes.scales, "outlier in": outliers(table)[1], "remarks": _remarks(eyes)}

    def texts(columns: dict[str, AnyArray]) -> list[dict[str, Any]]:
        encoded = [{"name": name, **_texts(cells[order])} for name, cells in columns.items()]
        return [column for column in encoded if any(column["texts"]) or column["name"] == "file"]

    numbers = [
        {
            "name": label,
            "numbers": b64encode(table.numbers(name)[order].astype("<f8").data).decode(),
        }
        for name, label in eyes.measures.items()
    ]
    return {
        "columns": [*texts(before | eyes.groupings), *numbers, *texts(after)],
        "states": STATES,
        "masks": table.texts("mask")[order].tolist(),
        "suffixes": [SUFFIXES["vessels"], SUFFIXES["overlay"]],
    }


def _texts(cells: AnyArray) -> dict[str, Any]:
    texts, codes = coded(cells)
    return {"texts": texts, "codes": b64encode(codes.astype("<u4").data).decode()}


def _remarks(eyes: Eyes) -> AnyArray:
    """Return each eye's message and note, and why its empty cells are empty."""

    @cache
    def remark(message: str, note: str, reason: str, unit: str) -> str:
        labels: dict[str, list[str]] = {}
        for measure, why in eyes.gaps[reason].items():
            labels.setdefault(why, []).append(eyes.measures[measure])
        gaps = [f"No {', '.join(names)}: {why}." for why, names in labels.items()]
        if not (unit or message) and "unit" in eyes.table.columns:
            gaps = ["It was segmented, and not measured."]
        return " ".join(filter(None, [message, note and f"Note: {note}", *gaps]))

    texts = map(eyes.table.texts, ("message", "note", "reason", "unit"))
    return np.array(list(map(remark, *texts)), object)
