"""Resizing with antialiasing.

Pillow resizes small pictures. Large ones get the same filters as two products with banded
matrices, one for the rows and one for the columns, which BLAS does in about half the time.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar, cast

import numpy as np
from PIL import Image

from retinal_vessels.arrays import AnyArray, Bytes, Floats, Mask
from retinal_vessels.threads import parallel_map

Pixels = TypeVar("Pixels", bound=AnyArray)

_LARGE = 2_500_000  # pixels, before or after
# The result's rows and columns for each product. Enlarging has fewer zeros to avoid.
_SHRINKING, _ENLARGING = (8, 12), (16, 64)
_STRIP = 12  # bands of rows for each task, which then stay in the processor's cache


class _Band(NamedTuple):
    """The lines `target` of the result are `weights` times the lines `source`."""

    target: slice
    source: slice
    weights: Floats


def resize(pixels: Pixels, shape: Sequence[int], *, cubic: bool = False) -> Pixels:
    """Resize uint8 (H, W) or (H, W, 3), or float32 (H, W). Linear filtering never overshoots."""
    height, width = shape[:2]
    if pixels.shape[:2] == (height, width):
        return pixels
    if max(pixels.shape[0] * pixels.shape[1], height * width) < _LARGE:
        kernel = Image.Resampling.BICUBIC if cubic else Image.Resampling.BILINEAR
        return cast(Pixels, np.array(Image.fromarray(pixels).resize((width, height), kernel)))
    result = np.empty((height, width, *pixels.shape[2:]), pixels.dtype)
    resize_into(pixels, result, cubic=cubic)
    return cast(Pixels, result)


def resize_into(
    pixels: AnyArray, result: AnyArray, *, cubic: bool = False, threshold: float = 0
) -> None:
    """Fill `result`, which may be a box of a larger array, with a resized picture.

    A `result` of bools says where the picture reaches the `threshold`.
    """
    shrinks, channels = len(result) < len(pixels), pixels[0, 0].size
    band_rows, band_columns = _SHRINKING if shrinks else _ENLARGING
    rows = _bands(len(pixels), len(result), cubic, band_rows)
    columns = _bands(pixels.shape[1], result.shape[1], cubic, band_columns, channels)
    lines = pixels.reshape(len(pixels), -1)

    def fill_strip(first: int) -> None:
        bands = rows[first : first + _STRIP]
        if shrinks:  # the columns cost more, so they get the fewer rows
            values = _resize_columns(_resize_rows(lines, bands), columns)
        else:
            needed = lines[bands[0].source.start : bands[-1].source.stop].astype(np.float32)
            values = _resize_rows(_resize_columns(needed, columns), bands, bands[0].source.start)
        strip = result[bands[0].target.start : bands[-1].target.stop]
        _store(values.reshape(strip.shape), strip, threshold)

    parallel_map(fill_strip, range(0, len(rows), _STRIP))


def _resize_rows(lines: AnyArray, bands: list[_Band], first_line: int = 0) -> Floats:
    top = bands[0].target.start
    values = np.empty((bands[-1].target.stop - top, lines.shape[1]), np.float32)
    for target, source, weights in bands:
        read = lines[source.start - first_line : source.stop - first_line]
        written = values[target.start - top : target.stop - top]
        np.matmul(weights, read.astype(np.float32, copy=False), out=written)
    return values


def _resize_columns(lines: Floats, bands: list[_Band]) -> Floats:
    values = np.empty((len(lines), bands[-1].target.stop), np.float32)
    for target, source, weights in bands:
        np.matmul(lines[:, source], weights.T, out=values[:, target])
    return values


def _store(values: Floats, strip: AnyArray, threshold: float) -> None:
    if strip.dtype == bool:
        np.greater_equal(values, threshold, out=strip)
    elif strip.dtype == np.uint8:
        values += 0.5
        strip[:] = values.clip(0, 255, out=values)
    else:
        strip[:] = values


def _bands(before: int, after: int, cubic: bool, size: int, channels: int = 1) -> list[_Band]:
    """Cut the matrix that takes `before` lines to `after` into blocks, leaving out its zeros."""
    step = before / after
    spread = max(step, 1)
    reach = spread * (2 if cubic else 1)
    span = min(math.ceil((size - 1) * step + 2 * reach), before)
    starts = np.arange(0, after, size)
    centres = ((starts[:, None] + np.arange(size)).clip(max=after - 1) + 0.5) * step
    firsts = (centres[:, 0] - reach + 0.5).astype(int).clip(0, before - span)
    offsets = (centres - firsts[:, None] - 0.5).astype(np.float32)
    distances = np.abs(np.arange(span, dtype=np.float32)[:, None] - offsets[:, None]) / spread
    weights = _kernel(distances, cubic)
    weights /= weights.sum(axis=1, keepdims=True)
    # The channels of a row alternate, and each takes only from its like.
    blocks = np.zeros((len(starts), span * channels, size * channels), np.float32)
    for channel in range(channels):
        blocks[:, channel::channels, channel::channels] = weights
    bands = []
    for start, first, block in zip(starts.tolist(), firsts.tolist(), blocks, strict=True):
        target = slice(start * channels, min(start + size, after) * channels)
        source = slice(first * channels, (first + span) * channels)
        bands.append(_Band(target, source, block.T[: target.stop - target.start]))
    return bands


def _kernel(distance: AnyArray, cubic: bool) -> AnyArray:
    """Return the triangle, or Keys's cubic with a = -0.5."""
    if not cubic:
        return np.maximum(1 - distance, 0)
    near = (1.5 * distance - 2.5) * distance**2 + 1
    far = -0.5 * (distance - 1) * np.maximum(2 - distance, 0) ** 2
    return np.where(distance < 1, near, far)


def sampled(pixels: Bytes, rows: int, columns: int) -> Image.Image:
    """Return one pixel in so many rows and columns. That is quicker a channel at a time."""
    if pixels.ndim == 2:
        return Image.fromarray(pixels[::rows, ::columns])
    planes = np.ascontiguousarray(np.moveaxis(pixels, 2, 0)[:, ::rows, ::columns])
    return Image.merge("RGB", [Image.fromarray(plane) for plane in planes])


def coverage(mask: Mask, shape: tuple[int, ...]) -> Bytes:
    """Return how much of each pixel of a resized mask is true, from 0 to 255."""
    return resize(mask * np.uint8(255), shape)


def nearest(pixels: Pixels, shape: Sequence[int]) -> Pixels:
    """Resize by reading each new pixel's middle, which suits a mask with a smooth outline."""
    rows, columns = (
        ((np.arange(after) + 0.5) * (before / after)).astype(int)
        for before, after in zip(pixels.shape[:2], shape, strict=True)
    )
    return cast(Pixels, pixels[rows].take(columns, axis=1))
