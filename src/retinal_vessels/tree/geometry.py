"""Arithmetic on many y, x vectors at once, and reading an image at such points.

On long (n, 2) arrays, `take` and `compress` are several times as fast as indexing with brackets.
"""

import numpy as np

from retinal_vessels.arrays import AnyArray, Bytes, Floats


def norm(vectors: AnyArray) -> AnyArray:
    return np.sqrt(dot(vectors, vectors))


def dot(a: AnyArray, b: AnyArray) -> AnyArray:
    return a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1]


def times(matrices: AnyArray, vectors: AnyArray) -> AnyArray:
    """Multiply each matrix by its vector, at any size."""
    return (matrices @ vectors[..., None])[..., 0]


def across(vectors: AnyArray) -> AnyArray:
    """Return the vectors turned by a right angle."""
    return np.stack([-vectors[..., 1], vectors[..., 0]], axis=-1)


def unit(vectors: AnyArray) -> AnyArray:
    return vectors / np.maximum(norm(vectors), 1e-12)[..., None]


def ratio(part: AnyArray, whole: AnyArray) -> AnyArray:
    """Divide, giving NaN where `whole` is 0."""
    return part / np.where(whole == 0, np.nan, whole)


def pixel_values(image: AnyArray, points: AnyArray) -> AnyArray:
    """Return the pixel nearest to each y, x point."""
    y, x = (np.rint(points[..., i]).clip(0, image.shape[i] - 1).astype(int) for i in (0, 1))
    return image.take(y * image.shape[1] + x)


def interpolated(image: Bytes, y: Floats, x: Floats) -> Floats:
    """Interpolate bilinearly. SciPy's function samples more slowly (benchmarks/skeletons.py)."""
    height, width = image.shape
    y, x = y.clip(0, max(height - 1.01, 0)), x.clip(0, max(width - 1.01, 0))
    row, column = np.floor(y), np.floor(x)
    corner, flat = row.astype(np.intp) * width + column.astype(np.intp), image.ravel()
    right_step, down_step = int(width > 1), width * (height > 1)
    top_left, top_right, bottom_left, bottom_right = (
        flat[step:].take(corner).astype(np.float32)
        for step in (0, right_step, down_step, down_step + right_step)
    )
    down, right = y - row, x - column
    top = top_left + right * (top_right - top_left)
    bottom = bottom_left + right * (bottom_right - bottom_left)
    return top + down * (bottom - top)
