"""The parts of the retina that are summarised."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.errors import InputError, require_size
from retinal_vessels.io.labels import load_mask

FOV = "fov"
ZONES = {"zone_b": (2, 3), "zone_c": (2, 5)}  # in disc radii from the disc's centre
_LARGEST = 1e5


class Disc(NamedTuple):
    """The optic disc's centre and radius, in pixels."""

    y: float
    x: float
    radius: float


@dataclass(frozen=True, eq=False)
class Region:
    """The `visible` pixels of a region, and their share of all of it."""

    visible: Mask
    visible_share: float


def as_disc(disc: Disc | tuple[float, float, float]) -> Disc:
    """Check a disc given by the user."""
    try:
        y, x, radius = map(float, disc)
    except (TypeError, ValueError):
        raise InputError(f"Give the optic disc as (y, x, radius), not {disc!r}.") from None
    if not (abs(y) < _LARGEST and abs(x) < _LARGEST and 0 < radius < _LARGEST):
        raise InputError(
            f"The optic disc needs a centre and a radius above 0, in pixels: {disc!r}."
        )
    return Disc(y, x, radius)


def find_regions(fov: Mask, disc: Disc | None, drawn: Mapping[str, ArrayLike]) -> dict[str, Region]:
    """Return the FOV, the zones if there is a disc, and the drawn regions."""
    regions = {FOV: Region(fov, 1.0)}
    if disc is not None:
        for name, (inner, outer) in ZONES.items():
            ring = _circle(fov.shape, disc.y, disc.x, outer * disc.radius)
            ring &= ~_circle(fov.shape, disc.y, disc.x, inner * disc.radius)
            area = _circle_area(disc, outer) - _circle_area(disc, inner)
            regions[name] = _seen(ring, fov, area)
    for name, given in drawn.items():
        if name == FOV or name in ZONES:
            raise InputError(f"The name {name!r} belongs to a standard region. Choose another.")
        shape = load_mask(given, f"The region {name!r}")
        require_size(f"the region {name!r}", shape, fov.shape)
        regions[name] = _seen(shape, fov, int(np.count_nonzero(shape)))
    return regions


def enclosing_circle(mask: Mask) -> Mask:
    """Return the smallest circle around a non-empty mask, cut by the frame."""
    rows = np.flatnonzero(mask.any(axis=1))
    left, right = mask.argmax(axis=1), mask.shape[1] - 1 - mask[:, ::-1].argmax(axis=1)
    y, x = np.tile(rows, 2), np.concatenate([left[rows], right[rows]])
    start = np.array([y.min() + y.max(), x.min() + x.max()]) / 2

    def radius(centre: AnyArray) -> float:
        return float(np.sqrt(((y - centre[0]) ** 2 + (x - centre[1]) ** 2).max()))

    best = minimize(radius, start, method="Nelder-Mead", tol=0.02)
    return _circle(mask.shape, best.x[0], best.x[1], best.fun + 0.5)


def _seen(shape: Mask, fov: Mask, area: int) -> Region:
    visible = shape & fov
    return Region(visible, int(np.count_nonzero(visible)) / max(area, 1))


def _spans(rows: AnyArray, y: float, x: float, radius: float) -> tuple[AnyArray, AnyArray]:
    """Return the first column inside a circle, and the first beyond it, in each row."""
    half = np.sqrt(np.maximum(radius**2 - (rows - y) ** 2, 0))
    return np.ceil(x - half).astype(np.int32), np.ceil(x + half).astype(np.int32)


def _circle(shape: tuple[int, ...], y: float, x: float, radius: float) -> Mask:
    start, stop = _spans(np.arange(shape[0])[:, None], y, x, radius)
    columns = np.arange(shape[1], dtype=np.int32)
    return (columns >= start) & (columns < stop)


def _circle_area(disc: Disc, radii: float) -> int:
    """Count a circle's pixels, those beyond the frame too."""
    radius = radii * disc.radius
    rows = np.arange(np.floor(disc.y - radius), disc.y + radius + 1)
    start, stop = _spans(rows, disc.y, disc.x, radius)
    return int((stop - start).sum())
