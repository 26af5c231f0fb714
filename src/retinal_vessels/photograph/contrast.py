"""Evening out contrast across the retina."""

import math

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import Floats, Mask
from retinal_vessels.photograph.resample import resize

_BACKGROUND_CELL = 6
_BACKGROUND_CELLS = 7  # the median's window: over three times the widest vessel


def clahe(channel: Floats) -> Floats:
    """Equalise 8x8 tiles with a clip limit of 0.01, as MATLAB's ``adapthisteq`` does."""
    from skimage.exposure import equalize_adapthist, rescale_intensity

    return equalize_adapthist(rescale_intensity(channel, out_range=(0.0, 1.0))).astype(np.float32)


def blur(channel: Floats, sigma: float) -> Floats:
    """Smooth with a Gaussian, on a coarser grid when it is wide."""
    factor = max(1, int(sigma / 2))
    coarse = resize(channel, [math.ceil(side / factor) for side in channel.shape])
    return resize(ndimage.gaussian_filter(coarse, sigma / factor, truncate=3), channel.shape)


def flatten_background(channel: Floats) -> Floats:
    """Return how much darker each pixel is than the retina around it, as a share of that."""
    channel = np.ascontiguousarray(channel)
    coarse = resize(channel, [math.ceil(side / _BACKGROUND_CELL) for side in channel.shape])
    background = resize(ndimage.median_filter(coarse, _BACKGROUND_CELLS), channel.shape)
    return (background - channel) / (background + np.float32(0.02))


def darkness(channel: Floats, fov: Mask) -> Floats:
    """Return the flattened channel in units of its usual size, with dim regions partly lifted."""
    flat = flatten_background(channel)
    flat /= np.abs(flat[fov]).mean() + 1e-4
    weight = fov.astype(np.float32)
    local = blur(np.minimum(np.abs(flat), 3) * weight, 25) / (blur(weight, 25) + 1e-3)
    return flat / np.sqrt(local + 0.2)
