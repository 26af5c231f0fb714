"""Where a vessel's free end lies."""

from itertools import product

import numpy as np

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.measurement.cores import Cores
from retinal_vessels.measurement.lines import across, dot, pixel_values, unit
from retinal_vessels.measurement.rays import Walls

_GRID = np.stack(np.meshgrid(np.linspace(-1, 0.5, 11), np.linspace(-1, 1, 13)), -1).reshape(-1, 2)
_TILTS = (-0.2, -0.1, 0, 0.1, 0.2)  # errors in the heading that are allowed for
_SHIFTS = (-0.3, 0, 0.3)  # and in the axis, in pixels
_ROUND_PRIOR = 0.6  # a vessel fades out more often than it is cut
_NOISY = 3  # over a shorter step, in pixels, a line drifts by less than its walls are rough
_SOFTNESS = 0.12  # pixels by which an end may misfit at little cost
_DECISIVE = 2  # the span of log odds over which an end passes from flat to round


def find_tips(cores: Cores, free: Mask, walls: Walls) -> AnyArray:
    """Return y, x for the `free` ends: the edge of a flat end, or the centre of a round one."""
    lines = cores.lines
    radii = np.column_stack([cores.typical / 2] * 2)
    spans = np.minimum(radii + 8, lines.lengths[:, None] / 2)
    last, middle, first = (lines.inset(steps * spans)[free] for steps in range(3))
    radius, span = radii[free], spans[free]
    bend = (last - 2 * middle + first) / (radius + 8)[:, None] ** 2
    heading = unit(unit(last - middle) + bend * (span / 2)[:, None])

    # Follow the bend until one radius short of the end, and there find the axis again.
    limit = 5 * radius + 4
    ahead = np.maximum(walls.distance(last, heading, limit) - radius - 1, 0)[:, None]
    last = last + ahead * unit(heading + bend * ahead / 2)
    heading = unit(heading + bend * ahead)
    correction = _to_axis(last, heading, radius, walls) * ahead / (ahead**2 + _NOISY**2)
    last, heading = last + correction * ahead, unit(heading + correction)

    reach = walls.distance(last, heading, limit)
    roundness = _roundness(walls.mask, last + reach[:, None] * heading, heading, radius)
    reach = np.maximum(reach - roundness * radius, 0)[:, None]
    tip = last + reach * heading
    probe = tip - (1 + 0.15 * radius)[:, None] * heading
    return tip + _to_axis(probe, heading, radius, walls) * reach**2 / (reach**2 + _NOISY**2)


def _to_axis(points: AnyArray, heading: AnyArray, radius: AnyArray, walls: Walls) -> AnyArray:
    """Return the step to midway between the walls, or none if they are not 2 `radius` apart."""
    normals = across(heading)
    left, right = (walls.distance(points, side * normals, 2 * radius + 2) for side in (1, -1))
    return (
        normals * np.where(np.abs(left + right - 2 * radius) < 1.5, (left - right) / 2, 0)[:, None]
    )


def _roundness(mask: Mask, apex: AnyArray, heading: AnyArray, radius: AnyArray) -> AnyArray:
    """Return 1 for an end whose pixels fit a half disc, 0 for a cut, and between for both."""
    apex, heading, radius = apex[:, None], heading[:, None], radius[:, None]
    grid = _GRID[:, :1] * heading + _GRID[:, 1:] * across(heading)
    pixels = np.rint(apex + grid * (radius[..., None] + 1))
    ahead, aside = dot(pixels - apex, heading), dot(pixels - apex, across(heading))
    inside = pixel_values(mask, pixels)
    flat, disc = np.zeros((2, len(apex)))
    for tilt, shift in product(_TILTS, _SHIFTS):
        forward = ahead + tilt * aside
        sideways = np.abs(aside + shift - tilt * (ahead + radius))
        outside = ~inside & (sideways < 0.95 * radius)  # the others lie beside the vessel
        bulge = np.sqrt(np.maximum(radius**2 - sideways**2, 0))
        flat += _room(forward, inside, outside)
        disc += _room(forward - bulge, inside, outside)
    return np.clip(_ROUND_PRIOR + np.log(disc / flat) / _DECISIVE, 0, 1)


def _room(level: AnyArray, inside: Mask, outside: Mask) -> AnyArray:
    """Return the range of levels that part inside from outside, softened so that it is above 0."""
    room = np.where(outside, level, 1e3).min(axis=1) - np.where(inside, level, -1e3).max(axis=1)
    return np.logaddexp(0, np.clip(room / _SOFTNESS, -500, 50))
