"""How well two readings of a study agree."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from retinal_vessels.analysis.table import SCALE_COLUMNS
from retinal_vessels.arrays import AnyArray
from retinal_vessels.errors import InputError
from retinal_vessels.findings.columns import power_of
from retinal_vessels.findings.edits import EXCLUDED, FIRST, MODEL, SHARED, UNSEEN
from retinal_vessels.study.jobs.runner import Runner
from retinal_vessels.study.ranking import MAIN_MEASURES
from retinal_vessels.study.results.strata import STRATUM_COLUMNS, Strata
from retinal_vessels.study.storage.ledger import Ledger
from retinal_vessels.study.storage.rows import Table

if TYPE_CHECKING:
    import pandas as pd

Agreement = dict[str, dict[str, Any]]  # for each main measure, and for the exclusions
_LIMITS = 1.96  # standard deviations of the differences, within which 95% of them lie
_COLUMNS = ("n", "icc", "bias", "lower", "upper", "basis", "agreement", "kappa")
_NEEDED = (*MAIN_MEASURES, *STRATUM_COLUMNS, *SCALE_COLUMNS, "corrected")


def other_readings(ledger: Ledger) -> list[str]:
    return sorted(ledger.store.readings() - {FIRST, MODEL, SHARED})


def agreements(ledger: Ledger, first: Table) -> dict[str, Agreement]:
    """Compare each other reading with the `first`."""
    return {
        name: _agreement({FIRST: first, name: _measured(ledger.seen_by(reading=name))})
        for name in other_readings(ledger)
    }


def agreement_of(ledger: Ledger, reading: str) -> "pd.DataFrame":
    """Compare another reading with the ledger's."""
    import pandas as pd

    if reading == ledger.reading:
        raise InputError(f"The study is open in the reading {reading!r}. Name another.")
    tables = {name: _measured(ledger.seen_by(reading=name)) for name in (ledger.reading, reading)}
    frame = pd.DataFrame.from_dict(_agreement(tables), orient="index")
    return frame.reindex(columns=_COLUMNS).rename_axis("measure")


def _measured(ledger: Ledger) -> Table:
    Runner(ledger).settle()
    return ledger.store.table(_NEEDED, ledger.reading).finished()


def _agreement(tables: dict[str, Table]) -> Agreement:
    """Use the eyes that have a verdict or a correction in both readings, and are not excluded.

    Of a length, only the commonest kind of scale is used: pooling pixels with µm would make any
    ICC look perfect. The model's reading has graded every eye.
    """
    graded = set.intersection(*(_graded(table, name) for name, table in tables.items()))
    own, other = (_rows_of(sorted(graded), table) for table in tables.values())
    excluded = np.column_stack([table.texts("review") == EXCLUDED for table in (own, other)])
    strata, rows = Strata(own), {}
    same_unit = own.texts("unit") == other.texts("unit")
    for name in MAIN_MEASURES:
        pairs = np.column_stack([own.numbers(name), other.numbers(name)])
        usable = ~excluded.any(axis=1) & np.isfinite(pairs).all(axis=1)
        usable &= same_unit | (power_of(name) == 0)
        parts = {
            basis: pairs[at[usable[at]]] for basis, at in strata.of(name, by_field=False).items()
        }
        basis = max(parts, key=lambda basis: len(parts[basis]), default="")
        used = parts.get(basis, pairs)
        rows[name] = {**_bland_altman(used), "icc": icc(used), "basis": basis}
    return rows | {EXCLUDED: _exclusions(excluded)}


def _rows_of(ids: list[str], table: Table) -> Table:
    positions = {record_id: row for row, record_id in enumerate(table.ids)}
    return table.select([positions[record_id] for record_id in ids])


def _graded(table: Table, reading: str) -> set[str]:
    seen = (table.texts("review") != UNSEEN) | (table.texts("corrected") != "") | (reading == MODEL)
    return {table.ids[row] for row in np.flatnonzero(seen).tolist()}


def icc(pairs: AnyArray) -> float:
    """Return ICC(2,1) of (n, 2) values: two-way random effects, absolute agreement, one rater."""
    count = len(pairs)
    if count < 2:
        return math.nan
    differences = pairs[:, 1] - pairs[:, 0]
    between_eyes = 2 * pairs.mean(axis=1).var(ddof=1)
    between_readings = count * differences.mean() ** 2 / 2
    residual = differences.var(ddof=1) / 2
    total = between_eyes + residual + 2 * (between_readings - residual) / count
    return float((between_eyes - residual) / total) if total else math.nan


def _bland_altman(pairs: AnyArray) -> dict[str, Any]:
    differences = pairs[:, 1] - pairs[:, 0]
    bias = differences.mean() if len(pairs) else math.nan
    reach = _LIMITS * differences.std(ddof=1) if len(pairs) > 1 else math.nan
    return {"n": len(pairs), "bias": bias, "lower": bias - reach, "upper": bias + reach}


def _exclusions(pairs: AnyArray) -> dict[str, Any]:
    """Return the share of eyes on which both agree, and Cohen's kappa."""
    if not len(pairs):
        return {"n": 0, "basis": ""}
    count, (own, other) = len(pairs), pairs.sum(axis=0).tolist()
    same = int((pairs[:, 0] == pairs[:, 1]).sum())
    by_chance = (own * other + (count - own) * (count - other)) / count
    kappa = (same - by_chance) / (count - by_chance) if by_chance < count else math.nan
    shares = {"bias": (other - own) / count, "agreement": same / count}
    return {"n": count, "basis": "", "kappa": kappa, **shares}
