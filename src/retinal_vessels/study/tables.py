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
from retinal_vessels.findings.details import WHO_AND_WHEN
from retinal_vessels.findings.origin import file_digest
from retinal_vessels.findings.values import digest_of
from retinal_vessels.io.files import atomic_write, stamp_of
from retinal_vessels.io.tables import csv_header, csv_lines, write_table
from retinal_vessels.measurement.column_table import OF_VISITS
from retinal_vessels.measurement.columns import columns, describe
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
from retinal_vessels.study.visits.changes import Row, change_rows
from retinal_vessels.study.visits.comparing import known_comparisons

VISITS_FILE, CHANGES_FILE = "visits.csv", "changes.csv"  # only once people are known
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
        untouched = written.get("stamps") == _stamps(folder)
        knows_nothing = not (written or len(store)) and results.exists()
        if (untouched and written["state"] == state) or store.note(REBUILDING) or knows_nothing:
            return
        comparisons = known_comparisons(ledger)
        state, table = _state(ledger), study_table(ledger)  # since marking a mix-up is a change
        changes = [row for eye in comparisons for row in change_rows(eye)]
        write_report(report, table, store)  # first, since Excel may hold the table
        _make_lines(store, table)
        if "unit" in table.columns:
            with atomic_write(folder / TRUNKS_FILE) as stream:
                stream.writelines(
                    _lines(store, table, "trunks", (*TRUNK_COLUMNS, *_details(table)))
                )
        units = sorted(set(table.texts("unit")) - {""})
        of_visits = OF_VISITS if any(found.eye.person for found in comparisons) else ()
        names = [*table.columns, *(column.name for column in of_visits)]
        described = columns(names, units[0] if len(units) == 1 else "length")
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
        _write_visits(ledger, table, changes)
        store.save_note("tables", {"state": state, "stamps": _stamps(folder)})


def _write_visits(ledger: Ledger, table: Table, changes: list[Row]) -> None:
    """Write the tables of visits and changes, or take them away if no person is known any more."""
    frames = {}
    if (table.texts("person") != "").any():
        from retinal_vessels.study.visits.tables import change_table, visit_table

        frames = {VISITS_FILE: visit_table(table), CHANGES_FILE: change_table(changes, table)}
    for name in (VISITS_FILE, CHANGES_FILE):
        path, ours = Path(ledger.folder, name), ledger.store.note(name)
        found = file_digest(path) if path.exists() and (ours or frames) else None
        if name in frames:
            frame = frames[name].astype(object).where(frames[name].notna(), None)
            content = b"".join(
                [csv_header(frame.columns), *csv_lines(frame.itertuples(index=False))]
            )
            digest = hashlib.sha256(content).hexdigest()
            if found not in (None, ours, digest):  # perhaps the user's own sheet, by this name
                _keep_copy(path)
            with atomic_write(path) as stream:
                stream.write(content)
            ledger.store.save_note(name, digest)
        elif found and found == ours:
            path.unlink()


def _details(table: Table) -> list[str]:
    """Return the columns that pass through to every table."""
    return [name for name in table.columns if name in WHO_AND_WHEN or not describe(name)]


def _stamps(folder: Path) -> list[str]:
    return [stamp_of(folder / name) for name in (*TABLE_FILES, VISITS_FILE, CHANGES_FILE)]


def _written(ledger: Ledger) -> dict[str, Any]:
    return ledger.store.note("tables") or {}


def _state(ledger: Ledger) -> list[object]:
    store = ledger.store
    last_change = store.one("SELECT max(revision) FROM slots")
    passed_over = digest_of(repr(store.note("passed over") or {}).encode())
    return [last_change, len(store), passed_over, store.one("SELECT count(*) FROM comparisons")]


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
        details = {name: table.columns[name] for name in ("file", *_details(table))}
        with store.transaction():
            for row, line, (_, *own) in zip(
                rows, lines, Table(table.ids, details).select(rows).rows(), strict=True
            ):
                if record := store.record(table.ids[row]):
                    trunks = trunk_rows(record.file, trunks_of(record), sizes[row], units[row])
                    text = b"".join(csv_lines([*trunk, *own] for trunk in trunks))
                    store.put("lines", record.id, made_from[row], line, text)


def _lines(store: Store, table: Table, of: str, header: Iterable[str]) -> Iterator[bytes]:
    yield csv_header(header)
    for start in range(0, len(table), _LINES_AT_ONCE):
        ids = table.ids[start : start + _LINES_AT_ONCE]
        query = f"SELECT id, {of} FROM lines WHERE id IN ({', '.join('?' * len(ids))})"
        lines = dict(store.all(query, *ids))
        yield b"".join(lines.get(at, b"") for at in ids)


def _keep_copy(table: Path) -> None:
    """Keep a table to which somebody has added, since it is about to be replaced."""
    name = f"{table.stem}_edited_{time.strftime('%Y%m%d-%H%M%S')}"
    with atomic_write(table.with_stem(name)) as copy:
        copy.write(table.read_bytes())
