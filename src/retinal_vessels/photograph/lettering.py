"""The small network that finds writing on the retina, which may be a patient's name.

The scene's thumbnail is too coarse for this: it loses small letters, and a reflex looks like them.
"""

import math
from functools import cache
from pathlib import Path

import numpy as np

from retinal_vessels.arrays import Bytes, Floats
from retinal_vessels.networks.runtime import Network
from retinal_vessels.photograph.resample import nearest

INPUT, OUTPUT = "picture", "lettering"
CELL, STRIDE = 8, 16  # samples to a cell of the network's map, and to one of its deepest level
_SAMPLES_ACROSS = 640
_SHIPPED = Path(__file__).parent / "lettering.onnx"


def lettering_chances(pixels: Bytes) -> Floats:
    """Return the chance of writing in each cell of a grid over the picture.

    The whole picture is searched, so that a line is still recognised if the FOV's edge slices it.
    """
    planes = np.ascontiguousarray(samples(pixels).transpose(2, 0, 1)[None], np.float32)
    (chances,) = _network().run({INPUT: planes}, [OUTPUT])
    return chances[0, 0]


def samples(pixels: Bytes) -> Bytes:
    """Return the network's view (H, W, 3) of a picture.

    Pixels are picked and not averaged, so that tiny letters in a large picture keep their contrast.
    """
    height, width = pixels.shape[:2]
    shrink = max(1, math.sqrt(height * width) / _SAMPLES_ACROSS)
    shape = [STRIDE * math.ceil(side / shrink / STRIDE) for side in (height, width)]
    return np.broadcast_to(np.atleast_3d(nearest(pixels, shape)), (*shape, 3))


@cache
def _network() -> Network:
    return Network(_SHIPPED.read_bytes())
