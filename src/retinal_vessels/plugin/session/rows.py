"""The rows of a study that a window needs, kept up to date one change at a time."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from retinal_vessels.analysis.row import NOT_MEASURED
from retinal_vessels.analysis.table import SCALE_COLUMNS
from retinal_vessels.arrays import AnyArray
from retinal_vessels.findings.record import ACCEPTED, EXCLUDED, NOT_FINISHED, UNSEEN
from retinal_vessels.study.ranking import MAIN_MEASURES, is_rejected, outliers
from retinal_vessels.study.results.strata import STRATUM_COLUMNS
from retinal_vessels.study.storage.ledger import Ledger
from retinal_vessels.study.storage.rows import Table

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
            lengthened = np.resize(read(self.stored, name), len(ids))
            columns[name] = lengthened.astype(cells.dtype, copy=False)
            columns[name][where] = read(changed, name)
        return Rows(Table(ids, columns), revision, positions), changed.ids


def _positions(ids: list[str]) -> dict[str, int]:
    return {record_id: position for position, record_id in enumerate(ids)}
