"""The list of eyes: their order, and which of them are listed."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.findings.record import ACCEPTED, EXCLUDED, UNSEEN
from retinal_vessels.findings.values import digest_of
from retinal_vessels.plugin.session.rows import Rows
from retinal_vessels.study.ranking import review_order
from retinal_vessels.study.storage.rows import Table

_DOUBTFUL = ("refused", "rejected", "doubtful", "outlier")
FILTERS = ("all", UNSEEN, "doubtful", ACCEPTED, EXCLUDED, "corrected", "failed")


@dataclass(frozen=True)
class Grading:
    """A `masked` window shows no names and no numbers. A `sample` lists only so many eyes.

    Either shuffles the list, in an order that depends only on the `seed` and the eyes.
    """

    masked: bool = False
    sample: int | None = None
    seed: str = ""

    @property
    def is_shuffled(self) -> bool:
        return self.masked or self.sample is not None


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
            columns = {name: cells[by_name] for name, cells in table.columns.items()}
            return by_name[review_order(Table(table.ids, columns))]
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
            found = [wanted in " ".join(row).casefold() for row in texts]
            matching = matching & np.array(found, bool)
        return matching
