"""The numbers that describe a whole region."""

import math
from bisect import bisect
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.measurement.fractal import Boxes
from retinal_vessels.measurement.regions import Region
from retinal_vessels.measurement.summary import Summary
from retinal_vessels.measurement.tortuosity import Tortuosities
from retinal_vessels.tree.branches import FREE
from retinal_vessels.tree.junctions import BIFURCATION, COMPLEX, CROSSING
from retinal_vessels.tree.tree import Tree

VESSEL = 4  # the bit of every vessel pixel, beside those of artery and vein
_COUNTS = {"bifurcations": BIFURCATION, "crossings": CROSSING, "complex_junctions": COMPLEX}
_UNSEEN = "the region is empty or outside the field of view"
_NO_VESSEL = "the region has no vessel"


@dataclass(frozen=True, eq=False)
class Measured:
    """What every region is summarised from. `marks` has the bits of each pixel of the frame."""

    tree: Tree
    tortuosities: Tortuosities
    branching: AnyArray
    marks: Bytes
    box_sizes: AnyArray


@dataclass(frozen=True, eq=False)
class RegionSummaries:
    """The vessels in one region: all of them for the bit `VESSEL`, or the arteries or the veins."""

    measured: Measured
    region: Region

    @cached_property
    def inside(self) -> Mask:
        return self.region.contains(self.measured.tree.lines.points)

    @cached_property
    def shares(self) -> AnyArray:
        """How much of each segment lies in the region."""
        return self.measured.tree.lines.mean(self.inside)

    @cached_property
    def marks(self) -> Bytes:
        return self.measured.marks[self.region.box] * self.region.visible

    @cached_property
    def boxes(self) -> Boxes:
        return Boxes(self.marks, self.region, self.measured.box_sizes)

    def whole(self) -> Summary:
        summary = Summary()
        summary.add("visible_share", self.region.visible_share)
        summary.add("area", float(self.region.area))
        return summary | self.of(VESSEL)

    def of(self, bit: int) -> Summary:
        tree, cover = self.measured.tree, self.cover(bit)
        chosen = (tree.kind == bit) | (bit == VESSEL)
        unseen = "" if self.region.area else _UNSEEN
        untraced = tree.segments.problem if cover.values["density"] > 0 else unseen
        averages = self._averages(chosen, unseen or tree.segments.problem)
        return cover | self._totals(chosen, untraced) | averages

    def cover(self, bit: int) -> Summary:
        """Return the density and fractal dimension of the pixels that have this bit."""
        summary = Summary()
        if not self.region.area:
            summary.add("density", math.nan, _UNSEEN)
            summary.add("fractal_dimension", math.nan, _UNSEEN)
            return summary
        pixels = np.count_nonzero(self.marks if bit == VESSEL else self.marks & bit)
        summary.add("density", pixels / self.region.area)
        summary.add("fractal_dimension", self.boxes.dimension(bit), _NO_VESSEL)
        return summary

    def skeleton_dimension(self) -> Summary:
        points, summary = self.measured.tree.lines.points[self.inside], Summary()
        dimension = self.boxes.dimension_of_points(points) if len(points) else math.nan
        summary.add("skeleton_dimension", dimension, _NO_VESSEL)
        return summary

    def _totals(self, chosen: Mask, untraced: str) -> Summary:
        tree, lines = self.measured.tree, self.measured.tree.lines
        length = float(np.sum(self.shares * chosen * lines.lengths))
        meeting = tree.junctions.types[self._junctions(chosen)]
        tips = lines.ends[(tree.segments.nodes == FREE) & chosen[:, None]]
        totals = {
            "length": length,
            "length_density": length / max(self.region.area, 1),
            "segments": int(np.sum(chosen & (self.shares >= 0.5))),
            **{name: int(np.sum(meeting == kind)) for name, kind in _COUNTS.items()},
            "end_points": int(self.inside[tips].sum()),
        }
        summary = Summary()
        for name, total in totals.items():
            summary.add(name, math.nan if untraced else total, untraced)
        return summary

    def _averages(self, chosen: Mask, why: str) -> Summary:
        tree, bends = self.measured.tree, self.measured.tortuosities
        lines, own = tree.lines, chosen & (self.shares >= 0.5)
        no_segment = why or "no segment could be measured"
        no_fork = why or "no bifurcation could be measured"
        widths = tree.profile[self.inside & lines.per_point(chosen)]
        forks = chosen & self.inside[lines.ends[:, 1]]
        summary = Summary()
        summary.add("median_calibre", _interpolated_median(widths), no_segment)
        summary.add("median_tortuosity", _median(bends.arc_over_chord[own]), no_segment)
        summary.add("median_curvature", _median(bends.curvature[own]), no_segment)
        summary.add(
            "median_angle", _median(tree.junctions.angles[self._junctions(chosen)]), no_fork
        )
        summary.add("branching_coefficient", _median(self.measured.branching[forks]), no_fork)
        # Most segments bend only one way and so have a density of 0, which would be the median.
        for name, values in (
            ("mean_tortuosity_density", bends.density),
            ("squared_curvature_tortuosity", bends.squared_curvature),
        ):
            known = own & ~np.isnan(values)
            mean = (
                np.average(values[known], weights=lines.lengths[known]) if known.any() else np.nan
            )
            summary.add(name, mean, why or "the region has no segment that is long enough")
        return summary

    def _junctions(self, chosen: Mask) -> Mask:
        """Find the junctions that are the chosen segments' own. A fork needs all three arms."""
        junctions, nodes = self.measured.tree.junctions, self.measured.tree.segments.nodes[chosen]
        arms = np.bincount(nodes[nodes >= 0], minlength=len(junctions.points))
        needed = np.where(junctions.types == BIFURCATION, 3, 2)
        return (arms >= needed) & self.region.contains(junctions.points)


def _median(values: AnyArray) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else math.nan


def _interpolated_median(widths: AnyArray) -> float:
    """Return the median of widths in pixels, each spread by a Gaussian one pixel in sigma.

    The widths of thin vessels cluster at whole pixels, and a plain median jumps between clusters.
    """
    values, counts = np.unique(widths[~np.isnan(widths)].round(2), return_counts=True)
    if not len(values):
        return math.nan

    def share_below(millionths: int) -> float:
        return ndtr(millionths / 1e6 - values) @ counts / counts.sum()

    # SciPy's root finders take longer to import than an eye takes to measure.
    return bisect(range(math.ceil(1e6 * values[-1])), 0.5, key=share_below) / 1e6
