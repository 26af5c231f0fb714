"""A mask as runs along its rows. Vessels cover a tenth of a frame, so runs are few."""

from dataclasses import dataclass

import numpy as np

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.tree.lines import ranges


@dataclass(frozen=True, eq=False)
class Runs:
    """The flat index of each run's first pixel, and of the pixel after its last."""

    starts: AnyArray
    stops: AnyArray

    @property
    def lengths(self) -> AnyArray:
        return self.stops - self.starts

    def pixels(self) -> AnyArray:
        """Return the flat index of every pixel, in order."""
        return ranges(self.starts, self.lengths)

    def touching_below(self, width: int) -> tuple[AnyArray, AnyArray, AnyArray]:
        """Return pairs of runs that lie one above the other, and for how many pixels they do."""
        first = np.searchsorted(self.stops, self.starts + width, side="right")
        counts = np.searchsorted(self.starts, self.stops + width) - first
        upper, lower = np.repeat(np.arange(len(counts)), counts), ranges(first, counts)
        left = np.maximum(self.starts[upper] + width, self.starts[lower])
        right = np.minimum(self.stops[upper] + width, self.stops[lower])
        return upper, lower, right - left


def find_runs(mask: Mask) -> Runs:
    """Return the runs of a mask with an empty border."""
    flat = mask.ravel()
    edges = np.flatnonzero(flat[1:] != flat[:-1]) + 1
    return Runs(edges[::2], edges[1::2])
