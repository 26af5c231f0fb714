"""Thinning a mask in order of depth, which favours no direction.

Only vessel pixels are visited. They are named by flat index, in a mask with an empty border.
"""

from functools import cache, partial
from itertools import cycle

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import AnyArray, Floats, Mask
from retinal_vessels.threads import map_rows
from retinal_vessels.tree.skeleton.runs import find_runs

_RING = np.array([(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)])
_STEEP = 0.6  # depth climbs at 0.71 from a square corner, and at about 0 along a vessel
_STEEP_CLIMBS = _STEEP * np.hypot(*_RING.T)
_BLOCK = 50_000  # pixels whose search stays in the processor's cache
_SEARCH_BUDGET = 6  # visits for each pixel of the frame, beyond which SciPy's transform is faster


def depth_map(mask: Mask) -> Floats:
    """Return each pixel's exact distance to the background.

    With SciPy's transform, tracing takes about half as long again (benchmarks/skeletons.py).
    """
    runs = find_runs(mask)
    lengths, pixels = runs.lengths, runs.pixels()
    from_start = pixels + 1 - np.repeat(runs.starts, lengths)
    along_row = np.minimum(from_start, np.repeat(lengths + 1, lengths) - from_start)
    depth = np.zeros(mask.size, np.float32)
    depth[pixels] = np.square(along_row, dtype=np.float32)
    budget = _SEARCH_BUDGET * mask.size / max(len(pixels), 1)
    squares = map_rows(partial(_search_rows, depth, mask.shape[1], budget), pixels, _BLOCK)
    if np.isnan(squares).any():
        return ndimage.distance_transform_edt(mask).astype(np.float32)
    depth[pixels] = np.sqrt(squares)
    return depth.reshape(mask.shape)


def _search_rows(along_rows: Floats, width: int, budget: float, pixels: AnyArray) -> Floats:
    """Return squared depths, given those along the rows. NaN after `budget` visits a pixel."""
    squares = along_rows.take(pixels)
    active = np.flatnonzero(squares > 1)
    here, best = pixels.take(active), squares.take(active)
    rows, visits = 1, 0
    while len(active):
        visits += len(active)
        if visits > budget * len(pixels):
            return np.full_like(squares, np.nan)
        above, below = along_rows.take(here - rows * width), along_rows[rows * width :].take(here)
        best = np.minimum(best, np.minimum(above, below) + rows**2)
        squares[active] = best
        rows += 1
        deeper = np.flatnonzero(best > rows**2)
        active, here, best = active.take(deeper), here.take(deeper), best.take(deeper)
    return squares


def thin(pixels: AnyArray, depth: Floats) -> AnyArray:
    """Return, in order, those of `pixels` that make a skeleton with the same topology.

    With scikit-image's `skeletonize`, a quarter turn of the picture moves the count of bifurcations
    by 2% and not 0.1%, and tracing is no quicker (benchmarks/skeletons.py).
    """
    alive = np.zeros(depth.size, np.uint8)
    alive[pixels] = 1
    levels = np.rint(2 * depth.take(pixels)).astype(np.uint16)
    layers = _split(pixels, 4 * levels + _subfield(pixels, depth.shape[1]))
    for first in range(0, len(layers), 4):
        _peel(alive, layers[first : first + 4], depth)
    pixels = pixels.compress(alive.take(pixels))
    _peel(alive, _split(pixels, _subfield(pixels, depth.shape[1])), depth)
    return pixels.compress(alive.take(pixels))


def _subfield(pixels: AnyArray, width: int) -> AnyArray:
    """Number pixels from 0 to 3, so that no two with the same number touch."""
    rows = pixels // width
    odd_row, odd_column = rows.astype(np.uint8) & 1, (pixels - rows * width).astype(np.uint8) & 1
    return 2 * (odd_row ^ odd_column) + odd_row


def _split(pixels: AnyArray, numbers: AnyArray) -> list[AnyArray]:
    """Return the pixels that have each number."""
    ordered = pixels.take(np.argsort(numbers, kind="stable"))
    return np.split(ordered, np.cumsum(np.bincount(numbers))[:-1])


def _peel(alive: AnyArray, subfields: list[AnyArray], depth: Floats) -> None:
    """Remove pixels until each that is left holds the shape together, or ends a ridge."""
    steps = _RING @ (depth.shape[1], 1)
    removable, tip = _tables()
    settled = 0  # subfields in a row from which nothing went
    for index in cycle(range(len(subfields))):
        if settled == len(subfields):
            return
        pixels = subfields[index]
        settled += 1
        if not len(pixels):
            continue
        pattern = np.packbits(alive.take(pixels[:, None] + steps), bitorder="little")
        remove = removable.take(pattern)
        if len(tips := np.flatnonzero(tip.take(pattern))):
            ends = pixels[tips, None]
            remove[tips] = (depth.take(ends + steps) - depth.take(ends) > _STEEP_CLIMBS).any(axis=1)
        if remove.any():
            alive[pixels.compress(remove)] = 0
            subfields[index], settled = pixels.compress(~remove), 1


@cache
def _tables() -> tuple[Mask, Mask]:
    """Return, for each pattern of neighbours, whether the pixel can go and whether it is a tip."""
    patterns = np.arange(256, dtype=np.uint8)[:, None]
    empty = np.unpackbits(patterns, axis=1, bitorder="little") == 0
    # Yokoi's connectivity number counts the vessels that meet in a pixel. One is not cut by it.
    next_two_empty = np.roll(empty, -1, axis=1) & np.roll(empty, -2, axis=1)
    connectivity = (empty & ~next_two_empty)[:, ::2].sum(axis=1)
    return connectivity == 1, empty.sum(axis=1) == 7
