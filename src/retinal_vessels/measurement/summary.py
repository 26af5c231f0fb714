"""The numbers that describe a whole region."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from retinal_vessels.arrays import AnyArray, Mask, bounding_box
from retinal_vessels.measurement.fractal import fractal_dimension
from retinal_vessels.measurement.junctions import BIFURCATION, COMPLEX, CROSSING
from retinal_vessels.measurement.lines import pixel_values
from retinal_vessels.measurement.regions import Region
from retinal_vessels.measurement.vessels import Vessels

_COUNTS = {"bifurcations": BIFURCATION, "crossings": CROSSING, "complex_junctions": COMPLEX}


@dataclass
class Summary:
    """Named values, and why each NaN among them could not be measured."""

    values: dict[str, float] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, value: float, reason_if_nan: str = "") -> None:
        self.values[name] = value
        if math.isnan(value):
            self.reasons[name] = reason_if_nan

    def __or__(self, other: "Summary") -> "Summary":
        return Summary(self.values | other.values, self.reasons | other.reasons)

    def to_dict(self) -> dict[str, Any]:
        """Return the values, and one `reason` in which names that share a cause stand together."""
        names: dict[str, list[str]] = {}
        for name, reason in self.reasons.items():
            names.setdefault(reason, []).append(name)
        text = "; ".join(f"{', '.join(group)}: {reason}" for reason, group in names.items())
        return {**self.values, "reason": text}


def summarise(
    mask: Mask, vessels: Vessels, region: Region, boxes: AnyArray, scale: float, problem: str
) -> Summary:
    """Describe a region. `problem` says why the mask was not traced, if it was not."""
    visible, lines, junctions = region.visible, vessels.lines, vessels.junctions
    covered = mask & visible
    area, vessel_area = int(np.count_nonzero(visible)), int(np.count_nonzero(covered))
    unseen = "" if area else "the region is empty or outside the field of view"
    why = unseen or problem
    untraced = why if vessel_area else unseen
    inside = pixel_values(visible, lines.points)
    shares = lines.mean(inside)
    own, meeting = shares >= 0.5, pixel_values(visible, junctions.points)
    length = float(np.sum(shares * lines.lengths)) * scale

    summary = Summary()
    summary.add("visible_share", region.visible_share)
    summary.add("area", area * scale**2)
    summary.add("density", vessel_area / area if area else math.nan, unseen)
    totals = {
        "length": length,
        "length_density": length / (max(area, 1) * scale**2),
        "segments": int(own.sum()),
        **{name: int((junctions.kinds[meeting] == kind).sum()) for name, kind in _COUNTS.items()},
        "end_points": int(pixel_values(visible, vessels.end_points).sum()),
    }
    for name, total in totals.items():
        summary.add(name, math.nan if untraced else total, untraced)
    samples = {
        "calibre": vessels.profile[inside],
        "tortuosity": vessels.tortuosity[own],
        "curvature": vessels.curvature[own] / scale,
        "angle": junctions.angles[meeting],
    }
    for name, values in samples.items():
        known = values[~np.isnan(values)]
        lacking = f"no {BIFURCATION if name == 'angle' else 'segment'} could be measured"
        if not len(known):
            median = math.nan
        elif name == "calibre":
            median = _interpolated_median(known) * scale
        else:
            median = float(np.median(known))
        summary.add(f"median_{name}", median, why or lacking)
    # Most segments bend only one way and so score 0, which would be the median too.
    weights = lines.lengths[own]
    winding = np.average(vessels.tortuosity_density[own], weights=weights) if own.any() else np.nan
    summary.add(
        "mean_tortuosity_density", float(winding) / scale, why or "the region has no segment"
    )
    dimension = math.nan
    if vessel_area:
        box = bounding_box(visible)
        dimension = fractal_dimension(covered[box], visible[box], boxes)
    summary.add("fractal_dimension", dimension, unseen or "the region has no vessel")
    return summary


def _interpolated_median(widths: AnyArray) -> float:
    """Return the median of widths in pixels, each spread by a Gaussian one pixel in sigma.

    The widths of thin vessels cluster at whole pixels, and a plain median jumps between clusters.
    """
    values, counts = np.unique(widths.round(3), return_counts=True)
    half = counts.sum() / 2
    return brentq(lambda m: (ndtr(m - values) * counts).sum() - half, values[0] - 1, values[-1] + 1)
