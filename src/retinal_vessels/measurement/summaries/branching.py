"""The shape of the trees: how they fork, and how far the temporal arcades open."""

import math

import numpy as np

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.measurement.missing import Missing
from retinal_vessels.tree.disc import Disc
from retinal_vessels.tree.geometry import across, dot, norm
from retinal_vessels.tree.junctions import BIFURCATION
from retinal_vessels.tree.rooting import NO_PARENT
from retinal_vessels.tree.tree import Tree

_BESIDE_FORK = 6  # in widths: the stretch of each arm whose calibre is taken
_CIRCLES = np.linspace(2 / 3, 2 / 3 + 0.12, 5)  # their radii, in spans from the disc's centre
_ARCADE = 15, 100  # degrees from the fovea's direction, between which an arcade lies


def branching_coefficients(tree: Tree) -> AnyArray:
    """Return (d1² + d2²) / d0² for each segment that ends in a bifurcation, and else NaN."""
    lines, count = tree.lines, len(tree.parent)
    reach = lines.per_point(_BESIDE_FORK * tree.segments.widths)
    known = ~np.isnan(tree.profile)
    at_start = lines.mean(tree.profile, known & (lines.from_end(0) <= reach))
    at_stop = lines.mean(tree.profile, known & (lines.from_end(1) <= reach))
    nodes = tree.segments.nodes
    child = np.flatnonzero((tree.parent != NO_PARENT) & (nodes[:, 0] >= 0))
    child = child[nodes[child, 0] == nodes[tree.parent[child], 1]]
    child = child[tree.junctions.types[nodes[child, 0]] == BIFURCATION]
    daughters = np.bincount(tree.parent[child], at_start[child] ** 2, count)
    has_two = np.bincount(tree.parent[child], minlength=count) == 2
    return np.where(has_two, daughters / at_stop**2, np.nan)


def arcade_angle(tree: Tree, chosen: Mask, disc: Disc, to_fovea: AnyArray) -> float:
    """Return the angle at the disc between the widest `chosen` vessels above and below the fovea.

    It is the median over circles around the disc that cross both arcades.
    """
    lines, span = tree.lines, math.hypot(*to_fovea)
    offsets = lines.points - disc[:2]
    spans = norm(offsets) / span
    calibres = np.where(np.isnan(tree.calibre), 0, tree.calibre) * chosen
    angles, same_line = [], np.diff(lines.owner) == 0
    for circle in _CIRCLES:
        crosses = np.flatnonzero(np.diff(spans > circle) & same_line)
        where, widths = offsets[crosses], calibres[lines.owner[crosses]]
        bearings = np.degrees(np.arctan2(dot(where, across(to_fovea)), dot(where, to_fovea)))
        widths = widths * (np.abs(bearings) > _ARCADE[0]) * (np.abs(bearings) < _ARCADE[1])
        one, other = widths * (bearings > 0), widths * (bearings < 0)
        if one.any() and other.any():
            angles.append(bearings[one.argmax()] - bearings[other.argmax()])
    return float(np.median(angles)) if angles else Missing("the two arcades were not both found")
