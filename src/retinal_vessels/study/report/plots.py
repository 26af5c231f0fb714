"""The report's plots, as positions from 0 to 1 along real axes. They describe, and test nothing."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.study.report.eyes import Eyes
from retinal_vessels.study.results.strata import Strata

Plot = dict[str, Any]
_MOST_DOTS = 40  # beyond which values are counted in bins
_BINS_A_STEP = 5
_MOST_STRATA, _MOST_VISITS = 6, 12
_NO_GROUP = "not given"
_CHANGES = {"artery_change": "arteries", "vein_change": "veins", "ratio_change": "their ratio"}


@dataclass(frozen=True)
class Axis:
    """It runs from one round number to another, in steps of 1, 2 or 5 times a power of ten."""

    low: float
    step: float
    steps: int

    @classmethod
    def around(cls, values: AnyArray, *, whole: bool = False) -> "Axis":
        low, high = float(values.min()), float(values.max())
        if high - low <= 1e-6 * abs(high):
            margin = abs(high) / 10 or 1
            low, high = low - margin, high + margin
        power = 10.0 ** math.floor(math.log10((high - low) / 4))
        step = next(k * power for k in (1, 2, 5, 10) if 4 * k * power >= high - low)
        step = max(step, 1) if whole else step
        first = math.floor(low / step)
        return cls(first * step, step, math.ceil(high / step) - first)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        decimals = max(0, -math.floor(math.log10(self.step)))
        values = (self.low + count * self.step for count in range(self.steps + 1))
        return [(self.at(value), f"{round(value, decimals) + 0:.{decimals}f}") for value in values]

    def at(self, value: Any) -> Any:
        return (value - self.low) / (self.step * self.steps)


def distributions(eyes: Eyes, strata: Strata) -> Iterator[Plot]:
    """Yield each measure with a plot for each of its strata, and the reasons for its gaps."""
    for name, label in eyes.measures.items():
        values, plots = eyes.table.numbers(name), []
        for stratum, rows in _strata_of(name, eyes, strata):
            few = len(rows) <= _MOST_DOTS
            plot = _boxes({"": values[rows]}) if few else _histogram(values[rows])
            plots.append({"stratum": stratum, **_summary(values[rows]), **plot})
        gaps = eyes.why_empty(name)
        shown = sum(plot["count"] for plot in plots) + sum(count for _, count in gaps)
        yield {"label": label, "plots": plots, "gaps": gaps, "unshown": eyes.included.sum() - shown}


def by_group(eyes: Eyes, strata: Strata, groups: AnyArray) -> Iterator[Plot]:
    members = {group or _NO_GROUP: groups == group for group in sorted(set(groups))}
    for name, label in eyes.measures.items():
        values = eyes.table.numbers(name)
        for stratum, rows in _strata_of(name, eyes, strata):
            parts = {group: values[rows[is_in[rows]]] for group, is_in in members.items()}
            if _NO_GROUP in parts and not len(parts[_NO_GROUP]):
                del parts[_NO_GROUP]
            yield {"label": label, "stratum": stratum, **_boxes(parts)}


def by_visit(changes: Sequence[Mapping[str, Any]]) -> Iterator[Plot]:
    """Take each eye's changes in order of visit. Where dates are the visits, they are numbered."""
    visits: dict[str, list[Mapping[str, Any]]] = defaultdict(list)
    places: dict[str, int] = {}
    so_far: dict[object, int] = defaultdict(lambda: 1)
    for row in changes:
        so_far[eye := (row["person"], row["eye"])] += 1
        visit = f"visit {so_far[eye]}" if row["visit"] == row["date"] else str(row["visit"])
        visits[visit].append(row)
        places[visit] = max(places.get(visit, 0), so_far[eye])
    shown = sorted(visits, key=places.__getitem__)[:_MOST_VISITS]
    for name, label in _CHANGES.items():
        parts = {visit: np.array([row[name] for row in visits[visit]], float) for visit in shown}
        parts = {visit: values[np.isfinite(values)] for visit, values in parts.items()}
        if any(map(len, parts.values())):
            yield {"label": label, "stratum": "per cent", **_boxes(parts, with_zero=True)}


def _strata_of(name: str, eyes: Eyes, strata: Strata) -> list[tuple[str, AnyArray]]:
    known = eyes.included & np.isfinite(eyes.table.numbers(name))
    parts = [(stratum, rows[known[rows]]) for stratum, rows in strata.of(name).items()]
    return [(stratum, rows) for stratum, rows in parts if len(rows)][:_MOST_STRATA]


def _summary(values: AnyArray) -> Plot:
    return {"count": len(values), "quartiles": np.quantile(values, [0.25, 0.5, 0.75])}


def _boxes(parts: Mapping[str, AnyArray], *, with_zero: bool = False) -> Plot:
    axis = Axis.around(np.concatenate([*parts.values(), [0] if with_zero else []]))
    rows = []
    for label, values in parts.items():
        row: Plot = {"label": label, "count": len(values)}
        if len(values):
            row |= _summary(values)
            row["box"] = axis.at(np.array([values.min(), *row["quartiles"], values.max()]))
            row["dots"] = axis.at(values).tolist() if len(values) <= _MOST_DOTS else []
        rows.append(row)
    return {"ticks": axis.ticks, "rows": rows}


def _histogram(values: AnyArray) -> Plot:
    axis = Axis.around(values)
    counts, _ = np.histogram(axis.at(values).clip(0, 1), axis.steps * _BINS_A_STEP, (0, 1))
    upwards = Axis.around(np.array([0, counts.max()]), whole=True)
    return {"ticks": axis.ticks, "heights": upwards.at(counts), "count_ticks": upwards.ticks}
