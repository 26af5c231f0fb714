"""The numbers that describe a whole region."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from retinal_vessels.arrays import AnyArray, Mask, bounding_box
from retinal_vessels.measurement.fractal import dimension_of_points, fractal_dimension
from retinal_vessels.measurement.junctions import BIFURCATION, COMPLEX, CROSSING
from retinal_vessels.measurement.regions import Region
from retinal_vessels.measurement.summary import Summary
from retinal_vessels.measurement.tracing import FREE
from retinal_vessels.measurement.vessels import Vessels

_COUNTS = {"bifurcations": BIFURCATION, "crossings": CROSSING, "complex_junctions": COMPLEX}
_UNSEEN = "the region is empty or outside the field of view"
_NO_VESSEL = "the region has no vessel"


@dataclass(frozen=True, eq=False)
class RegionSummaries:
    """The vessels in a region. `boxes` are for the fractal dimension, and `scale` is a pixel."""

    vessels: Vessels
    region: Region
    boxes: AnyArray
    scale: float

    @cached_property
    def inside(self) -> Mask:
        return self.region.contains(self.vessels.lines.points)

    @cached_property
    def shares(self) -> AnyArray:
        """How much of each segment lies in the region."""
        return self.vessels.lines.mean(self.inside)

    def whole(self, mask: Mask, problem: str) -> Summary:
        """Describe all of a mask. `problem` says why it was not traced, if it was not."""
        region = self.region
        covered = mask[region.box] & region.visible
        vessel_area = int(np.count_nonzero(covered))
        unseen = "" if region.area else _UNSEEN
        summary = Summary()
        summary.add("visible_share", region.visible_share)
        summary.add("area", region.area * self.scale**2)
        summary.add("density", vessel_area / region.area if region.area else math.nan, unseen)
        every = np.ones(len(self.vessels.lines), bool)
        summary |= self._totals(every, problem if vessel_area else unseen)
        summary |= self._averages(every, unseen or problem)
        dimension = math.nan
        if vessel_area:
            box = bounding_box(region.visible)
            dimension = fractal_dimension(covered[box], region.visible[box], self.boxes)
        summary.add("fractal_dimension", dimension, unseen or _NO_VESSEL)
        return summary

    def tree(self, chosen: Mask) -> Summary:
        """Describe the `chosen` segments alone. They cover their length times the mask's width."""
        lines, width = self.vessels.lines, self.vessels.width
        covered = np.sum(self.shares * chosen * lines.lengths * width)
        summary = Summary()
        summary.add("density", covered / max(self.region.area, 1))
        summary |= self._totals(chosen, "") | self._averages(chosen, "")
        points = np.flatnonzero(self.inside & chosen[lines.owner])
        walls = lines.walls(points, width[lines.owner[points]])
        dimension = dimension_of_points(walls, np.ones(len(walls)), self.region, self.boxes)
        summary.add("fractal_dimension", dimension, _NO_VESSEL)
        return summary

    def _totals(self, chosen: Mask, untraced: str) -> Summary:
        vessels, lines = self.vessels, self.vessels.lines
        length = float(np.sum(self.shares * chosen * lines.lengths)) * self.scale
        meeting = vessels.junctions.types[self._junctions(chosen)]
        tips = lines.ends[(vessels.nodes == FREE) & chosen[:, None]]
        totals = {
            "length": length,
            "length_density": length / (max(self.region.area, 1) * self.scale**2),
            "segments": int(np.sum(chosen & (self.shares >= 0.5))),
            **{name: int(np.sum(meeting == kind)) for name, kind in _COUNTS.items()},
            "end_points": int(self.inside[tips].sum()),
        }
        summary = Summary()
        for name, total in totals.items():
            summary.add(name, math.nan if untraced else total, untraced)
        return summary

    def _averages(self, chosen: Mask, why: str) -> Summary:
        vessels, lines, own = self.vessels, self.vessels.lines, chosen & (self.shares >= 0.5)
        samples = {
            "calibre": vessels.profile[self.inside & chosen[lines.owner]],
            "tortuosity": vessels.tortuosity[own],
            "curvature": vessels.curvature[own] / self.scale,
            "angle": vessels.junctions.angles[self._junctions(chosen)],
        }
        summary = Summary()
        for name, values in samples.items():
            known = values[~np.isnan(values)]
            lacking = f"no {BIFURCATION if name == 'angle' else 'segment'} could be measured"
            if not len(known):
                median = math.nan
            elif name == "calibre":
                median = _interpolated_median(known) * self.scale
            else:
                median = float(np.median(known))
            summary.add(f"median_{name}", median, why or lacking)
        # Most segments bend only one way and so score 0, which would be the median too.
        winding = math.nan
        if own.any():
            winding = np.average(vessels.tortuosity_density[own], weights=lines.lengths[own])
        summary.add(
            "mean_tortuosity_density", winding / self.scale, why or "the region has no segment"
        )
        return summary

    def _junctions(self, chosen: Mask) -> Mask:
        """Find the junctions that are the chosen segments' own. A fork needs all three arms."""
        junctions, nodes = self.vessels.junctions, self.vessels.nodes[chosen]
        arms = np.bincount(nodes[nodes >= 0], minlength=len(junctions.points))
        needed = np.where(junctions.types == BIFURCATION, 3, 2)
        return (arms >= needed) & self.region.contains(junctions.points)


def _interpolated_median(widths: AnyArray) -> float:
    """Return the median of widths in pixels, each spread by a Gaussian one pixel in sigma.

    The widths of thin vessels cluster at whole pixels, and a plain median jumps between clusters.
    """
    values, counts = np.unique(widths.round(2), return_counts=True)
    half = counts.sum() / 2
    return brentq(lambda m: (ndtr(m - values) * counts).sum() - half, values[0] - 1, values[-1] + 1)
