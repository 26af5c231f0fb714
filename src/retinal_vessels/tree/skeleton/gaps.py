"""Joining hairline vessels that resampling or a threshold has broken."""

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import AnyArray, Floats, Mask
from retinal_vessels.tree.geometry import pixel_values

_HAIRLINE = 1.5  # the greatest depth of a tip that is joined
_WITHIN_PATCH = np.pad(np.ones((1, 3, 3), bool), ((1, 1), (0, 0), (0, 0)))


def gap_pixels(mask: Mask, skeleton: AnyArray, depth: Floats, gap: int) -> AnyArray:
    """Return the pixels that join each thin tip to the nearest other vessel, `gap` pixels off.

    Pixels are flat indices, in a mask with an empty border.
    """
    width, reach = mask.shape[1], gap + 1
    on = np.zeros(mask.size, bool)
    on[skeleton] = True
    thin = skeleton[depth.ravel()[skeleton] < _HAIRLINE]
    around = sum(on[thin + y * width + x].view(np.uint8) for y in (-1, 0, 1) for x in (-1, 0, 1))
    tips = np.column_stack(np.divmod(thin[around <= 2], width))
    if not len(tips):
        return skeleton[:0]
    offsets = np.moveaxis(np.mgrid[-reach - 1 : reach + 2, -reach - 1 : reach + 2], 0, -1)
    patches = pixel_values(mask, tips[:, None, None] + offsets)
    pieces = ndimage.label(patches, _WITHIN_PATCH)[0].reshape(len(tips), -1)
    offsets = offsets.reshape(-1, 2)
    foreign = (pieces > 0) & (pieces != pieces[:, [len(offsets) // 2]])
    distances = np.where(foreign, np.hypot(*offsets.T), np.inf)
    close = distances.min(axis=1) < reach + 0.7
    jumps = offsets[distances.argmin(axis=1)][close]
    paths = tips[close] + np.linspace(0, 1, reach + 2)[:, None, None] * jumps
    return np.unique(np.rint(paths).astype(int) @ (width, 1))
