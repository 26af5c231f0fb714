"""Brushes: their sizes, and the pixels that a line covers."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from retinal_vessels.arrays import AnyArray

Pixels = tuple[AnyArray, AnyArray]  # rows and columns
_DENSE = 0.5  # pixels between the points that stand for a line
_AT_ONCE = 64  # of those points. Looking round so few keeps the work in step with the length


def brush_scale(shape: tuple[int, ...]) -> float:
    """Return how much larger a photograph is than one 565 pixels across."""
    return min(shape[-2:]) / 565


def brush_size(pixels: float, shape: tuple[int, ...]) -> int:
    """Scale a brush that is so many `pixels` wide on a photograph 565 pixels across."""
    return max(1, round(pixels * brush_scale(shape)))


def stroke_pixels(line: AnyArray, radius: ArrayLike, shape: tuple[int, ...]) -> Pixels:
    """Return the pixels within `radius` of a line of y, x points. However thin, they connect."""
    along = np.append(0, np.hypot(*np.diff(line, axis=0).T).cumsum())
    places = np.linspace(0, along[-1], int(along[-1] / _DENSE) + 2)
    points = np.column_stack([np.interp(places, along, axis) for axis in line.T])
    radii = np.interp(places, along, np.broadcast_to(radius, along.shape))
    covered = [np.rint(points).astype(int)]
    for first in range(0, len(points), _AT_ONCE):
        some, their_radii = points[first : first + _AT_ONCE], radii[first : first + _AT_ONCE]
        low = np.floor(some.min(axis=0) - their_radii.max()).astype(int)
        high = np.ceil(some.max(axis=0) + their_radii.max()).astype(int)
        around = np.mgrid[low[0] : high[0] + 1, low[1] : high[1] + 1].reshape(2, -1).T
        distance, nearest = KDTree(some).query(around)
        covered.append(around[distance <= their_radii[nearest]])
    pixels = np.concatenate(covered)
    pixels = pixels[((pixels >= 0) & (pixels < shape)).all(axis=1)]
    rows, columns = np.divmod(np.unique(pixels[:, 0] * shape[1] + pixels[:, 1]), shape[1])
    return rows, columns
