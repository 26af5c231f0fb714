"""Where a vessel's free end lies."""

from collections.abc import Iterable

import numpy as np

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.measurement.cores import Cores
from retinal_vessels.measurement.lines import across, dot, pixel_values, unit
from retinal_vessels.measurement.rays import Walls

_GRID = np.stack(np.meshgrid(np.linspace(-1, 0.5, 11), np.linspace(-1, 1, 13)), -1).reshape(-1, 2)
_TILTS = np.linspace(-0.1, 0.1, 5)  # of a flat end, for the error in the heading
_SHIFTS = np.linspace(-0.3, 0.3, 5)  # of a round end, in pixels, for the error in the axis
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
    left, right = (walls.distance(last, side * across(heading), limit) for side in (1, -1))
    error = np.where(np.abs(left + right - 2 * radius) < 1.5, (left - right) / 2, 0)
    correction = across(heading) * error[:, None] * ahead / (ahead**2 + 9)  # short steps are noisy
    last, heading = last + correction * ahead, unit(heading + correction)

    reach = walls.distance(last, heading, limit)
    roundness = _roundness(walls.mask, last + reach[:, None] * heading, heading, radius)
    return last + np.maximum(reach - roundness * radius, 0)[:, None] * heading


def _roundness(mask: Mask, apex: AnyArray, heading: AnyArray, radius: AnyArray) -> AnyArray:
    """Return 1 for an end whose pixels fit a half disc, 0 for a straight cut, 0.5 for both."""
    apex, heading, radius = apex[:, None], heading[:, None], radius[:, None]
    grid = _GRID[:, :1] * heading + _GRID[:, 1:] * across(heading)
    pixels = np.rint(apex + grid * (radius[..., None] + 1))
    ahead, aside = dot(pixels - apex, heading), dot(pixels - apex, across(heading))
    inside = pixel_values(mask, pixels)
    # An empty pixel near the wall may lie beside the vessel, and so say nothing about its end.
    outside = ~inside & (np.abs(aside) < 0.95 * radius - 0.05)

    def evidence(levels: Iterable[AnyArray]) -> AnyArray:
        """Return the log of the room for an end that parts the pixels inside from those outside."""
        room = np.array(
            [
                np.where(outside, level, 1e3).min(axis=1)
                - np.where(inside, level, -1e3).max(axis=1)
                for level in levels
            ]
        )
        return np.log(np.logaddexp(0, np.clip(room / _SOFTNESS, -500, 50)).mean(axis=0))

    flat = evidence(ahead + tilt * aside for tilt in _TILTS)
    disc = evidence(ahead - np.sqrt(np.maximum(radius**2 - (aside + s) ** 2, 0)) for s in _SHIFTS)
    return np.clip(0.5 + (disc - flat) / _DECISIVE, 0, 1)
