"""Sub-pixel distances to a vessel's wall."""

import numpy as np

from retinal_vessels.arrays import AnyArray, Floats, Mask
from retinal_vessels.measurement.lines import pixel_values
from retinal_vessels.threads import map_rows

_STEP = 0.5
_BLOCK = 18_000  # rays that stay in the processor's cache
_BLUR = 2.2  # a point and its four pixels lie within this distance of its nearest pixel


class Walls:
    """A mask with an empty border, its depth map, and any `seams` that were cut out of it."""

    def __init__(self, mask: AnyArray, depth: Floats, seams: Mask | None = None) -> None:
        self.mask, self.depth, self.seams = mask, depth, seams

    def distance(self, origins: AnyArray, directions: AnyArray, limit: AnyArray) -> AnyArray:
        """Return how far each ray runs inside the vessel, or about `limit` if that is less.

        The interpolated mask is integrated along the ray. Unlike a search for its half level, that
        preserves area, so it is unbiased at any angle even for a vessel one pixel wide.
        """
        rays = np.column_stack([origins, directions, limit])
        result = map_rows(self._follow, rays, _BLOCK)
        if self.seams is not None:  # a seam took one layer of pixels from the vessel on each side
            beyond = origins + (result + 0.7)[:, None] * directions
            result += pixel_values(self.seams, beyond) * np.abs(directions).max(axis=1)
        return result

    def _follow(self, rays: AnyArray) -> AnyArray:
        """Integrate along rays, given as rows of origin, direction and limit."""
        origins, directions, limit = rays[:, :2], rays[:, 2:4], rays[:, 4]
        travelled = np.maximum(pixel_values(self.depth, origins) - _BLUR, 0).astype(float)
        y, x = (origins + travelled[:, None] * directions).T.copy()
        down, right = (_STEP * directions).T.copy()
        room = (limit - travelled) / _STEP
        previous = self._cover(y, x)
        result = travelled + previous * _STEP / 2
        active, steps = np.arange(len(rays)), 0
        while len(active):
            y += down
            x += right
            steps += 1
            cover = self._cover(y, x)
            if steps > 2:
                cover *= (cover <= previous) | (previous >= 0.5)  # or else the next vessel begins
            result[active] += cover * _STEP
            previous = cover
            if len(go := np.flatnonzero((cover > 0) & (steps < room))) < len(active):
                active, previous, room, y, x, down, right = (
                    values.take(go) for values in (active, previous, room, y, x, down, right)
                )
        return result

    def _cover(self, y: AnyArray, x: AnyArray) -> AnyArray:
        """Interpolate the mask, in a third of the time that SciPy's `map_coordinates` takes."""
        height, width = self.mask.shape
        y, x = y.clip(0, height - 1.001), x.clip(0, width - 1.001)
        row, column = np.floor(y), np.floor(x)
        corner, flat = (row * width + column).astype(np.intp), self.mask.view(np.int8).ravel()
        top_left, top_right, bottom_left, bottom_right = (
            flat[step:].take(corner) for step in (0, 1, width, width + 1)
        )
        down, right = (y - row).astype(np.float32), (x - column).astype(np.float32)
        top = top_left + right * (top_right - top_left)
        bottom = bottom_left + right * (bottom_right - bottom_left)
        return top + down * (bottom - top)
