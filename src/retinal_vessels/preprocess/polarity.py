"""Telling whether a photograph is grey, and whether its vessels are bright as in an angiogram."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import Bytes, Mask
from retinal_vessels.preprocess.working import to_working

_DIAMETER = 320
_RIM = 6
_SAMPLES_ACROSS = 100
_JPEG_TINT = 6  # grey levels by which the channels of a grey picture may differ
_MOST_COLOURED = 0.03  # of a grey picture, which may have coloured marks on it


class Lines(NamedTuple):
    """How strong the strongest dark lines and bright lines are, as curvature in grey levels."""

    dark: float
    bright: float


def is_grey(pixels: Bytes, fov: Mask) -> bool:
    step = max(1, max(fov.shape) // _SAMPLES_ACROSS)
    sample = np.atleast_3d(pixels)[::step, ::step][fov[::step, ::step]]
    coloured = np.count_nonzero(np.ptp(sample, axis=1) > _JPEG_TINT)
    return bool(coloured <= _MOST_COLOURED * len(sample))


def line_strengths(pixels: Bytes, fov: Mask, diameter: float) -> Lines:
    """Measure a thumbnail of the green channel."""
    step = max(1, int(diameter / (3 * _DIAMETER)))
    scale = min(_DIAMETER * step / diameter, 4)
    small = to_working(pixels[::step, ::step], fov[::step, ::step], scale, invert=False)
    inner = ndimage.minimum_filter(small.fov, 2 * _RIM + 1, mode="constant")
    inner = inner if inner.any() else small.fov
    green = ndimage.gaussian_filter(small.pixels[..., 1].astype(np.float32), 1)
    dy, dx = np.gradient(green)
    (yy, xy), xx = np.gradient(dy), np.gradient(dx, axis=1)
    # Averaging the Hessian's anisotropic part keeps lines, and cancels spots and noise.
    across = np.hypot(ndimage.gaussian_filter(xx - yy, 1), ndimage.gaussian_filter(2 * xy, 1))
    curvature = xx + yy
    line = (np.sign(curvature) * np.minimum(across, np.abs(curvature)))[inner]
    bright, dark = np.quantile(line, [0.02, 0.98])
    return Lines(float(dark), float(-bright))
