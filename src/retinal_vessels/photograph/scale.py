"""A photograph's scale: the width in pixels of a 45° field.

The FOV's width is the same in every photograph from one camera, while eyes differ and estimates
from them are rough. So that width stands unless the eye is far from it.
"""

import math

from retinal_vessels.arrays import Mask, bounding_box
from retinal_vessels.photograph.scene import Scene

DISCS_ACROSS = 7  # in a 45° field
WIDE = 1.5  # such fields across the FOV: about 70°, beyond any ordinary camera
WIDEST_WORKING = 4000  # pixels that a wide field is enlarged to at most, which bounds the memory
_CLOSE = 1.9  # FOVs across a 45° field
_CUT_OUT = 0.88  # the share of its box that a FOV fills if it is a crop; a camera's is round
_DISCS_TO_FOVEA = 2.6
_MOST_APART = 1.4  # the sizes that the disc and the fovea suggest, unless the fovea is wrong


def field_diameter(fov: Mask, width: float, scene: Scene, disc_size: float | None = None) -> float:
    """Return the scale of a FOV of this `width`, in which a disc is `disc_size` across."""
    if not scene.is_retina:
        return width
    estimate = scene.diameter
    if estimate > _CLOSE * width and fov[bounding_box(fov)].mean() > _CUT_OUT:
        return float(round(estimate))
    if disc_size:
        # The scene network misses many wide fields, but a large disc can hide one that it sees.
        by_disc = DISCS_ACROSS * disc_size
        estimate = min(by_disc, math.sqrt(by_disc * estimate))
    return float(round(estimate)) if width > WIDE * estimate else width


def usual_disc(disc: tuple[float, float, float], fovea: tuple[float, float] | None) -> float:
    """Return the diameter of a usual disc in this eye. The way to the fovea varies less."""
    own = 2 * disc[2]
    by_fovea = math.dist(fovea, disc[:2]) / _DISCS_TO_FOVEA if fovea else own
    return math.sqrt(own * min(max(by_fovea, own / _MOST_APART), own * _MOST_APART))
