"""Checking what a person gives as a correction, for a photograph of a known shape."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from retinal_vessels.arrays import Bytes, Mask
from retinal_vessels.errors import InputError, require_size
from retinal_vessels.findings.discs import disc_of_mask, disc_of_outline
from retinal_vessels.findings.outlines import FEWEST_CORNERS, Outline
from retinal_vessels.io.files import FILES
from retinal_vessels.io.labels import BACKGROUND, load_kinds, load_mask, load_vessels
from retinal_vessels.vessels.segmentation import Segmentation

Shape = tuple[int, int]


def as_vessels(given: Any, shape: Shape) -> Mask:
    mask = load_vessels(given.mask if isinstance(given, Segmentation) else given, "The mask")
    require_size("the mask", mask, shape)
    return mask.copy()


def as_fov(given: Any, shape: Shape) -> Mask:
    fov = load_mask(given, "The FOV")
    require_size("the FOV mask", fov, shape)
    if not fov.any():
        raise InputError("The FOV mask is empty. Mark the part of the frame that shows retina.")
    return fov.copy()


def as_kinds(given: Any, shape: Shape) -> Bytes:
    kinds = load_kinds(given, "The artery and vein labels")
    require_size("the artery and vein labels", kinds, shape)
    return kinds.copy()


def as_strokes(given: Any, shape: Shape) -> Bytes:
    strokes = np.asarray(given)
    require_size("the strokes", strokes, shape)
    if strokes.max() > BACKGROUND:
        raise InputError("Strokes must be 1 (vessel) or 2 (background). Erase the other values.")
    return strokes.astype(np.uint8, copy=False)


def as_disc(given: Any, shape: Shape) -> list[Any]:
    """Take (y, x, radius), a mask or a drawn shape. An empty one says that no disc is shown."""
    if isinstance(given, tuple) and len(given) == 2 and str(given[0]) in FEWEST_CORNERS:
        given = disc_of_outline(as_outlines([given])[0])
    elif isinstance(given, FILES) or (not _is_outlined(given) and np.ndim(given) >= 2):
        mask = load_mask(given, "The disc")
        require_size("the disc's mask", mask, shape)
        given = disc_of_mask(mask)
    outline = []
    if _is_outlined(given):
        given, outline = given[:3], [as_outlines([("polygon", given[3])])[0][1]]
    if not (circle := _numbers(given, 3, "the optic disc as (y, x, radius)")):
        return []
    y, x, radius = circle
    if not 1 <= radius <= max(shape) / 2:
        raise InputError(
            f"A disc with a radius of {radius:g} pixels cannot be in a photograph of "
            f"{shape[1]}x{shape[0]}. Give the radius in pixels."
        )
    _require_inside("disc", y, x, shape, margin=radius / 2)
    return [*circle, *outline]


def _is_outlined(given: Any) -> bool:
    """Say whether a disc is as it is stored: three numbers, and then its outline."""
    return isinstance(given, list) and [np.ndim(part) for part in given[:5]] == [0, 0, 0, 2]


def as_point(given: Any, shape: Shape) -> list[float]:
    """Take (y, x), or nothing to say that the photograph shows no fovea."""
    if point := _numbers(given, 2, "a point as (y, x)"):
        _require_inside("point", point[0], point[1], shape, margin=0.5)
    return point


def as_points(given: Iterable[Any], shape: Shape) -> list[list[float]]:
    return [as_point(point, shape) for point in given]


def as_outlines(given: Iterable[tuple[str, Any]], shape: Shape | None = None) -> list[Outline]:
    outlines = [(str(kind), [[float(y), float(x)] for y, x in corners]) for kind, corners in given]
    if any(len(corners) < FEWEST_CORNERS[kind] for kind, corners in outlines):
        raise ValueError("not a shape")
    return outlines


def _numbers(given: Any, count: int, what: str) -> list[float]:
    try:
        numbers = [float(number) for number in given]
    except (TypeError, ValueError):
        numbers = [math.nan]
    if len(numbers) not in (0, count) or not all(map(math.isfinite, numbers)):
        raise InputError(f"Give {what} in pixels, not {given!r}.")
    return numbers


def _require_inside(what: str, y: float, x: float, shape: Shape, margin: float) -> None:
    if not (-margin <= y <= shape[0] + margin and -margin <= x <= shape[1] + margin):
        raise InputError(
            f"The {what} at x={x:g}, y={y:g} lies outside the photograph, which is "
            f"{shape[1]}x{shape[0]}. Check that x and y are not swapped, and are in its pixels."
        )
