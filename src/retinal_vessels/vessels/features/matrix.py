"""Feature matrices: one row for each pixel of the working FOV, in reading order."""

from collections.abc import Sequence

import numpy as np

from retinal_vessels.arrays import Floats, Mask


def gather(planes: Sequence[Floats], fov: Mask) -> Floats:
    """Return (FOV pixels, planes). Columns are contiguous, which suits per-feature arithmetic."""
    matrix = np.empty((len(planes), np.count_nonzero(fov)), np.float32)
    for column, plane in zip(matrix, planes, strict=True):
        column[:] = plane[fov]
    return matrix.T


def standardise(matrix: Floats) -> Floats:
    """Give each column zero mean and unit variance, in place."""
    matrix -= matrix.mean(axis=0)
    matrix /= matrix.std(axis=0) + 1e-6
    return matrix


def in_typical_units(responses: Floats, fov: Mask) -> Floats:
    """Divide each (h, w) plane, in place, by twice its median size: mostly that of the noise."""
    sample = (
        responses[..., ::4, ::4][..., fov[::4, ::4]] if fov[::4, ::4].any() else responses[..., fov]
    )
    responses /= 2 * np.median(np.abs(sample), axis=-1)[..., None, None] + np.float32(1e-4)
    return responses


def standard_scores(plane: Floats, fov: Mask) -> Floats:
    """Return (h, w) in standard deviations above the FOV's median, and zero outside the FOV."""
    inside = plane[fov]
    return (plane - np.median(inside)) / (inside.std() + 1e-6) * fov
