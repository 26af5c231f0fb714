"""Reading complete masks, painted strokes, and labels of arteries and veins."""

import numpy as np
from numpy.typing import ArrayLike

from retinal_vessels.arrays import AnyArray, Bytes, Mask, bounding_box
from retinal_vessels.errors import InputError
from retinal_vessels.io.files import FILES, Source, source_name
from retinal_vessels.io.photographs import decoded, to_array
from retinal_vessels.io.trees import ARTERY, BOTH, VEIN, find_trees, is_thin, kinds_from_colours

UNPAINTED, VESSEL, BACKGROUND = 0, 1, 2
_FEWEST_VESSELS = 0.03  # of the box around them, in any complete labelling of a retina
_STRIP_PIXELS = 500_000
_STROKE_CODES = "0 (unpainted), 1 (vessel) and 2 (background)"


def read_mask(source: Source) -> Mask:
    """Read a complete mask, light on dark, as bool (H, W)."""
    return as_mask(read_values(source), source_name(source))


def load_mask(mask: ArrayLike | Source, name: str) -> Mask:
    """Return a mask, given as a file or as an array that messages call `name`, as bool (H, W)."""
    return read_mask(mask) if isinstance(mask, FILES) else as_mask(np.asarray(mask), name)


def read_vessels(source: Source) -> Mask:
    """Read a mask of vessels, and refuse one that is dark on light."""
    return _light_on_dark(read_mask(source), source_name(source))


def load_vessels(mask: ArrayLike | Source, name: str) -> Mask:
    """Like `load_mask`, for vessels."""
    return read_vessels(mask) if isinstance(mask, FILES) else load_mask(mask, name)


def read_labels(source: Source) -> Mask | Bytes:
    """Read a complete mask as bool (H, W), or strokes as uint8 if the file holds a 2 or nothing."""
    name, values = source_name(source), read_values(source)
    if values.max() in (UNPAINTED, BACKGROUND):
        strokes = _one_channel(values, name).astype(np.uint8)
        if _marks_two_trees(strokes):
            raise InputError(
                f"{name} looks like arteries and veins, not like strokes with {_STROKE_CODES}. "
                "Save arteries in red and veins in blue, or all of its vessels as 255."
            )
        return strokes
    mask = _light_on_dark(as_mask(values, name), name)
    if not mask.any() or mask[bounding_box(mask)].mean() < _FEWEST_VESSELS:
        raise InputError(
            f"{name} marks too little to be a complete mask. If it holds strokes, paint some "
            f"background too, and save it with the values {_STROKE_CODES}."
        )
    return mask


def read_kinds(source: Source, *, artery: str | int | None = None) -> Bytes:
    """Read labels of arteries and veins as uint8 (H, W): 0 none, 1 artery, 2 vein and 3 both.

    The file holds those numbers, or is red for artery and blue for vein, on black or white. Other
    colours, which mark crossings and unsure vessels, become 3. A complete labelling may also be
    magenta and cyan, or have any two grey levels or colours if `artery` names one, such as 128.
    """
    with decoded(source) as image:
        if not isinstance(image, np.ndarray) and image.mode == "P":
            indices, colours = to_array(image), to_array(image.convert("RGBA"))
            has_veins = (kinds_from_colours(colours) == VEIN).any()
            if indices.max() <= BOTH and not has_veins and _is_for_show(indices, colours):
                return _as_kinds(indices, source_name(source), artery)
            return _as_kinds(colours, source_name(source), artery)
    return _as_kinds(read_values(source), source_name(source), artery)


def read_own_kinds(mask: Source, artery: str | None = None) -> tuple[Bytes | None, str]:
    """Return the arteries and veins of a mask that marks them apart, or what is left to ask."""
    if not (trees := find_trees(read_values(mask))):
        return None, ""
    kinds = trees.kinds(artery)
    return kinds, f"It {trees.question}" if kinds is None else ""


def load_kinds(kinds: ArrayLike | Source, name: str) -> Bytes:
    """Like `read_kinds`, for a file or for an array that messages call `name`."""
    return read_kinds(kinds) if isinstance(kinds, FILES) else _as_kinds(np.asarray(kinds), name)


def read_values(source: Source) -> AnyArray:
    """Read a label image as (H, W) or (H, W, channels), keeping its transparency."""
    with decoded(source) as image:
        if isinstance(image, np.ndarray):
            return image
        if image.mode == "P":
            indices, colours = to_array(image), to_array(image.convert("RGBA"))
            if indices.max() not in (BACKGROUND, BOTH) or not _is_for_show(indices, colours):
                return colours
            trees = find_trees(colours)
            if trees and trees.kinds() is not None:
                return colours
            return indices if indices.max() == BACKGROUND or find_trees(indices) else colours
        if image.mode in ("LA", "CMYK"):
            return to_array(image.convert("RGBA"))
        return to_array(image.convert("L") if image.mode == "1" else image)


def as_mask(array: AnyArray, name: str = "The mask") -> Mask:
    """Convert a two-level image, or one of arteries and veins, to bool (H, W).

    It is cut halfway, which undoes JPEG's ringing.
    """
    array = np.asarray(array)
    if trees := find_trees(array):
        return trees.vessels
    values = _one_channel(array, name)
    if values.dtype == bool:
        return values
    low, high = float(values.min()), float(values.max())
    if high == BACKGROUND:
        raise InputError(
            f"{name} has the values of painted strokes, but a complete mask is needed. "
            "Save all of its vessels as 255."
        )
    if low == high:
        return values > 0
    # In the image's own type, which NumPy compares many times faster than a float.
    faint, half, strong = (values.dtype.type(low + (high - low) * k) for k in (0.25, 0.5, 0.75))
    mask = values > half
    strips = np.array_split(values, 1 + values.size // _STRIP_PIXELS)  # that stay in the cache
    between = np.concatenate([s[(s > faint) & (s <= strong)] for s in strips])
    third_level = len(between) > 20 and between.min() == between.max()
    if third_level or not len(between) < np.count_nonzero(mask) / 2:
        raise InputError(
            f"{name} has more than two levels, so it is not a mask. Save a mask with 0 and 255, "
            f"and strokes with {_STROKE_CODES}."
        )
    return mask


def _is_for_show(indices: Bytes, colours: Bytes) -> bool:
    """Say whether a palette only colours the values, which are then its indices.

    A program that makes a file smaller puts the values themselves in a palette of greys, or keeps
    the colours, and orders either as it likes. Its indices mean nothing.
    """
    red, green, blue = np.moveaxis(colours[..., :3], 2, 0)
    is_grey = np.array_equal(red, green) and np.array_equal(red, blue)
    if is_grey and red.min() != red.max():
        return False
    return not colours[indices == 0].any(axis=0)[:3].any() or bool((indices == 0).mean() > 0.5)


def _as_kinds(array: AnyArray, name: str, artery: str | int | None = None) -> Bytes:
    is_coded = array.ndim == 2 and array.size and array.max() <= BOTH and artery is None
    if not is_coded and (trees := find_trees(array)):
        if (settled := trees.kinds(artery)) is None:
            raise InputError(f"{name} {trees.question}")
        return settled
    if array.ndim == 3 and array.shape[2] in (3, 4) and array.size:
        if (array[..., :3] != array[..., :1]).any():
            kinds = kinds_from_colours(array)
            if np.count_nonzero(kinds) < kinds.size / 2 and np.isin(kinds, (ARTERY, VEIN)).any():
                return kinds
        else:
            array = array[..., 0]
    if array.ndim == 2 and array.size and array.dtype.kind in "iuf":
        in_range = array.min() >= 0 and array.max() <= BOTH
        if in_range and np.array_equal(kinds := array.astype(np.uint8, copy=False), array):
            return kinds
    raise InputError(
        f"{name} must mark arteries in red and veins in blue, or hold the integers "
        "0 (none), 1 (artery), 2 (vein) and 3 (both)."
    )


def _light_on_dark(mask: Mask, name: str) -> Mask:
    if 0.7 < np.count_nonzero(mask) / mask.size < 1:
        raise InputError(f"Most of {name} is marked. Save it with light vessels on a dark ground.")
    return mask


def _marks_two_trees(labels: Bytes) -> bool:
    """Say whether both labels are thin, and each covers as much as half of a retina's vessels."""
    first, second = labels == VESSEL, labels == BACKGROUND
    shares = first.mean(), second.mean()
    return bool(max(0.02, max(shares) / 2) < min(shares)) and is_thin(second)


def _one_channel(array: AnyArray, name: str) -> AnyArray:
    if array.ndim == 2 and array.size:
        return array
    if array.ndim != 3 or array.shape[2] not in (3, 4):
        raise InputError(f"{name} has the shape {array.shape}, but must be one 2-D image.")
    values = np.maximum(np.maximum(array[..., 0], array[..., 1]), array[..., 2])
    if array.shape[2] == 4 and (alpha := array[..., 3]).min() < alpha.max():
        opaque = values[alpha > alpha.max() / 2]
        values = alpha if opaque.max() == 0 else np.where(alpha > alpha.max() / 2, values, 0)
    lit = values > values.max() / 2
    if lit.any() and max(array[..., channel][lit].std() for channel in range(3)) > values.max() / 4:
        raise InputError(
            f"{name} has several colours, and it is unclear which are vessel. Save a mask in one "
            f"colour or with red arteries and blue veins, and strokes with {_STROKE_CODES}."
        )
    return values
