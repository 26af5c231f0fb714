"""Strokes simulated from an expert's mask."""

import numpy as np
from scipy import ndimage
from skimage.morphology import skeletonize

from retinal_vessels.arrays import Bytes, Mask


def minute_of_strokes(truth: Mask) -> Bytes:
    """Simulate a minute of painting: some centrelines, and some bands of background."""
    height, width = truth.shape
    labels, middle = np.zeros(truth.shape, np.uint8), slice(width // 3, 2 * width // 3)
    labels[height // 4 : -height // 4 : height // 20, middle] = 2
    labels[truth] = 0
    band = slice(height // 4, height // 4 + height // 10)
    labels[band][skeletonize(truth[band])] = 1
    return labels


def corrective_strokes(mask: Mask, truth: Mask, fov: Mask, count: int = 20) -> Bytes:
    """Simulate strokes along the centrelines of the largest errors."""
    missed, first = ndimage.label(truth & ~mask & fov, np.ones((3, 3)))
    false, _ = ndimage.label(mask & ~truth & fov, np.ones((3, 3)))
    errors = np.where(false, false + first, missed)
    strokes = np.zeros(mask.shape, np.uint8)
    for error in np.argsort(-np.bincount(errors.ravel())[1:])[:count] + 1:
        strokes[skeletonize(errors == error)] = 1 if error <= first else 2
    return strokes
