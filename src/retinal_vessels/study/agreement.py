"""How well two readings of a study agree."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.findings.record import EXCLUDED
from retinal_vessels.study.ranking import LENGTHS, MAIN_MEASURES
from retinal_vessels.study.rows import Table

if TYPE_CHECKING:
    import pandas as pd

_LIMITS = 1.96  # standard deviations of the differences, within which 95% of them lie
_COLUMNS = ("n", "icc", "bias", "lower", "upper", "unit", "agreement", "kappa")


def was_graded(table: Table) -> AnyArray:
    """Say of each eye whether somebody has given a verdict on it, or corrected it."""
    return (table.texts("review") != "unseen") | (table.texts("corrected") != "")


def agreement(own: Table, other: Table, graded: AnyArray) -> "pd.DataFrame":
    """Compare two readings on the eyes that were `graded`, and that neither has excluded.

    The last row is about the exclusions themselves.
    """
    import pandas as pd

    excluded = np.column_stack([table.texts("review") == EXCLUDED for table in (own, other)])
    units, rows = own.texts("unit"), {}
    for name in MAIN_MEASURES:
        pairs = np.column_stack([own.numbers(name), other.numbers(name)])
        used, unit = graded & ~excluded.any(axis=1) & np.isfinite(pairs).all(axis=1), ""
        if name in LENGTHS and (used := used & (units == other.texts("unit"))).any():
            names, counts = np.unique(units[used], return_counts=True)
            unit = names[counts.argmax()]  # pooling pixels with µm would make any ICC look perfect
            used &= units == unit
        rows[name] = {**_bland_altman(pairs[used]), "icc": icc(pairs[used]), "unit": unit}
    rows[EXCLUDED] = _exclusions(excluded[graded])
    frame = pd.DataFrame.from_dict(rows, orient="index").reindex(columns=_COLUMNS)
    return frame.rename_axis("measure")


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
        return {"n": 0, "unit": ""}
    own, other = pairs.mean(axis=0)
    observed, by_chance = (pairs[:, 0] == pairs[:, 1]).mean(), own * other + (1 - own) * (1 - other)
    kappa = (observed - by_chance) / (1 - by_chance) if by_chance < 1 else math.nan
    return {"n": len(pairs), "bias": other - own, "unit": "", "agreement": observed, "kappa": kappa}
