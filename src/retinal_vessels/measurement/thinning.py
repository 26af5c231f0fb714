"""Thinning a mask in order of depth, which favours no direction.

Only vessel pixels are visited. They are named by flat index, in a mask with an empty border.
"""

from functools import cache

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import AnyArray, Floats, Mask

_RING = np.array([(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)])
_STEEP = 0.6  # depth climbs at 0.71 from a square corner, and at about 0 along a vessel
_SEARCH_BUDGET = 6  # visits for each pixel of the frame, beyond which SciPy's transform is faster


def depth_map(mask: Mask) -> Floats:
    """Return each pixel's exact distance to the background."""
    pixels = np.flatnonzero(mask)
    starts = np.flatnonzero(np.diff(pixels, prepend=-1) > 1)
    sizes = np.diff(starts, append=len(pixels))
    rank = np.arange(len(pixels)) - np.repeat(starts, sizes)
    squares = np.minimum(rank + 1, np.repeat(sizes, sizes) - rank).astype(np.float32) ** 2
    flat = np.zeros(mask.size, np.float32)
    flat[pixels] = squares  # so far only along the rows
    active, rows, visits = np.flatnonzero(squares > 1), 1, 0
    while len(active):
        visits += len(active)
        if visits + len(active) * rows > _SEARCH_BUDGET * mask.size:
            return ndimage.distance_transform_edt(mask).astype(np.float32)
        here, step = pixels[active], rows * mask.shape[1]
        best = np.minimum(
            squares[active], np.minimum(flat[here - step], flat[here + step]) + rows**2
        )
        squares[active] = best
        rows += 1
        active = active[best > rows**2]
    flat[pixels] = np.sqrt(squares)
    return flat.reshape(mask.shape)


def thin(pixels: AnyArray, depth: Floats) -> AnyArray:
    """Return, in order, those of `pixels` that make a skeleton with the same topology."""
    alive = np.zeros(depth.size, np.uint8)
    alive[pixels] = 1
    levels = np.rint(2 * depth.ravel()[pixels]).astype(np.uint16)
    ordered = pixels[np.argsort(levels, kind="stable")]
    for layer in np.split(ordered, np.cumsum(np.bincount(levels))[:-1]):
        if len(layer):
            _peel(alive, layer, depth)
    _peel(alive, pixels[alive[pixels] > 0], depth)
    return pixels[alive[pixels] > 0]


def _peel(alive: AnyArray, pixels: AnyArray, depth: Floats) -> None:
    """Remove pixels until each that is left holds the shape together, or ends a ridge."""
    width, flat = depth.shape[1], depth.ravel()
    steps = _RING @ (width, 1)
    simple, tip = _tables()
    rows = pixels // width
    parity = 2 * (rows & 1) + ((pixels - rows * width) & 1)
    fields = [pixels[parity == field] for field in (0, 3, 1, 2)]  # no two in a field touch
    before = -1
    while before != (before := sum(map(len, fields))):
        for index, field in enumerate(fields):
            if not len(field):
                continue
            code = np.zeros(len(field), np.uint8)
            for bit, step in enumerate(steps):
                code += alive.take(field + step) * np.uint8(1 << bit)
            remove = simple.take(code)
            tips = np.flatnonzero(tip.take(code))
            climb = flat[field[tips, None] + steps] - flat[field[tips, None]]
            remove[tips] = (climb > _STEEP * np.hypot(*_RING.T)).any(axis=1)
            alive[field[remove]] = 0
            fields[index] = field[~remove]


@cache
def _tables() -> tuple[Mask, Mask]:
    """Say, for each pattern of neighbours, whether the pixel can go, and whether it is a tip."""
    empty = (np.arange(256)[:, None] >> np.arange(8)) & 1 == 0
    joined = np.roll(empty, -1, axis=1) & np.roll(empty, -2, axis=1)
    return (empty & ~joined)[:, ::2].sum(axis=1) == 1, empty.sum(axis=1) == 7  # Yokoi's number
