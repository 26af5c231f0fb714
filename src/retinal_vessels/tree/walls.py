"""Sub-pixel distances to a vessel's wall."""

import numpy as np

from retinal_vessels.arrays import AnyArray, Bytes
from retinal_vessels.tree.lines import pixel_values
from retinal_vessels.tree.thinning import depth_map

_COVERED = 70  # of 255. Less than half, so that a thin vessel stays whole on a coarser grid
_STEP = 0.5
_BLUR = 2.2  # a point and its four pixels lie within this distance of its nearest pixel


class Walls:
    """The share of each pixel that is vessel, from 0 to 255, with an empty border."""

    def __init__(self, cover: Bytes) -> None:
        self.cover, self.mask = cover, cover >= _COVERED
        self.depth = depth_map(self.mask)

    def distance(self, origins: AnyArray, directions: AnyArray, limit: AnyArray) -> AnyArray:
        """Return how far each ray runs inside the vessel, or about `limit` if that is less.

        The interpolated cover is integrated along the ray. Unlike a search for its half level, that
        preserves area, so it is unbiased at any angle even for a vessel one pixel wide.
        """
        skipped = np.maximum(pixel_values(self.depth, origins) - _BLUR, 0)
        y, x = (origins + skipped[:, None] * directions).T.astype(np.float32, order="C")
        down, right = (_STEP * directions).T.astype(np.float32, order="C")
        room = ((limit - skipped) / _STEP).astype(np.float32)
        previous = self._cover_at(y, x)
        totals = previous / 2
        active, steps = np.arange(len(origins)), 0
        while len(active):
            y += down
            x += right
            steps += 1
            cover = self._cover_at(y, x)
            if steps > 2:
                cover *= (cover <= previous) | (previous >= 127)  # or else the next vessel begins
            totals[active] += cover
            previous = cover
            if len(going := np.flatnonzero((cover > 0) & (steps < room))) < len(active):
                active, previous, room, y, x, down, right = (
                    values.take(going) for values in (active, previous, room, y, x, down, right)
                )
        return skipped + totals.astype(float) * (_STEP / 255)

    def _cover_at(self, y: AnyArray, x: AnyArray) -> AnyArray:
        """Interpolate the cover, in a third of the time that SciPy's `map_coordinates` takes."""
        height, width = self.cover.shape
        y, x = y.clip(0, height - 1.01), x.clip(0, width - 1.01)
        row, column = np.floor(y), np.floor(x)
        corner, flat = row.astype(np.intp) * width + column.astype(np.intp), self.cover.ravel()
        top_left, top_right, bottom_left, bottom_right = (
            flat[step:].take(corner).astype(np.float32) for step in (0, 1, width, width + 1)
        )
        down, right = y - row, x - column
        top = top_left + right * (top_right - top_left)
        bottom = bottom_left + right * (bottom_right - bottom_left)
        return top + down * (bottom - top)
