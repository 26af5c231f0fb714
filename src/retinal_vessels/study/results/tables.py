"""Writing the tables and the report of a results folder."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.row import trunks_of
from retinal_vessels.analysis.table import SCALE_COLUMNS, TRUNK_COLUMNS, trunk_rows
from retinal_vessels.findings.columns import describe, dictionary
from retinal_vessels.findings.details import WHO_AND_WHEN
from retinal_vessels.findings.values import digest_of
from retinal_vessels.io.files import stamp_of
from retinal_vessels.io.tables import csv_header, csv_lines, write_rows
from retinal_vessels.measurement.column_table import OF_VISITS, Column
from retinal_vessels.measurement.columns import trunk_dictionary
from retinal_vessels.measurement.scale import ESTIMATE
from retinal_vessels.measurement.settings import FROM_DISC
from retinal_vessels.study.folder import (
    COLUMNS_FILE,
    REBUILDING,
    REPORT_FILE,
    RESULTS_FILE,
    TABLE_FILES,
    TRUNKS_FILE,
    waiting_for,
)
from retinal_vessels.study.intake.passed_over import passed_over_so_far
from retinal_vessels.study.report.page import write_report
from retinal_vessels.study.results.edited import (
    REMOVED,
    WRITTEN,
    is_own,
    rename_in_copies,
    replace_table,
)
from retinal_vessels.study.results.lines import TextsOf, rewriting
from retinal_vessels.study.storage.ledger import Ledger
from retinal_vessels.study.storage.photograph_list import write_list
from retinal_vessels.study.storage.rows import Table
from retinal_vessels.study.storage.store import NAME_COLUMNS, Store
from retinal_vessels.study.visits.changes import Row, change_rows
from retinal_vessels.study.visits.comparing import known_comparisons

VISITS_FILE, CHANGES_FILE = "visits.csv", "changes.csv"  # only once people are known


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
        old_names = store.old_names()
        state, table = _state(ledger), study_table(ledger)  # since marking a mix-up is a change
        changes = [row for eye in comparisons for row in change_rows(eye)]
        write_report(report, table, ledger, changes)  # first, since Excel may hold the table
        if "unit" in table.columns:
            _write_trunks(folder / TRUNKS_FILE, store, table)
        has_people = any(found.eye.person for found in comparisons)
        _write_columns(folder / COLUMNS_FILE, table, has_people=has_people)
        _write_results(results, store, table)
        _write_visits(store, table, changes)
        write_list(store)
        if old_names:
            _forget_old_names(store, table, old_names)
        store.save_note(WRITTEN, {"state": state, "stamps": _stamps(folder)})


def _write_columns(path: Path, table: Table, *, has_people: bool) -> None:
    units = set(table.texts("unit")) - {""}
    unit = units.pop() if len(units) == 1 else "length"
    of_visits = [column.name for column in OF_VISITS] if has_people else []
    rows = {column.name: column for column in dictionary([*table.columns, *of_visits], unit)}
    for column in trunk_dictionary(unit) if "unit" in table.columns else ():
        if namesake := rows.get(column.name):
            column = namesake._replace(definition=f"{namesake.definition} {column.definition}")
        rows[column.name] = column
    write_rows(path, Column._fields, rows.values())


def _write_visits(store: Store, table: Table, changes: list[Row]) -> None:
    """Write the tables of visits and changes, or take them away if no person is known any more."""
    paths = Path(store.folder, VISITS_FILE), Path(store.folder, CHANGES_FILE)
    if not (table.texts("person") != "").any():
        for path in paths:
            if path.exists() and is_own(path, store):  # or else it may be the user's own sheet
                path.unlink()
        return
    from retinal_vessels.study.visits.tables import change_table, visit_table

    for path, frame in zip(paths, (visit_table(table), change_table(changes, table)), strict=True):
        rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False)
        replace_table(path, store, [csv_header(frame.columns), *csv_lines(rows)])


def _details(table: Table) -> list[str]:
    """Return the columns that pass through to every table."""
    return [name for name in table.columns if name in WHO_AND_WHEN or not describe(name)]


def _stamps(folder: Path) -> list[str]:
    return [stamp_of(folder / name) for name in (*TABLE_FILES, VISITS_FILE, CHANGES_FILE)]


def _written(ledger: Ledger) -> dict[str, Any]:
    return ledger.store.note(WRITTEN) or {}


def _state(ledger: Ledger) -> list[object]:
    store = ledger.store
    last_change = store.one("SELECT max(revision) FROM slots")
    passed_over = digest_of(repr(passed_over_so_far(store)).encode())
    return [last_change, len(store), passed_over, store.one("SELECT count(*) FROM comparisons")]


def _write_results(path: Path, store: Store, table: Table) -> None:
    def texts_of(rows: list[int]) -> list[bytes]:
        return csv_lines(table.select(rows).rows())

    _rewrite(path, store, table, csv_header(table.columns), texts_of)


def _write_trunks(path: Path, store: Store, table: Table) -> None:
    names = ("file", "pixel_size", "unit", *_details(table))
    shared = Table(table.ids, {name: table.columns[name] for name in names})

    def text_of(row: int, file: str, size: float, unit: str, *details: Any) -> bytes:
        with store.transaction():
            record = store.record(table.ids[row])
            trunks = trunks_of(record) if record else []
        rows = trunk_rows(file, trunks, math.nan if size is None else size, unit)
        return b"".join(csv_lines([*trunk, *details] for trunk in rows))

    def texts_of(rows: list[int]) -> list[bytes]:
        cells = shared.select(rows).rows()
        return [text_of(row, *own) for row, own in zip(rows, cells, strict=True)]

    _rewrite(path, store, table, csv_header((*TRUNK_COLUMNS, *_details(table))), texts_of)


def _rewrite(path: Path, store: Store, table: Table, header: bytes, texts_of: TextsOf) -> None:
    with rewriting(path, store, header, table.revisions, _estimates(table), texts_of) as parts:
        replace_table(path, store, parts)


def _estimates(table: Table) -> str:
    """Return a text that changes when a camera's scale does, which no row's revision shows."""
    sources = table.texts("scale_source")
    if not (estimates := {source for source in set(sources) if source.startswith(ESTIMATE)}):
        return ""
    scales = zip(sources, table.numbers("pixel_size").tolist(), strict=True)
    return repr(sorted({scale for scale in scales if scale[0] in estimates}))


def _forget_old_names(store: Store, table: Table, old_names: dict[str, list[str]]) -> None:
    """Take names that photographs no longer have out of the edited tables, and out of the index."""
    rows = {record_id: row for row, record_id in enumerate(table.ids)}
    new_names = {}
    for record_id, cells in old_names.items():
        row = rows.get(record_id)
        for column, old in zip(NAME_COLUMNS, cells, strict=True):
            new_names[old] = REMOVED if row is None else table.texts(column)[row]
    new_names.pop("", None)
    for name in (RESULTS_FILE, TRUNKS_FILE, VISITS_FILE, CHANGES_FILE):
        rename_in_copies(Path(store.folder, name), new_names)
    store.wipe_old_names(old_names)
