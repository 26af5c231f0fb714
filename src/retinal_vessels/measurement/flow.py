"""Which segment continues which, going outwards from the optic disc."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from retinal_vessels.arrays import AnyArray
from retinal_vessels.measurement.junctions import CROSSING
from retinal_vessels.measurement.kinds import UNKNOWN
from retinal_vessels.measurement.lines import across, dot, norm, unit
from retinal_vessels.measurement.regions import Disc
from retinal_vessels.measurement.vessels import Vessels

NO_PARENT = -1
_LONGEST_BREAK = 0.8  # in disc radii, like the costs below
_BREAK_COST = 0.5
_BEND_COST = 1.5  # of a right angle
_WIDENING_COST = 3.0  # of a vessel that becomes e times as wide
_ROOT_COST = 3.0  # of a vessel that begins off the disc, on top of twice its distance
_IN_LINE = np.cos(np.radians(40))  # the sharpest bend over a break
_ACROSS = np.cos(np.radians(60))  # and in a crossing
_MOST_WIDENING = 1.8  # no branch is this much wider than its parent


def children_of(parents: AnyArray) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in parents]
    for segment, parent in enumerate(parents.tolist()):
        if parent != NO_PARENT:
            children[parent].append(segment)
    return children


def downstream(segment: int, children: list[list[int]]) -> list[int]:
    """Return a segment and all that branch from it, each after its parent."""
    found = [segment]
    for member in found:
        found.extend(children[member])
    return found


def find_parents(vessels: Vessels, kinds: AnyArray, disc: Disc) -> AnyArray:
    """Return the segment that each one continues or branches from, or `NO_PARENT`.

    Each is reached by the shortest, straightest way from the disc that keeps to one kind. The
    graph has a node for each end of each segment, which stands for entering it there.
    """
    lines = vessels.lines
    if not len(lines):
        return np.empty(0, int)
    count = 2 * len(lines)
    ends = lines.points[lines.ends].reshape(-1, 2)
    leaving, entering, cost = _links(vessels, kinds, ends, disc.radius)
    cost += lines.lengths[leaving // 2] / disc.radius
    distance = norm(ends - (disc.y, disc.x)) / disc.radius
    rooting = 2 * distance + _ROOT_COST * np.clip(distance - 1, 0, 1) + 1
    sources = np.concatenate([leaving ^ 1, np.full(count, count)])
    targets = np.concatenate([entering, np.arange(count)])
    graph = coo_array((np.concatenate([cost, rooting]), (sources, targets)), shape=(count + 1,) * 2)
    totals, before, _ = dijkstra(
        graph.tocsr(), indices=[count], return_predecessors=True, min_only=True
    )
    entered = 2 * np.arange(len(lines)) + totals[:count].reshape(-1, 2).argmin(axis=1)
    return np.where(before[entered] == count, NO_PARENT, before[entered] // 2)


def _links(
    vessels: Vessels, kinds: AnyArray, ends: AnyArray, radius: float
) -> tuple[AnyArray, AnyArray, AnyArray]:
    """Return the pairs of ends that blood may pass between, in a junction or over a break."""
    nodes, width = vessels.nodes.ravel(), np.maximum(vessels.width, 1)
    near, inwards = vessels.course_at_ends
    longest = min(_LONGEST_BREAK * radius, 12 * vessels.widest)
    pairs = KDTree(ends).query_pairs(longest, output_type="ndarray")
    leaving, entering = np.vstack([pairs, pairs[:, ::-1]]).T
    one, other = leaving // 2, entering // 2
    straightness = -dot(inwards[leaving], inwards[entering])
    widening = np.log(width[other] / width[one])

    joined = (nodes[leaving] == nodes[entering]) & (nodes[leaving] >= 0)
    crossing = np.isin(nodes, np.flatnonzero(vessels.junctions.types == CROSSING))[leaving]
    labelled = (kinds[one] != UNKNOWN) & (kinds[other] != UNKNOWN)
    same = kinds[one] == kinds[other]
    through = joined & (same | ~labelled) & (~crossing | (straightness > _ACROSS))

    gap, course = near[entering] - near[leaving], unit(inwards[entering] - inwards[leaving])
    ahead, aside = dot(gap, course), np.abs(dot(gap, across(course)))
    in_line = (straightness > _IN_LINE) & (ahead > 0) & (aside < width[one] + ahead / 4)
    over = ~joined & same & in_line & (widening > -np.log(_MOST_WIDENING))

    cost = _BEND_COST * (1 - straightness) + _WIDENING_COST * np.maximum(widening, 0)
    cost += np.where(joined, 0, _BREAK_COST + norm(ends[entering] - ends[leaving]) / radius)
    keep = (through | over) & (one != other) & (widening < np.log(_MOST_WIDENING))
    return leaving[keep], entering[keep], cost[keep]
