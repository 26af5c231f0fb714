"""Cutting the centrelines of a mask into short pieces, each of which gets one kind.

Lengths are in pixels of a grid twice as fine as the artery map, the FOV being 768 to 960 wide.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse import csgraph
from skimage.morphology import skeletonize

from retinal_vessels.arrays import AnyArray, Bytes, Floats, Mask, bounding_box
from retinal_vessels.preprocess.resample import coverage

FINER = 2
WIDEST = 9  # radius
_LENGTH = 18
_SAMPLES = 2  # of the mask, across each pixel of the grid, beyond which more add nothing
_COVERED = 70  # of 255. Less than half, so that a thin vessel stays whole on the coarser grid
_LOGITS = np.log((np.arange(256) + 0.5) / (255.5 - np.arange(256))).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Pieces:
    """Centreline pixels, in order along each segment. A segment runs between junctions or tips.

    `points` is (n, 2), and so is `across`, a step from each towards one edge. `sides` holds the
    logits one such step to either side. `width` is a finer measure than `radius` for thin vessels.
    `piece` and `segment` number the points in rising order. `junction` is (segments, 2): the
    junction at each end, counted from 1, or 0 at a tip.
    """

    points: AnyArray
    across: Floats
    radius: Floats
    width: Floats
    logit: Floats
    sides: Floats
    piece: AnyArray
    segment: AnyArray
    junction: AnyArray

    def mean(self, values: AnyArray) -> Floats:
        """Average a value of the points over each piece."""
        return np.bincount(self.piece, values) / np.bincount(self.piece)


def runs(numbers: AnyArray) -> AnyArray:
    """Return the first and last index of each of the rising `numbers`, as (count, 2)."""
    sizes = np.bincount(numbers)
    return np.column_stack([sizes.cumsum() - sizes, sizes.cumsum() - 1])


def logits_at(values: Bytes, points: AnyArray) -> Floats:
    """Interpolate the artery map's logits at (n, 2) points of the finer grid."""
    cells = (points.T + 0.5) / FINER - 0.5
    return ndimage.map_coordinates(_LOGITS[values], cells, order=1, mode="nearest")


@cache
def disc_offsets(radius: int) -> tuple[AnyArray, Floats]:
    """Return the (n, 2) pixels of a disc and their distances, from the centre outwards."""
    offsets = np.argwhere(np.ones((2 * radius + 1,) * 2)) - radius
    distances = np.hypot(*offsets.T).astype(np.float32)
    order = np.argsort(distances, kind="stable")[: np.count_nonzero(distances <= radius)]
    return offsets[order], distances[order]


def cut_pieces(values: Bytes, vessels: Mask) -> Pieces | None:
    """Return the pieces of a mask of any size, or None if it has no centreline."""
    shape = FINER * len(values), FINER * values.shape[1]
    skip = max(1, len(vessels) // (_SAMPLES * shape[0]))
    covered = coverage(vessels[skip // 2 :: skip, skip // 2 :: skip], shape)
    if covered.max() < _COVERED:
        return None
    box = bounding_box(covered >= _COVERED)
    covered = np.pad(covered[box], WIDEST)
    pixels, segment, junction = _segments(skeletonize(covered >= _COVERED))
    if not len(pixels):
        return None

    offsets, distances = disc_offsets(WIDEST)
    steps: AnyArray = offsets @ (covered.shape[1], 1)
    around = covered.ravel()[pixels[:, None] + steps]
    around[:, -1] = 0
    radius = distances[(around < _COVERED).argmax(axis=1)]
    width = around[:, distances < 3].mean(axis=1, dtype=np.float32) / 255
    corner = np.array([side.start - WIDEST for side in box])
    points = np.column_stack(np.divmod(pixels, covered.shape[1])) + corner

    first, last = runs(segment)[segment].T
    index, length = np.arange(len(pixels)), last - first + 1
    count = np.ceil(length / _LENGTH).astype(int)
    within = (index - first) * count // length
    piece = np.cumsum((index == first) | (within != np.roll(within, 1))) - 1
    along = points[np.minimum(index + 3, last)] - points[np.maximum(index - 3, first)]
    across = along[:, ::-1] * (1, -1) * (0.6 * radius / np.hypot(*along.T).clip(1))[:, None]
    sides = np.column_stack([logits_at(values, points + sign * across) for sign in (1, -1)])
    logit = logits_at(values, points)
    return Pieces(points, across, radius, width, logit, sides, piece, segment, junction)


def _segments(skeleton: Mask) -> tuple[AnyArray, AnyArray, AnyArray]:
    """Return the flat pixels of the segments in order, their segments, and the ends' junctions."""
    pixels = np.flatnonzero(skeleton)
    number = np.zeros(skeleton.size, np.int32)
    number[pixels] = np.arange(len(pixels))
    ring = np.delete(np.argwhere(np.ones((3, 3))) - 1, 4, axis=0) @ (skeleton.shape[1], 1)
    here, step = np.nonzero(skeleton.ravel()[pixels[:, None] + ring])
    there = number[pixels[here] + ring[step]]
    forks = np.bincount(here, minlength=len(pixels)) > 2
    alike = forks[here] == forks[there]
    graph = sparse.csr_array(
        (np.ones(np.count_nonzero(alike)), (here[alike], there[alike])), (len(pixels),) * 2
    )
    _, part = csgraph.connected_components(graph, directed=False)

    by_degree = np.lexsort((np.diff(graph.indptr), part))
    starts = by_degree[runs(part)[:, 0]]
    position = csgraph.dijkstra(graph, indices=starts, min_only=True)
    order = np.lexsort((position, part))
    order = order[~forks[order]]
    _, segment = np.unique(part[order], return_inverse=True)

    # A segment of one pixel may touch a different junction with each end.
    touching = ~alike & forks[there]
    lowest, highest = np.zeros((2, len(pixels)), int)
    highest[here[touching]] = part[there[touching]] + 1
    lowest[here[touching][::-1]] = part[there[touching]][::-1] + 1
    first, last = order[runs(segment)].T
    single = (first == last) & (lowest[first] == highest[last])
    return pixels[order], segment, np.column_stack([lowest[first], highest[last] * ~single])
