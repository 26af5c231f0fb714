"""Which eyes' numbers can be compared with each other."""

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.findings.columns import power_of
from retinal_vessels.measurement.columns import FIELD_COLUMNS
from retinal_vessels.measurement.scale import ESTIMATE
from retinal_vessels.study.storage.rows import Table

Coded = tuple[list[str], AnyArray]
STRATUM_COLUMNS = ("summary_basis", "unit", "scale_source", "height", "width", "measure_version")
_OF_THE_FIELD = (*FIELD_COLUMNS, "calibre_ratio")
_SAME_FRAME = 0.1  # frames whose sides differ by less are taken for one camera's


class Strata:
    """Splits a table's rows so that no measure pools different fields, units or kinds of scale."""

    def __init__(self, table: Table) -> None:
        self._version = _versions(table)
        self._field = coded(table.texts("summary_basis"))
        sources, of_row = coded(table.texts("scale_source"))
        kinds, of_source = coded(np.array([_kind_of_scale(one) for one in sources], object))
        self._scale = [coded(table.texts("unit")), (kinds, of_source[of_row]), _frames(table)]

    def of(self, measure: str, *, by_field: bool = True) -> dict[str, AnyArray]:
        """Return the rows of each stratum, the largest first, under words that say what it is."""
        signs = [*self._scale] if power_of(measure) else []
        signs += [self._field] if by_field and measure in _OF_THE_FIELD else []
        signs.append(self._version)
        combined = np.zeros(len(self._version[1]), int)
        for words, codes in signs:
            combined = combined * len(words) + codes
        counts, strata = np.bincount(combined), {}
        for code in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
            rows = np.flatnonzero(combined == code)
            descriptions = (words[codes[rows[0]]] for words, codes in signs)
            strata[", ".join(filter(None, descriptions))] = rows
        return strata


def coded(cells: AnyArray) -> Coded:
    """Return each text once, and for each cell which of them it has."""
    texts = cells.tolist()
    codes = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    return list(codes), np.fromiter(map(codes.__getitem__, texts), int, len(texts))


def _versions(table: Table) -> Coded:
    """Tell the versions of the measuring apart, if there are several."""
    versions, codes = np.unique(table.numbers("measure_version"), return_inverse=True)
    if np.count_nonzero(~np.isnan(versions)) < 2:
        return [""], np.zeros(len(table), int)
    return ["" if np.isnan(version) else f"version {version:g}" for version in versions], codes


def _frames(table: Table) -> Coded:
    """Tell cameras apart where lengths are in pixels, which differ from one to the next."""
    sides = np.minimum(table.numbers("height"), table.numbers("width"))
    left = (table.texts("unit") == "px") & (sides > 0)
    words, codes = [""], np.zeros(len(table), int)
    while left.any():
        values, counts = np.unique(sides[left], return_counts=True)
        side = values[counts.argmax()]
        alike = left & (np.abs(sides / side - 1) < _SAME_FRAME)
        codes[alike], left = len(words), left & ~alike
        words.append(f"{side:g}-pixel frames")
    return words, codes


def _kind_of_scale(source: str) -> str:
    if source.startswith(ESTIMATE):
        return "estimated from the disc"
    if source.startswith("given"):
        return "calibrated"
    return "" if not source or source.startswith("none") else "as the file states"
