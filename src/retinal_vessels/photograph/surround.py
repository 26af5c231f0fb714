"""Hiding the FOV's rim from filters, which would take it for a vessel."""

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import Floats
from retinal_vessels.photograph.working import WorkingImage

_RIM = 3  # working pixels inside the FOV that are still darkened by the surround


def fill_surround(working: WorkingImage) -> Floats:
    """Return float32 (h, w, 3) from 0 to 1, with the retina continued outwards over the rim."""
    pixels = working.pixels.astype(np.float32) / 255
    inner = ndimage.minimum_filter(working.fov, 2 * _RIM + 1, mode="constant")
    if not inner.any():
        return pixels
    outer = np.flatnonzero(~inner)
    rows, columns = ndimage.distance_transform_edt(
        ~inner, return_distances=False, return_indices=True
    ).reshape(2, -1)[:, outer]
    flat = pixels.reshape(-1, 3)
    flat[outer] = flat[rows * inner.shape[1] + columns]
    return pixels
