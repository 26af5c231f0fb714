"""Sub-pixel distances to a vessel's wall."""

import numpy as np

from retinal_vessels.arrays import AnyArray, Bytes
from retinal_vessels.tree.geometry import interpolated, pixel_values
from retinal_vessels.tree.skeleton.thinning import depth_map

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
        previous: AnyArray = interpolated(self.cover, y, x)
        totals = previous / 2
        active: AnyArray = np.arange(len(origins))
        steps = 0
        while len(active):
            y += down
            x += right
            steps += 1
            cover = interpolated(self.cover, y, x)
            if steps > 2:
                cover *= (cover <= previous) | (previous >= 127)  # or else the next vessel begins
            totals[active] += cover
            previous = cover
            if len(going := np.flatnonzero((cover > 0) & (steps < room))) < len(active):
                active, previous, room, y, x, down, right = (
                    values.take(going) for values in (active, previous, room, y, x, down, right)
                )
        return skipped + totals.astype(float) * (_STEP / 255)
