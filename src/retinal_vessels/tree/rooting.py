"""Which segment continues which, going outwards from the optic disc.

Ends are numbered as in ``nodes.ravel()``: ``2 * segment`` for its start, and one more for its stop.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.io.trees import ARTERY, VEIN
from retinal_vessels.tree.disc import Disc
from retinal_vessels.tree.geometry import across, dot, norm, unit
from retinal_vessels.tree.junctions import CROSSING, Junctions
from retinal_vessels.tree.segments import Segments

NO_PARENT = -1
_LONGEST_BREAK = 0.8  # in disc radii, like the costs below
_BREAK_COST = 1.5
_BEND_COST = 1.5  # of a right angle
_WIDENING_COST = 3.0  # of a vessel that becomes e times as wide
_ROOT_COST = 3.0  # of a vessel that begins off the disc, on top of twice its distance
_IN_LINE = np.cos(np.radians(55))  # the sharpest bend over a break
_ACROSS = np.cos(np.radians(60))  # and in a crossing
_ALIKE = 1.4  # the widths of one vessel on both sides of a crossing
_ALIKE_OVER_BREAK = 1.8
_STUB = 4  # in widths
_CELLS_ACROSS = 56  # of the map of where vessels crowd
_DISCS_ACROSS = 7  # the usual field of view, in disc diameters


class _Links(NamedTuple):
    """Pairs of ends that blood may pass between, and how unlikely each is."""

    leaving: AnyArray
    entering: AnyArray
    cost: AnyArray


def likely_disc(segments: Segments) -> Disc:
    """Return where wide vessels crowd together, which is nearly always on the disc."""
    points = segments.lines.points
    corner, extent = points.min(axis=0), max(float(np.ptp(points, axis=0).max()), 1)
    cell = extent / _CELLS_ACROSS
    cells = ((points - corner) / cell).astype(int) @ (_CELLS_ACROSS + 1, 1)
    weights = segments.lines.per_point(segments.widths**2 + 1)
    mass = np.bincount(cells, weights, (_CELLS_ACROSS + 1) ** 2).reshape(_CELLS_ACROSS + 1, -1)
    crowding = ndimage.gaussian_filter(mass, 2, mode="constant")
    y, x = corner + cell * (np.array(ndimage.center_of_mass(crowding**8)) + 0.5)
    return Disc(y, x, extent / _DISCS_ACROSS / 2)


def find_parents(
    segments: Segments, junctions: Junctions, kinds: AnyArray, disc: Disc
) -> tuple[AnyArray, AnyArray]:
    """Return the segment that each continues or branches from, and the side at which it begins.

    Each is reached by the shortest, straightest way from the disc that keeps to one kind. An
    unlabelled segment may carry either kind, and belongs to the one that reaches it sooner.
    """
    costs, parents, sides = _search_both_trees(segments, junctions, kinds, disc)
    tree = np.select([kinds == ARTERY, kinds == VEIN], [0, 1], costs.argmin(axis=0))
    every = np.arange(len(segments))
    parent = parents[tree, every]
    while (astray := (parent != NO_PARENT) & (tree[parent] != tree)).any():
        parent[astray] = parents[tree[astray], parent[astray]]
    return parent, sides[tree, every]


def artery_head_start(segments: Segments, junctions: Junctions, kinds: AnyArray) -> AnyArray:
    """Return by how many disc radii the arteries reach each segment sooner than the veins."""
    costs, _, _ = _search_both_trees(segments, junctions, kinds, likely_disc(segments))
    return costs[1] - costs[0]


def _search_both_trees(
    segments: Segments, junctions: Junctions, kinds: AnyArray, disc: Disc
) -> tuple[AnyArray, ...]:
    """Return costs, parents and sides, each as (2, segments): by arteries, and by veins."""
    links = _find_links(segments, junctions, kinds, disc.radius)
    searches = [_search(segments, links, kinds != other, disc) for other in (VEIN, ARTERY)]
    return tuple(map(np.array, zip(*searches, strict=True)))


def _search(
    segments: Segments, links: _Links, allowed: Mask, disc: Disc
) -> tuple[AnyArray, AnyArray, AnyArray]:
    """Return each segment's cost, parent and side, going through `allowed` segments alone."""
    lines, root = segments.lines, 2 * len(segments)
    is_open = allowed[links.leaving // 2] & allowed[links.entering // 2]
    leaving, entering, cost = (values[is_open] for values in links)
    distance = disc.radii_to(lines.points[lines.ends.ravel()])
    rooting = 2 * distance + _ROOT_COST * np.clip(distance - 1, 0, 1) + 1
    # A node of this graph stands for entering a segment at that end. Blood that leaves a segment
    # at one end has entered it at the other, whose number differs in the last bit.
    sources = np.concatenate([leaving ^ 1, np.full(root, root)]).astype(np.int32)
    targets = np.concatenate([entering, np.arange(root)]).astype(np.int32)
    costs = np.concatenate([cost + lines.lengths[leaving // 2] / disc.radius, rooting])
    graph = coo_array((costs, (sources, targets)), shape=(root + 1, root + 1)).tocsr()
    totals, before, _ = dijkstra(graph, indices=[root], return_predecessors=True, min_only=True)
    side = totals[:root].reshape(-1, 2).argmin(axis=1)
    entered = 2 * np.arange(len(lines)) + side
    return totals[entered], np.where(before[entered] == root, NO_PARENT, before[entered] // 2), side


def _find_links(segments: Segments, junctions: Junctions, kinds: AnyArray, radius: float) -> _Links:
    """Link the ends that meet in a junction, and those that line up over a break."""
    nodes, width = segments.nodes.ravel(), np.maximum(segments.widths, segments.spacing)
    lines, clear_lines = segments.lines, segments.clear_lines
    ends, near = lines.points[lines.ends.ravel()], clear_lines.points[clear_lines.ends.ravel()]
    inwards = segments.headings.reshape(-1, 2)
    longest = min(_LONGEST_BREAK * radius, 12 * segments.widest)
    pairs = KDTree(ends).query_pairs(longest, output_type="ndarray")
    leaving, entering = np.vstack([pairs, pairs[:, ::-1]]).T
    one, other = leaving // 2, entering // 2
    straightness = -dot(inwards[leaving], inwards[entering])
    widening = np.log(width[other] / width[one])

    joined = (nodes[leaving] == nodes[entering]) & (nodes[leaving] >= 0)
    crossing = np.isin(nodes, np.flatnonzero(junctions.types == CROSSING))[leaving]
    # Two branches on opposite sides pose as a crossing, but differ in width more than one vessel.
    straight = straightness > _ACROSS
    runs_on = joined & straight & (np.abs(widening) < np.log(_ALIKE))
    through = joined & (straight | ~crossing | ~np.isin(entering, entering[runs_on]))

    gap, course = near[entering] - near[leaving], unit(inwards[entering] - inwards[leaving])
    ahead, aside = dot(gap, course), np.abs(dot(gap, across(course)))
    in_line = (straightness > _IN_LINE) & (ahead > 0) & (aside < width[one] + ahead / 4)
    over = ~joined & (kinds[one] == kinds[other]) & in_line
    over &= np.abs(widening) < np.log(_ALIKE_OVER_BREAK)

    cost = _BEND_COST * (1 - straightness) + _WIDENING_COST * np.maximum(widening, 0)
    # A stub between two junctions has no heading or width to go by.
    telling = np.minimum(lines.lengths / (_STUB * width), 1)
    cost *= np.minimum(telling[one], telling[other])
    cost += np.where(joined, 1e-6, _BREAK_COST + norm(ends[entering] - ends[leaving]) / radius)
    keep = (through | over) & (one != other)
    return _Links(leaving[keep], entering[keep], cost[keep])
