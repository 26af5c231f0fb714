"""The nodes at which lines meet, given as a table `nodes` with a row for each line's two ends."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from retinal_vessels.arrays import AnyArray
from retinal_vessels.tree.geometry import dot

FREE, CLOSED = -1, -2  # in place of a node: an end point, and the cut in a ring
_PAIRINGS = np.array([[(0, 2), (1, 3)], [(0, 3), (1, 2)], [(0, 1), (2, 3)]])


def arms(nodes: AnyArray, count: int) -> tuple[AnyArray, AnyArray]:
    """Return the nodes with `count` arms, and those arms as indices into ``nodes.ravel()``."""
    flat = nodes.ravel()
    joined = np.flatnonzero(flat >= 0)
    chosen = joined[np.bincount(flat[joined])[flat[joined]] == count]
    table = chosen[np.argsort(flat[chosen], kind="stable")].reshape(-1, count)
    return flat[table[:, 0]], table


def opposed(directions: AnyArray) -> tuple[AnyArray, AnyArray]:
    """Pair four arms, (n, 4, 2), as two vessels. Return the pairs and the worse bend's cosine."""
    paired = directions[:, _PAIRINGS]
    straightness = -dot(paired[..., 0, :], paired[..., 1, :]).max(axis=2)
    return _PAIRINGS[straightness.argmax(axis=1)], straightness.max(axis=1)


def linked_groups(count: int, pairs: AnyArray) -> AnyArray:
    """Number `count` items so that those linked through `pairs`, (n, 2), share a number."""
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    return connected_components(links.tocsr(), directed=False)[1].astype(int)


def group_centres(points: AnyArray, group: AnyArray) -> AnyArray:
    """Return the mean of the points in each group."""
    return np.column_stack([np.bincount(group, axis) / np.bincount(group) for axis in points.T])
