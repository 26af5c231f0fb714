"""Bringing any array to the engine's one form: uint8, (H, W, 3) or (H, W)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from retinal_vessels.arrays import AnyArray, Bytes
from retinal_vessels.errors import InputError
from retinal_vessels.io.limits import require_one_image

MIN_SIDE = 16
_THUMBNAIL = 300
_SAME = 0.003  # of the brightness: less than the noise between two frames
_TINT = 1.1  # the least ratio of the brightest colour to the dimmest
_ALIKE = 0.2  # the correlation of two planes' details, which is about 0 for different eyes


def stack_depth(array: Any) -> int:
    """Return how many photographs lie along the first axis, or 0 if the array is not a stack."""
    shape: tuple[int, ...] = getattr(array, "shape", ())
    sides = [side for side in shape[1:] if side != 1]
    if len(sides) < 2 or shape[0] < 2:
        return 0
    if len(sides) == 2 and min(sides) >= MIN_SIDE:
        return 0 if shape[0] <= 4 and _are_channels(array) else shape[0]
    return shape[0] if len(sides) == 3 else 0


def _are_channels(array: Any) -> bool:
    """Tell the colours of one photograph, channels first, from two to four grey photographs.

    Colours show the same details in other brightnesses. Frames of one eye are about as bright as
    each other, and different eyes share no details.
    """
    step = max(1, max(array.shape) // _THUMBNAIL)
    sparse = (slice(None), *[slice(None, None, step)] * (len(array.shape) - 1))
    planes = np.nan_to_num(np.squeeze(np.asarray(array[sparse], np.float32)))[:3]
    if planes.ndim != 3 or np.abs(planes - planes[0]).mean() <= _SAME * np.abs(planes).mean():
        return True  # grey, saved as colour
    if len(planes) == 2:  # grey with its transparency, or two photographs
        return len(np.unique(planes[1])) <= 2
    height, width = planes.shape[1:]
    middle = planes[:, height // 5 : -height // 5, width // 5 : -width // 5]
    brightness = np.abs(middle.mean(axis=(1, 2)))
    if brightness.max() <= _TINT * brightness.min():
        return False
    # Signs, since one strong edge that both have, such as a rim, must not decide.
    details = np.sign(ndimage.gaussian_laplace(middle, 1.5, axes=(1, 2))).reshape(3, -1)
    is_blank = np.ptp(middle, axis=(1, 2)) == 0
    return bool(is_blank.any() or (details * np.roll(details, 1, 0)).mean(axis=1).max() > _ALIKE)


def as_pixels(array: ArrayLike) -> Bytes:
    """Return one photograph as uint8, from any numeric type and range, channels first or last."""
    shape = [side for side in np.shape(array) if side != 1]
    if len(shape) == 3 and min(shape[0], shape[2]) <= 4:
        channel_axis = 2 if shape[2] <= 4 else 0
        del shape[channel_axis]
    if len(shape) != 2 or min(shape) < MIN_SIDE:
        raise InputError(
            f"An array of shape {np.shape(array)} is not one photograph. Give (H, W) or "
            f"(H, W, 3), at least {MIN_SIDE} pixels a side."
        )
    require_one_image("The photograph", shape[0], shape[1], stack_depth(array))
    pixels = np.squeeze(np.asarray(array))
    if pixels.dtype.kind not in "buif":
        raise InputError(f"A photograph must hold numbers, not {pixels.dtype}.")
    if pixels.ndim == 3:
        pixels = np.moveaxis(pixels, channel_axis, 2)
        pixels = pixels[..., 0] if pixels.shape[2] == 2 else pixels[..., :3]
    return np.ascontiguousarray(_to_bytes(pixels))


def _to_bytes(pixels: AnyArray) -> Bytes:
    """Infer the bit depth from the values, so that a lossless re-save gives the same bytes."""
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind in "bf":
        pixels = np.nan_to_num(pixels.astype(np.float32), copy=False, posinf=0, neginf=0)
    low, high = float(pixels.min()), float(pixels.max())
    usual = float(np.quantile(pixels[::7, ::7], 0.98))
    if 255 < usual < high / 12:  # white text or hot pixels, on 12 bits in 16
        high = 2.0 ** max(12, int(usual).bit_length()) - 1
        pixels = pixels.clip(max=int(high))
    if low >= 0 and 16 <= high < 2**16:
        bits = next(bits for bits in (8, 10, 12, 14, 16) if round(high) < 2**bits or bits == 16)
        whole = pixels if pixels.dtype.kind != "f" else np.rint(pixels).clip(max=2**16 - 1)
        return (whole.astype(np.uint16, copy=False) >> (bits - 8)).astype(np.uint8)
    if low >= 0 and 1 / 16 <= high <= 1:
        high = 1
    low = min(low, 0)
    return np.rint((pixels - np.float32(low)) * (255 / (high - low or 1))).astype(np.uint8)
