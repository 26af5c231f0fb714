"""A series of maps over a photograph, for a layer with a slider."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from retinal_vessels.arrays import Floats
from retinal_vessels.photograph.working import WorkingImage

_MOST_ENLARGED = 20_000_000  # pixels in all


class Series(NamedTuple):
    """`maps` is (n, h, w). Its first pixel lies at `corner`, and each spans `step` pixels."""

    maps: Floats
    corner: ArrayLike = (0, 0)
    step: ArrayLike = (1, 1)


def series_of(working: WorkingImage, maps: Floats) -> Series:
    """Bring maps to the photograph's size. A large series is left for napari to enlarge."""
    height, width = working.photograph_shape
    if len(maps) * height * width <= _MOST_ENLARGED:
        return Series(working.restore_all(maps))
    start, stop = np.array([(side.start, side.stop) for side in working.box]).T
    step = (stop - start) / working.fov.shape
    return Series(maps, start + (step - 1) / 2, step)
