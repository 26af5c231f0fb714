"""Telling an angiogram, whose vessels are bright, from a photograph, whose vessels are dark."""

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import Bytes, Mask, bounding_box
from retinal_vessels.preprocess.working import to_working

_DIAMETER = 400


def is_grey(pixels: Bytes) -> bool:
    """Say whether a photograph has no colour, apart from burnt-in marks and JPEG's noise."""
    if pixels.ndim == 2:
        return True
    step = max(1, len(pixels) // 64)
    return bool(np.quantile(np.ptp(pixels[::step, ::step], axis=2), 0.97) <= 6)


def has_bright_vessels(pixels: Bytes, fov: Mask) -> bool:
    """Say whether a grey image has clearly stronger bright lines than dark ones."""
    if not is_grey(pixels):
        return False
    scale = _DIAMETER / max(fov[bounding_box(fov)].shape)
    working = to_working(pixels, fov, scale, invert=False)
    inner = ndimage.minimum_filter(working.fov, 15, mode="constant")
    if not inner.any():
        return False
    grey = ndimage.gaussian_filter(working.pixels[..., 1].astype(np.float32), 1.2)
    dy, dx = np.gradient(grey)
    (yy, xy), xx = np.gradient(dy), np.gradient(dx, axis=1)
    # Averaging the Hessian's anisotropic part keeps lines, and cancels spots and noise.
    across = np.hypot(ndimage.gaussian_filter(xx - yy, 1), ndimage.gaussian_filter(2 * xy, 1))
    curvature = xx + yy
    line = (np.sign(curvature) * np.minimum(across, np.abs(curvature)))[inner]
    bright, dark = np.quantile(line, [0.02, 0.98])
    return bool(-bright > 1.1 * dark)
