"""Help with painting: where to paint, tracing a vessel, and taking in an existing mask."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from retinal_vessels.arrays import AnyArray, Bytes, Floats, Mask
from retinal_vessels.errors import InputError, require_size
from retinal_vessels.io.labels import BACKGROUND, VESSEL
from retinal_vessels.methods.network.model import built_in_network
from retinal_vessels.methods.refine.response import network_response
from retinal_vessels.preprocess.contrast import blur
from retinal_vessels.preprocess.photograph import Photograph
from retinal_vessels.preprocess.resample import resize

_THUMBNAIL = 600
_DETOUR = 40  # grid pixels that a trace may stray beyond its two ends


def brush_sizes(shape: tuple[int, ...]) -> dict[int, int]:
    """Return a brush for each label: inside a middling vessel, and between two of them."""
    unit = min(shape[-2:]) / 565
    return {VESSEL: max(1, round(1.4 * unit)), BACKGROUND: max(2, round(5 * unit))}


def uncertainty(probability: Floats, strokes: ArrayLike | None = None) -> Floats:
    """Return (H, W) from 0 to 1, highest where a stroke would settle the most uncertainty.

    The edge of a sure vessel is always uncertain, and painting it helps little, so it is left out.
    """
    shape = [
        round(side * min(1, _THUMBNAIL / min(probability.shape))) for side in probability.shape
    ]
    small = resize(probability, shape)
    unsure = blur(4 * small * (1 - small) * (ndimage.maximum_filter(small, 5) < 0.9), 2)
    result: Floats = resize(unsure / max(unsure.max(), 0.1), probability.shape)
    if strokes is not None:
        result *= np.asarray(strokes) == 0
    return result


def trace_vessel(
    photograph: Photograph, start: tuple[float, float], end: tuple[float, float]
) -> tuple[AnyArray, AnyArray]:
    """Return the rows and columns of the vessel's middle between two (y, x) points."""
    from skimage.draw import line
    from skimage.graph import route_through_array

    clicks = np.rint([start, end]).astype(int)
    fov = photograph.fov
    if not ((clicks >= 0) & (clicks < fov.shape)).all() or not fov[tuple(clicks.T)].all():
        raise InputError("Click two points on a vessel, inside the field of view.")
    response = network_response(built_in_network(), photograph)
    origin = np.array([side.start for side in response.grid.box])
    scale = np.divide(response.grid.fov.shape, fov[response.grid.box].shape)
    ends = ((clicks - origin + 0.5) * scale).astype(int)
    low = (ends.min(axis=0) - _DETOUR - np.ptp(ends, axis=0).max() // 3).clip(0)
    high = ends.max(axis=0) + _DETOUR + np.ptp(ends, axis=0).max() // 3
    box = slice(low[0], high[0]), slice(low[1], high[1])
    # Darkness carries the path along faint vessels that the network missed.
    vessel = ndimage.gaussian_filter(
        response.log_odds[box].clip(-8, 6) / 4 + response.darkness[box], 0.7
    )
    cost = np.exp(-1.5 * vessel.astype(float)) + 1e3 * ~response.grid.fov[box]
    path, _ = route_through_array(cost, *map(tuple, ends - low))
    points = np.rint((path + low + 0.5) / scale - 0.5 + origin).astype(int)
    lines = [line(*a, *b) for a, b in zip(points, [*points[1:], points[-1]], strict=True)]
    rows, columns = np.concatenate(lines, axis=1)
    return rows, columns


def as_strokes(labels: Mask | Bytes, fov: Mask) -> Bytes:
    """Return painted labels as they are, and a complete mask as strokes all over the FOV."""
    require_size("the labels", labels, fov.shape)
    if labels.dtype != bool:
        return labels.astype(np.uint8)
    return np.where(labels, np.uint8(VESSEL), np.uint8(BACKGROUND)) * fov
