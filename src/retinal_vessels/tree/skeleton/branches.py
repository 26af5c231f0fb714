"""Turning skeleton pixels into ordered branches between nodes."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order

from retinal_vessels.arrays import AnyArray
from retinal_vessels.tree.lines import Polylines
from retinal_vessels.tree.nodes import CLOSED, FREE, group_centres, linked_groups


@dataclass(frozen=True, eq=False)
class Skeleton:
    """Branches of pixels, the `nodes` at their two ends, and the nodes' y, x `centres`."""

    lines: Polylines
    nodes: AnyArray
    centres: AnyArray


def find_branches(pixels: AnyArray, width: int) -> Skeleton:
    """Trace a skeleton, given as sorted flat indices. Branches stop just short of their nodes."""
    count = len(pixels)
    points = np.column_stack(np.divmod(pixels, width)).astype(float)
    links = _links(pixels, width)
    is_fork = np.bincount(links.ravel(), minlength=count) > 2
    at_fork = is_fork[links]
    is_contact = at_fork[:, 0] != at_fork[:, 1]  # between a branch and a node
    group = linked_groups(count, links.compress(~is_contact, axis=0))
    within_branches = links.compress(~(at_fork[:, 0] | at_fork[:, 1]), axis=0)
    order, rings = _walk(within_branches, group, np.flatnonzero(~is_fork))
    begins_branch = np.diff(group[order], prepend=-1) > 0
    lines = Polylines(points.take(order, axis=0), np.cumsum(begins_branch) - 1)

    node_of, place_of = np.zeros((2, count), int)  # each pixel's node, or its place in `lines`
    node_of[is_fork] = np.unique(group[is_fork], return_inverse=True)[1]
    place_of[order] = np.arange(len(order))
    contacts, at_fork = links[is_contact], at_fork[is_contact]
    ends = place_of[contacts[~at_fork]]
    owner = lines.owner[ends]
    side = np.ones(len(ends), int)  # a branch of one pixel can touch two nodes with it
    once = np.unique(ends, return_index=True)[1]
    side[once] = ends[once] != lines.ends[owner[once], 0]
    nodes = np.full((len(lines), 2), FREE)
    nodes[owner, side] = node_of[contacts[at_fork]]
    nodes[lines.owner[place_of[rings]]] = CLOSED
    return Skeleton(lines, nodes, group_centres(points[is_fork], node_of[is_fork]))


def _links(pixels: AnyArray, width: int) -> AnyArray:
    """Pair up neighbours, leaving out diagonals that only cut a corner."""
    next_along = np.diff(pixels) == 1
    left, right = np.append(False, next_along), np.append(next_along, False)
    # The three neighbours in the row below follow one another in the sorted pixels.
    index, lower = np.searchsorted(pixels, pixels + width - 1), []
    for step in (width - 1, width, width + 1):
        found = pixels.take(index, mode="clip") == pixels + step
        lower.append(np.where(found, index, -1))
        index += found
    below_left, below, below_right = lower
    below_left[left | (below >= 0)] = below_right[right | (below >= 0)] = -1
    beside = np.where(right, np.arange(1, len(pixels) + 1), -1)
    others = np.column_stack([beside, below, below_left, below_right])
    linked = np.flatnonzero(others >= 0)
    return np.column_stack([linked // 4, others.take(linked)])


def _walk(links: AnyArray, group: AnyArray, members: AnyArray) -> tuple[AnyArray, AnyArray]:
    """Order `members` chain by chain from end to end, and name a pixel of each closed ring."""
    root = len(group)
    inner = np.bincount(links.ravel(), minlength=root) == 2
    # A chain starts at its first end, and a ring, which has none, at its first pixel.
    first = np.full(root, 2 * root)
    np.minimum.at(first, group[members], members + root * inner[members])
    starts = first[first < 2 * root] % root
    rings = starts[inner[starts]]
    # One search from a root that is linked to every start walks all chains. Rings are cut first.
    cuts = np.searchsorted(links[:, 0], rings)
    sources = np.append(np.delete(links[:, 0], cuts), np.full(len(starts), root))
    targets = np.append(np.delete(links[:, 1], cuts), starts)
    tree = coo_array((np.ones(len(sources)), (sources, targets)), shape=(root + 1, root + 1))
    order = breadth_first_order(tree.tocsr(), root, directed=False, return_predecessors=False)[1:]
    return order[np.argsort(group[order], kind="stable")], rings
