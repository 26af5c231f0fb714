"""Resizing with antialiasing."""

from collections.abc import Sequence
from typing import TypeVar, cast

import numpy as np
from PIL import Image

from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.threads import parallel_map

Pixels = TypeVar("Pixels", bound=AnyArray)

_STRIP_ROWS = 256


def resize(pixels: Pixels, shape: Sequence[int], *, cubic: bool = False) -> Pixels:
    """Resize uint8 (H, W) or (H, W, 3), or float32 (H, W). Linear filtering never overshoots."""
    height, width = shape[:2]
    if pixels.shape[:2] == (height, width):
        return pixels
    kernel = Image.Resampling.BICUBIC if cubic else Image.Resampling.BILINEAR
    step = pixels.shape[0] / height
    reach = int(2 * max(step, 1)) + 2
    result = np.empty((height, width, *pixels.shape[2:]), pixels.dtype)

    def resize_strip(top: int) -> None:
        bottom = min(top + _STRIP_ROWS, height)
        first = max(int(top * step) - reach, 0)
        source = Image.fromarray(pixels[first : int(bottom * step) + reach])
        box = (0, top * step - first, source.width, min(bottom * step - first, source.height))
        result[top:bottom] = np.asarray(source.resize((width, bottom - top), kernel, box))

    parallel_map(resize_strip, range(0, height, _STRIP_ROWS))
    return cast(Pixels, result)


def sampled(pixels: Bytes, rows: int, columns: int) -> Image.Image:
    """Return one pixel in so many rows and columns. That is quicker a channel at a time."""
    if pixels.ndim == 2:
        return Image.fromarray(pixels[::rows, ::columns])
    planes = np.ascontiguousarray(np.moveaxis(pixels, 2, 0)[:, ::rows, ::columns])
    return Image.merge("RGB", [Image.fromarray(plane) for plane in planes])


def coverage(mask: Mask, shape: tuple[int, ...]) -> Bytes:
    """Return how much of each pixel of a resized mask is true, from 0 to 255."""
    return resize(mask * np.uint8(255), shape)
