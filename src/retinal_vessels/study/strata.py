"""Which eyes' numbers can be compared with each other."""

from collections import defaultdict

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.measurement.columns import FIELD_COLUMNS, power_of
from retinal_vessels.measurement.scale import ESTIMATE
from retinal_vessels.study.rows import Table

STRATUM_COLUMNS = ("summary_basis", "unit", "scale_source", "height", "width", "measure_version")
_OF_THE_FIELD = (*FIELD_COLUMNS, "calibre_ratio")
_SAME_FRAME = 0.1  # frames whose sides differ by less are taken for one camera's


class Strata:
    """Splits a table's rows so that no measure pools different fields, units or kinds of scale."""

    def __init__(self, table: Table) -> None:
        versions = table.numbers("measure_version")
        is_mixed = len(np.unique(versions[~np.isnan(versions)])) > 1
        self._versions = [f"version {v:g}" if is_mixed else "" for v in versions.tolist()]
        self._fields, self._scales = table.texts("summary_basis").tolist(), _scales(table)
        self._known: dict[tuple[bool, bool], dict[str, AnyArray]] = {}

    def of(self, measure: str, *, by_field: bool = True) -> dict[str, AnyArray]:
        """Return the rows of each stratum, the largest first, under words that say what it is."""
        depends = bool(power_of(measure)), by_field and measure in _OF_THE_FIELD
        if depends not in self._known:
            signs = [self._scales] * depends[0] + [self._fields] * depends[1] + [self._versions]
            rows = defaultdict(list)
            for row, words in enumerate(zip(*signs, strict=True)):
                rows[words].append(row)
            by_size = sorted(rows, key=lambda words: -len(rows[words]))
            self._known[depends] = {", ".join(filter(None, w)): np.array(rows[w]) for w in by_size}
        return self._known[depends]


def _scales(table: Table) -> list[str]:
    """Say of each row what its lengths are in. Pixels are of one length only within one camera."""
    units, sources = table.texts("unit"), table.texts("scale_source")
    kinds = {source: _kind_of_scale(source) for source in set(sources)}
    scales = np.array([f"{u} {kinds[s]}" for u, s in zip(units, sources, strict=True)], object)
    sides = np.minimum(table.numbers("height"), table.numbers("width"))
    left = (units == "px") & ~np.isnan(sides)
    scales[units == "px"] = "px"
    while left.any():
        values, counts = np.unique(sides[left], return_counts=True)
        side = values[counts.argmax()]
        alike = left & (np.abs(sides / side - 1) < _SAME_FRAME)
        scales[alike], left = f"px of {side:g}-pixel frames", left & ~alike
    return scales.tolist()


def _kind_of_scale(source: str) -> str:
    if source.startswith(ESTIMATE):
        return "estimated from the disc"
    return "as calibrated" if source.startswith("given") else "as the file states"
