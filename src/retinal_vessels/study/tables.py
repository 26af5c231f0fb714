"""Writing the tables and the report of a results folder."""

import hashlib
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.row import trunks_of
from retinal_vessels.analysis.table import SCALE_COLUMNS, TRUNK_COLUMNS, trunk_rows
from retinal_vessels.findings.origin import file_digest
from retinal_vessels.findings.values import digest_of
from retinal_vessels.io.files import atomic_write, stamp_of
from retinal_vessels.io.tables import csv_header, csv_lines, write_table
from retinal_vessels.measurement.columns import columns
from retinal_vessels.measurement.settings import FROM_DISC
from retinal_vessels.study.folder import (
    COLUMNS_FILE,
    OWN_TABLES,
    REBUILDING,
    REPORT_FILE,
    RESULTS_FILE,
    TABLE_FILES,
    TRUNKS_FILE,
    note_own_table,
    waiting_for,
    write_list,
)
from retinal_vessels.study.ledger import Ledger
from retinal_vessels.study.report import write_report
from retinal_vessels.study.rows import Table
from retinal_vessels.study.store import Store

_LINES_AT_ONCE = 500


def study_table(ledger: Ledger) -> Table:
    """Return the rows of the ledger's reading, as users get them."""
    return ledger.store.table(reading=ledger.reading).finished()


def with_camera_scale(ledger: Ledger, eye: Analysis) -> Analysis:
    """Return an eye whose lengths agree with the table's, if those come from the median disc."""
    if not eye.record.recipe.measure or eye.record.recipe.measure.pixel_size != FROM_DISC:
        return eye
    table = ledger.store.table(SCALE_COLUMNS, ledger.reading).finished()
    return replace(eye, camera_scale=table.camera_scale(table.ids.index(eye.record.id)))


def is_behind(ledger: Ledger) -> bool:
    """Say whether the study has changed since its tables were written."""
    return _written(ledger).get("state") != _state(ledger)


def write_tables(ledger: Ledger) -> None:
    """Write the first reading's, unless they are as they were last written and it has not changed.

    They are also left alone while they know more than an index does that was lost.
    """
    ledger, folder, store = ledger.first, Path(ledger.folder), ledger.store
    report, results = folder / REPORT_FILE, folder / RESULTS_FILE
    with waiting_for(folder, "tables"):
        ledger.catch_up()
        state, written = _state(ledger), _written(ledger)
        untouched = written.get("stamps") == [stamp_of(folder / name) for name in TABLE_FILES]
        knows_nothing = not (written or len(store)) and results.exists()
        if (untouched and written["state"] == state) or store.note(REBUILDING) or knows_nothing:
            return
        table = study_table(ledger)
        write_report(report, table, store)  # first, since Excel may hold the table
        _make_lines(store, table)
        if "unit" in table.columns:
            with atomic_write(folder / TRUNKS_FILE) as stream:
                stream.writelines(_lines(store, table, "trunks", TRUNK_COLUMNS))
        units = sorted(set(table.texts("unit")) - {""})
        described = columns(table.columns, units[0] if len(units) == 1 else "length")
        write_table(folder / COLUMNS_FILE, described)
        digest = hashlib.sha256()
        with atomic_write(results) as stream:
            for lines in _lines(store, table, "results", table.columns):
                stream.write(lines)
                digest.update(lines)
            note_own_table(store, digest.hexdigest())
            is_as_written = stamp_of(results) in written.get("stamps", ())
            if (
                results.exists()
                and not is_as_written
                and file_digest(results) not in store.note(OWN_TABLES)
            ):
                _keep_copy(results)
        write_list(ledger, digest.hexdigest())
        stamps = [stamp_of(folder / name) for name in TABLE_FILES]
        store.save_note("tables", {"state": state, "stamps": stamps})


def _written(ledger: Ledger) -> dict[str, Any]:
    return ledger.store.note("tables") or {}


def _state(ledger: Ledger) -> list[object]:
    store = ledger.store
    last_change = store.one("SELECT max(revision) FROM slots")
    return [last_change, len(store), digest_of(repr(store.note("passed over") or {}).encode())]


def _make_lines(store: Store, table: Table) -> None:
    """Keep each row as text, since turning 50,000 into text takes ten seconds."""
    header = digest_of(repr(list(table.columns)).encode())[:12]
    sizes, units = table.numbers("pixel_size").tolist(), table.texts("unit")
    scales = zip(table.revisions, sizes, table.texts("scale_source"), strict=True)
    made_from = [f"{header} {revision} {size} {source}" for revision, size, source in scales]
    known = dict(store.all("SELECT id, made_from FROM lines INDEXED BY by_making"))
    stale = [row for row, at in enumerate(table.ids) if known.get(at) != made_from[row]]
    for start in range(0, len(stale), _LINES_AT_ONCE):
        rows = stale[start : start + _LINES_AT_ONCE]
        lines = csv_lines(table.select(rows).rows())
        with store.transaction():
            for row, line in zip(rows, lines, strict=True):
                if record := store.record(table.ids[row]):
                    trunks = trunk_rows(record.file, trunks_of(record), sizes[row], units[row])
                    store.put("lines", record.id, made_from[row], line, b"".join(csv_lines(trunks)))


def _lines(store: Store, table: Table, of: str, header: Iterable[str]) -> Iterator[bytes]:
    yield csv_header(header)
    for start in range(0, len(table), _LINES_AT_ONCE):
        ids = table.ids[start : start + _LINES_AT_ONCE]
        query = f"SELECT id, {of} FROM lines WHERE id IN ({', '.join('?' * len(ids))})"
        lines = dict(store.all(query, *ids))
        yield b"".join(lines.get(at, b"") for at in ids)


def _keep_copy(results: Path) -> None:
    """Keep a table to which somebody has added, since it is about to be replaced."""
    name = f"results_edited_{time.strftime('%Y%m%d-%H%M%S')}"
    with atomic_write(results.with_stem(name)) as copy:
        copy.write(results.read_bytes())
