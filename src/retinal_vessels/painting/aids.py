"""Help with painting: where to paint, and taking in an existing mask."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from retinal_vessels.arrays import Bytes, Floats, Mask
from retinal_vessels.errors import require_size
from retinal_vessels.io.labels import BACKGROUND, VESSEL
from retinal_vessels.photograph.contrast import blur
from retinal_vessels.photograph.resample import resize
from retinal_vessels.vessels.examples import is_complete

_THUMBNAIL = 600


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


def as_strokes(labels: Mask | Bytes, fov: Mask) -> Bytes:
    """Return painted labels as they are, and a complete mask as strokes all over the FOV."""
    require_size("the labels", labels, fov.shape)
    if labels.dtype != bool:
        return labels.astype(np.uint8)
    vessels = np.logical_and(labels, fov)
    if not is_complete(vessels, fov):  # strokes on some vessels, and none on the background
        return vessels * np.uint8(VESSEL)
    return np.where(labels, np.uint8(VESSEL), np.uint8(BACKGROUND)) * fov
