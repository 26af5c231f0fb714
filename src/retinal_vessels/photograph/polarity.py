"""Telling whether a photograph is grey, and whether its vessels are bright as in an angiogram."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import Bytes, Mask
from retinal_vessels.photograph.working import to_working

_DIAMETER = 320
_RIM = 6
_SAMPLES_ACROSS = 100
_JPEG_TINT = 6  # grey levels by which the channels of a grey picture may differ
_MOST_COLOURED = 0.03  # of a grey picture, which may have coloured marks on it
_OFF_LINE = 0.15  # how far colours may vary across that line, against along it


class LineStrengths(NamedTuple):
    """How strong the strongest dark lines and bright lines are, as curvature in grey levels."""

    dark: float
    bright: float


def is_grey(pixels: Bytes, fov: Mask) -> bool:
    sample = _sample(pixels, fov)
    coloured = np.count_nonzero(np.ptp(sample, axis=1) > _JPEG_TINT)
    return bool(coloured <= _MOST_COLOURED * len(sample))


def has_one_hue(pixels: Bytes, fov: Mask) -> bool:
    """Say whether a colour picture's colours lie along one line, as a tinted grey one's do."""
    _, second, first = np.linalg.eigvalsh(np.cov(_sample(pixels, fov).T, ddof=0))
    return bool(second < _OFF_LINE**2 * first)


def _sample(pixels: Bytes, fov: Mask) -> Bytes:
    step = max(1, max(fov.shape) // _SAMPLES_ACROSS)
    return np.atleast_3d(pixels)[::step, ::step][fov[::step, ::step]]


def line_strengths(pixels: Bytes, fov: Mask, diameter: float) -> LineStrengths:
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
    return LineStrengths(float(dark), float(-bright))
