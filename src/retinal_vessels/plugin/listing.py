"""The list of eyes: its rows, their order, and which of them are listed. It knows no Qt."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from retinal_vessels.analysis.row import NOT_MEASURED
from retinal_vessels.analysis.table import SCALE_COLUMNS
from retinal_vessels.arrays import AnyArray
from retinal_vessels.findings.record import ACCEPTED, EXCLUDED, NOT_FINISHED, UNSEEN
from retinal_vessels.findings.values import digest_of
from retinal_vessels.plugin.grading import Grading
from retinal_vessels.study.ledger import Ledger
from retinal_vessels.study.ranking import MAIN_MEASURES, is_rejected, outliers, review_order
from retinal_vessels.study.rows import Table
from retinal_vessels.study.strata import STRATUM_COLUMNS

_QUALITY = ("quality", "quality_score", "quality_reasons")
_COLUMNS = (
    "file",
    "status",
    "message",
    "review",
    "note",
    "corrected",
    "unit",
    *_QUALITY,
    *MAIN_MEASURES,
    *SCALE_COLUMNS,
    *STRATUM_COLUMNS,
)
_DOUBTFUL = ("refused", "rejected", "doubtful", "outlier")
FILTERS = ("all", UNSEEN, "doubtful", ACCEPTED, EXCLUDED, "corrected", "failed")


def outdated_rows(table: Table) -> list[str]:
    """Return the eyes that have been edited, and not measured since."""
    analysed, messages = np.flatnonzero(table.texts("status") == "ok"), table.texts("message")
    unknown = np.isnan(table.numbers("vessel_share"))
    return [table.ids[row] for row in analysed if unknown[row] or NOT_MEASURED in messages[row]]


@dataclass(frozen=True)
class Rows:
    """A store's rows at one `revision`. Each keeps its position until one is removed."""

    stored: Table = field(default_factory=lambda: Table.of([], _COLUMNS))
    revision: int = 0
    positions: dict[str, int] = field(default_factory=dict)  # of each record in the table

    @cached_property
    def table(self) -> Table:
        return self.stored.finished()

    @cached_property
    def unusual(self) -> AnyArray:
        """For each row, the measure in which it is an outlier, if any."""
        return outliers(self.table)[1]

    @cached_property
    def states(self) -> AnyArray:
        """For each row, one word: what a person has said, or else what the analysis says."""
        review, message = self.table.texts("review"), self.table.texts("message")
        failed, rejected = self.table.texts("status") != "ok", is_rejected(self.table)
        conditions = {
            EXCLUDED: review == EXCLUDED,
            "waiting": message == NOT_FINISHED,
            "refused": failed & rejected,
            "failed": failed,
            ACCEPTED: review == ACCEPTED,
            "rejected": rejected,
            "doubtful": message != "",
            "outlier": self.unusual != "",
        }
        return np.select(list(conditions.values()), list(conditions), UNSEEN)

    def updated(self, ledger: Ledger) -> tuple["Rows", list[str]]:
        """Return the rows as they are now, and the ids of those that have changed."""
        store, revision = ledger.store, ledger.store.revision
        if revision == self.revision:
            return self, []
        changed = store.table(_COLUMNS, ledger.reading, after=self.revision)
        new_ids = [at for at in changed.ids if at not in self.positions]
        if len(self.stored) + len(new_ids) > len(store):  # some have been removed
            table = store.table(_COLUMNS, ledger.reading)
            return Rows(table, revision, _positions(table.ids)), changed.ids
        ids, positions = self.stored.ids, self.positions
        if new_ids:
            ids = ids + new_ids
            positions = _positions(ids)
        where, columns = [positions[record_id] for record_id in changed.ids], {}
        for name, cells in (self.stored.columns | changed.columns).items():
            read = Table.texts if cells.dtype == object else Table.numbers
            columns[name] = np.resize(read(self.stored, name), len(ids)).astype(
                cells.dtype, copy=False
            )
            columns[name][where] = read(changed, name)
        return Rows(Table(ids, columns), revision, positions), changed.ids


def _positions(ids: list[str]) -> dict[str, int]:
    return {record_id: position for position, record_id in enumerate(ids)}


@dataclass(frozen=True)
class Listing:
    """`order` holds the positions of the rows that pass the filters.

    It changes only when the user sorts or filters, or eyes are added, so a review keeps its place.
    """

    rows: Rows = field(default_factory=Rows)
    order: AnyArray = field(default_factory=lambda: np.zeros(0, int))
    column: str = ""  # to sort by. Without one, doubtful eyes and outliers come first
    descending: bool = False
    state: str = FILTERS[0]
    text: str = ""
    grading: Grading = field(default_factory=Grading)

    def arranged(self, **changes: Any) -> "Listing":
        listing = replace(self, **changes)
        order = listing._sorted()
        return replace(listing, order=order[listing._matching()[order]])

    def following(self, rows: Rows) -> "Listing":
        """Return the listing of newer rows."""
        if rows.table.ids == self.rows.table.ids:
            return replace(self, rows=rows)
        if not rows.positions.keys() <= self.rows.positions.keys():  # new eyes have come
            return self.arranged(rows=rows)
        listed = (rows.positions.get(self.id_at(line), -1) for line in range(len(self.order)))
        return replace(self, rows=rows, order=np.array([at for at in listed if at >= 0], int))

    def id_at(self, line: int) -> str:
        return self.rows.table.ids[self.order[line]]

    def line_of(self, record_id: str | None) -> int:
        """Return where an eye stands in the list, or -1."""
        lines = np.flatnonzero(self.order == self.rows.positions.get(record_id or "", -1))
        return int(lines[0]) if len(lines) else -1

    def beside(self, record_id: str | None, by: int) -> str | None:
        """Return the eye after (1) or before (-1) one, or the first for one that is not listed."""
        line = self.line_of(record_id) + by
        return self.id_at(line) if 0 <= line < len(self.order) else None

    def _sorted(self) -> AnyArray:
        table = self.rows.table
        if self.grading.is_shuffled:
            return self._shuffled()
        by_name = np.argsort(table.texts("file"), kind="stable")
        if not self.column:
            named = Table(
                table.ids, {name: cells[by_name] for name, cells in table.columns.items()}
            )
            return by_name[review_order(named)]
        column = "quality_score" if self.column == "quality" else self.column
        values = (self.rows.states if column == "state" else table.numbers(column))[by_name]
        direction = -1 if self.descending else 1
        if values.dtype == float:  # what is unknown comes last, either way
            return by_name[np.argsort(direction * values, kind="stable")]
        return by_name[np.argsort(values, kind="stable")][::direction]

    def _shuffled(self) -> AnyArray:
        """Return the analysed eyes, or a sample of them, in an order that is the same each time."""
        table, grading = self.rows.table, self.grading
        lots = [digest_of(f"{grading.seed} {record_id}".encode()) for record_id in table.ids]
        order = np.argsort(lots)
        return order[table.texts("status")[order] == "ok"][: grading.sample]

    def _matching(self) -> AnyArray:
        table, states = self.rows.table, self.rows.states
        matching = {
            FILTERS[0]: np.ones(len(table), bool),
            UNSEEN: table.texts("review") == UNSEEN,
            "doubtful": np.isin(states, _DOUBTFUL),
            "corrected": table.texts("corrected") != "",
            "failed": np.isin(states, ("failed", "refused")),
        }.get(self.state, states == self.state)
        if wanted := self.text.casefold():
            texts = zip(*map(table.texts, ("file", "message", "note")), strict=True)
            matching = matching & np.array(
                [wanted in " ".join(row).casefold() for row in texts], bool
            )
        return matching
