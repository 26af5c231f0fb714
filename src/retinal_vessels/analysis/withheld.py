"""What stands in for the measurements of a photograph that is rejected or refused."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from retinal_vessels.findings.record import without_numbers

if TYPE_CHECKING:
    from retinal_vessels.measurement.result import Measurements


def withheld(measured: "Measurements", reason: str) -> "Measurements":
    """Return tables with the same columns and no numbers, which give the reason."""
    from retinal_vessels.measurement.vessels import no_vessels

    regions = measured.regions.copy()
    regions[regions.select_dtypes("number").columns] = np.nan
    return replace(
        measured,
        segments=measured.segments.iloc[:0],
        junctions=measured.junctions.iloc[:0],
        end_points=measured.end_points.iloc[:0],
        points=measured.points.iloc[:0],
        regions=regions.assign(reason=reason),
        summary=without_numbers(measured.summary, reason),
        centrelines=[],
        profiles=[],
        vessels=no_vessels(),
        calibres=None,
    )
