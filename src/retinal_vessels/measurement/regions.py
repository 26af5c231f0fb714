"""The parts of the retina that are summarised."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from retinal_vessels.arrays import AnyArray, Box, Mask
from retinal_vessels.tree.disc import Disc
from retinal_vessels.tree.geometry import pixel_values

FOV = "fov"
ZONES = {"zone_b": (2, 3), "zone_c": (2, 5)}  # in disc radii from the disc's centre
LEAST_ZONE = 0.25  # the share of a zone that must be in view for it to be measured
_SLACK = 3  # pixels by which a centreline may overshoot the frame


@dataclass(frozen=True, eq=False)
class Region:
    """The `visible` pixels of a region in `box` of the frame, and their share of all of it."""

    box: Box
    visible: Mask
    visible_share: float

    @cached_property
    def area(self) -> int:
        return _area(self.visible)

    @property
    def corner(self) -> AnyArray:
        return np.array([side.start for side in self.box])

    @property
    def width(self) -> float:
        """The diameter of a circle of the same area."""
        return 2 * math.sqrt(self.area / math.pi)

    def contains(self, points: AnyArray) -> Mask:
        """Say which y, x points are visible. Those just beyond the frame count as on its edge."""
        if not self.area:
            return np.zeros(len(points), bool)
        places = np.subtract(points.T, self.corner[:, None], order="C")
        inside = pixel_values(self.visible, places.T)
        for place, size in zip(places, self.visible.shape, strict=True):
            inside &= (place > -_SLACK) & (place < size - 1 + _SLACK)
        return inside


def find_regions(fov: Mask, disc: Disc | None, drawn: Mapping[str, Mask]) -> dict[str, Region]:
    """Return the FOV, the zones if there is a disc, and the drawn regions."""
    frame = slice(0, fov.shape[0]), slice(0, fov.shape[1])
    regions = {FOV: Region(frame, fov, float(fov.any()))}
    if disc is not None:
        for name, (inner, outer) in ZONES.items():
            regions[name] = ring(fov, disc.y, disc.x, inner * disc.radius, outer * disc.radius)
    for name, shape in drawn.items():
        visible = shape & fov
        regions[name] = Region(frame, visible, _area(visible) / max(_area(shape), 1))
    return regions


def in_zone_b(radii: AnyArray) -> Mask:
    """Find the distances from the disc's centre, given in its radii, that lie in zone B."""
    inner, outer = ZONES["zone_b"]
    return (radii >= inner) & (radii <= outer)


def ring(fov: Mask, y: float, x: float, inner: float, outer: float) -> Region:
    """Return the region between two circles around a point."""
    top, left = (max(int(centre - outer) - _SLACK, 0) for centre in (y, x))
    bottom, right = (max(int(centre + outer) + _SLACK + 1, 0) for centre in (y, x))
    box = slice(top, bottom), slice(left, right)
    visible = fov[box] & _circle(fov[box].shape, y - top, x - left, outer, inner)
    whole = _circle_area(y, x, outer) - _circle_area(y, x, inner)
    return Region(box, visible, _area(visible) / max(whole, 1))


def without_disc(region: Region, disc: Disc) -> Region:
    """Return a region with a circle cut out of it. Its visible share stays that of the whole."""
    top, left = region.corner
    hole = _circle(region.visible.shape, disc.y - top, disc.x - left, disc.radius)
    return Region(region.box, region.visible & ~hole, region.visible_share)


def enclosing_circle(mask: Mask) -> Mask:
    """Return the smallest circle around a non-empty mask, cut by the frame."""
    from scipy.optimize import minimize  # slow to import, and only a bare mask needs it

    rows = np.flatnonzero(mask.any(axis=1))
    left, right = mask.argmax(axis=1), mask.shape[1] - 1 - mask[:, ::-1].argmax(axis=1)
    y, x = np.tile(rows, 2), np.concatenate([left[rows], right[rows]])
    start = np.array([y.min() + y.max(), x.min() + x.max()]) / 2

    def radius(centre: AnyArray) -> float:
        return float(np.sqrt(((y - centre[0]) ** 2 + (x - centre[1]) ** 2).max()))

    best = minimize(radius, start, method="Nelder-Mead", tol=0.02)
    return _circle(mask.shape, best.x[0], best.x[1], best.fun + 0.5)


def _area(mask: Mask) -> int:
    return int(np.count_nonzero(mask))


def _spans(rows: AnyArray, y: float, x: float, radius: float) -> tuple[AnyArray, AnyArray]:
    """Return the first column inside a circle, and the first beyond it, in each row."""
    half = np.sqrt(np.maximum(radius**2 - (rows - y) ** 2, 0))
    return np.ceil(x - half).astype(np.int32), np.ceil(x + half).astype(np.int32)


def _circle(shape: tuple[int, ...], y: float, x: float, radius: float, hole: float = 0) -> Mask:
    """Draw a circle, less the one of radius `hole`, as runs along the rows."""
    rows = np.arange(shape[0])
    start, stop = _spans(rows, y, x, radius)
    hole_start, hole_stop = _spans(rows, y, x, hole)
    first, last = np.zeros_like(rows), np.full_like(rows, shape[1])
    edges = np.column_stack([first, start, hole_start, hole_stop, stop, last])
    inside = np.tile([False, True, False, True, False], len(rows))
    return np.repeat(inside, np.diff(edges.clip(0, shape[1])).ravel()).reshape(shape)


def _circle_area(y: float, x: float, radius: float) -> int:
    """Count a circle's pixels, those beyond the frame too."""
    start, stop = _spans(np.arange(np.floor(y - radius), y + radius + 1), y, x, radius)
    return int((stop - start).sum())
