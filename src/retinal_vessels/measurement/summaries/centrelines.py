"""What the centrelines in a region add up to, and what is typical of them."""

import math
from bisect import bisect

import numpy as np
from scipy.special import ndtr

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.measurement.missing import Missing, Summary, all_missing
from retinal_vessels.measurement.regions import Region
from retinal_vessels.measurement.summaries.branching import branching_coefficients
from retinal_vessels.measurement.summaries.cover import UNSEEN, VESSEL, Cover
from retinal_vessels.measurement.tortuosity import find_tortuosities
from retinal_vessels.tree.junctions import BIFURCATION, COMPLEX, CROSSING
from retinal_vessels.tree.nodes import FREE
from retinal_vessels.tree.tree import Tree

_COUNTS = {"bifurcations": BIFURCATION, "crossings": CROSSING, "complex_junctions": COMPLEX}
_NO_SEGMENT, _NO_FORK = "no segment could be measured", "no bifurcation could be measured"
_TOO_SHORT = "the region has no segment that is long enough"


class Centrelines:
    """A tree with the shape of each segment, which all regions share."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._bends = find_tortuosities(tree.segments)
        self._branching = branching_coefficients(tree)

    def summary(self, cover: Cover, bit: int) -> Summary:
        """Describe a region's vessels: all of them for the bit `VESSEL`, or those of one kind."""
        tree, bends, region = self._tree, self._bends, cover.region
        lines, chosen = tree.lines, (tree.kind == bit) | (bit == VESSEL)
        inside = region.contains(lines.points) & lines.per_point(chosen)
        shares = lines.mean(inside)
        own = shares >= 0.5
        junctions = self._junctions(region, chosen)
        types = tree.junctions.types[junctions]
        length = float(shares @ lines.lengths)
        totals: Summary = {
            "length": length,
            "length_density": length / max(region.area, 1),
            "segments": int(own.sum()),
            **{name: int(np.sum(types == kind)) for name, kind in _COUNTS.items()},
            "end_points": int(inside[lines.ends[tree.segments.nodes == FREE]].sum()),
        }
        averages = {
            "median_calibre": _smooth_median(tree.profile[inside]),
            "median_tortuosity": _median(bends.arc_over_chord[own], _NO_SEGMENT),
            "median_curvature": _median(bends.curvature[own], _NO_SEGMENT),
            "median_angle": _median(tree.junctions.angles[junctions], _NO_FORK),
            "branching_coefficient": _median(self._branching[inside[lines.ends[:, 1]]], _NO_FORK),
            # Most segments bend only one way and so have a density of 0, which would be the median.
            "mean_tortuosity_density": _mean(bends.density[own], lines.lengths[own]),
            "squared_curvature_tortuosity": _mean(bends.squared_curvature[own], lines.lengths[own]),
        }
        pixels = cover.summary(bit)
        if problem := tree.segments.problem if region.area else UNSEEN:
            averages = all_missing(averages, problem)
            if pixels["density"] != 0:  # where there is no vessel, the totals are truly 0
                totals = all_missing(totals, problem)
        return pixels | totals | averages

    def _junctions(self, region: Region, chosen: Mask) -> Mask:
        """Find the junctions that are the chosen segments' own. A fork needs all three arms."""
        junctions, nodes = self._tree.junctions, self._tree.segments.nodes[chosen]
        arms = np.bincount(nodes[nodes >= 0], minlength=len(junctions.points))
        needed = np.where(junctions.types == BIFURCATION, 3, 2)
        return (arms >= needed) & region.contains(junctions.points)


def _mean(values: AnyArray, lengths: AnyArray) -> float:
    known = ~np.isnan(values)
    if not known.any():
        return Missing(_TOO_SHORT)
    return float(values[known] @ lengths[known] / lengths[known].sum())


def _median(values: AnyArray, reason_if_none: str) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else Missing(reason_if_none)


def _smooth_median(widths: AnyArray) -> float:
    """Return the median of widths in pixels, each spread by a Gaussian one pixel in sigma.

    The widths of thin vessels cluster at whole pixels, and a plain median jumps between clusters.
    """
    values, counts = np.unique(widths[~np.isnan(widths)].round(2), return_counts=True)
    if not len(values):
        return Missing(_NO_SEGMENT)
    shares = counts / counts.sum()

    def share_below(millionths: int) -> float:
        return ndtr(millionths / 1e6 - values) @ shares

    # SciPy's root finders take longer to import than an eye takes to measure.
    return bisect(range(math.ceil(1e6 * values[-1])), 0.5, key=share_below) / 1e6
