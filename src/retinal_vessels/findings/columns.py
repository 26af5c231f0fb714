"""The columns of a study's table: those of measuring, and those that findings declare."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from retinal_vessels.findings.steps import FINDINGS
from retinal_vessels.measurement import columns as measured

if TYPE_CHECKING:
    from pandas import DataFrame

DECLARED = tuple(column for finding in FINDINGS.values() for column in finding.columns)

describe = partial(measured.describe, more=DECLARED)
dictionary = partial(measured.dictionary, more=DECLARED)
in_order = partial(measured.in_order, more=DECLARED)
power_of = partial(measured.power_of, more=DECLARED)


def columns(names: Iterable[str] | None = None, unit: str = "length") -> "DataFrame":
    """Return the data dictionary: each column's `name`, `unit`, `definition` and `source`.

    By default it lists the standard columns. `unit` is what to call the unit of length.
    """
    return measured.columns(names, unit, DECLARED)
