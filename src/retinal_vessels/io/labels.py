"""Reading complete masks and painted strokes."""

import numpy as np
from numpy.typing import ArrayLike

from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.errors import InputError
from retinal_vessels.io.files import FILES, Source, source_name
from retinal_vessels.io.photographs import read_image

UNPAINTED, VESSEL, BACKGROUND = 0, 1, 2


def read_mask(source: Source) -> Mask:
    """Read a complete mask, light on dark, as bool (H, W)."""
    return as_mask(read_image(source), source_name(source))


def load_mask(mask: ArrayLike | Source, name: str) -> Mask:
    """Return a mask, given as a file or as an array that messages call `name`, as bool (H, W)."""
    return read_mask(mask) if isinstance(mask, FILES) else as_mask(np.asarray(mask), name)


def read_labels(source: Source) -> Mask | Bytes:
    """Read painted strokes as uint8 (H, W) if the file holds a 2, and otherwise a complete mask."""
    values = _one_channel(read_image(source))
    if values.max() == BACKGROUND:
        return values.astype(np.uint8)
    return as_mask(values, source_name(source))


def as_mask(array: AnyArray, name: str = "The mask") -> Mask:
    """Convert a two-level image to bool (H, W). It is cut halfway, which undoes JPEG's ringing."""
    values = _one_channel(np.asarray(array))
    if values.dtype == bool:
        return values
    low, high = float(values.min()), float(values.max())
    if high == BACKGROUND:
        raise InputError(
            f"{name} holds painted strokes (1 vessel, 2 background), but a complete mask is needed."
        )
    if low == high:
        return values > 0
    margin = (high - low) / 4
    mask = values > (low + high) / 2
    between = np.count_nonzero(values > low + margin) - np.count_nonzero(values > high - margin)
    if between > np.count_nonzero(mask) / 2:
        raise InputError(
            f"{name} has many levels, so it is not a mask. Save it with two, such as 0 and 255."
        )
    return mask


def _one_channel(array: AnyArray) -> AnyArray:
    if array.ndim == 3 and array.shape[2] in (3, 4):
        return np.maximum(np.maximum(array[..., 0], array[..., 1]), array[..., 2])
    return array
