"""The field that the main summaries describe, which the gaze and the eye's landmarks mark out."""

import math
from dataclasses import dataclass

import numpy as np

from retinal_vessels.arrays import AnyArray, bounding_box
from retinal_vessels.measurement.regions import FOV, Region, ring, without_disc
from retinal_vessels.tree.disc import Disc

SPANS_ACROSS = 3.1  # a 45° field of view
LEAST_FIELD = 0.5  # the share of the field that must be in view
_SPAN = 5.4  # in disc radii
_POSSIBLE_SPANS = (2, 12)
_DISC_MARGIN = 0.25  # in spans from the disc's centre; on the disc, vessels lie over one another
# A gaze at the macula puts the disc 5.4 radii from the middle of the picture, and one between the
# two 2.7 radii. Nearer than this, the photograph is of the disc.
_DISC_CENTRED = 2.3


@dataclass(frozen=True, eq=False)
class Field:
    """The `region` of the main summaries, and the `span` from disc to fovea in pixels."""

    region: Region
    span: float
    name: str


def whole_field(regions: dict[str, Region]) -> Field:
    return Field(regions[FOV], max(regions[FOV].width, 1) / SPANS_ACROSS, "the field of view")


def find_field(
    regions: dict[str, Region], disc: Disc | None, fovea: tuple[float, float] | None
) -> Field:
    """Return zone C if the gaze is at the disc, and else the posterior pole.

    The gaze alone decides, so that it does not matter whether the fovea was found.
    """
    fov = regions[FOV].visible
    if disc is None or not regions[FOV].area:
        return whole_field(regions)
    middle = np.array([(side.start + side.stop - 1) / 2 for side in bounding_box(fov)])
    to_middle = middle - disc[:2]
    if math.hypot(*to_middle) < _DISC_CENTRED * disc.radius:
        return Field(regions["zone_c"], _SPAN * disc.radius, "zone C")
    to_fovea = fovea_direction(disc, fovea)
    if to_fovea is None:
        to_fovea = to_middle * _SPAN * disc.radius / math.hypot(*to_middle)
    span, (y, x) = math.hypot(*to_fovea), disc[:2] + to_fovea / 2
    pole = without_disc(ring(fov, y, x, 0, span), Disc(disc.y, disc.x, _DISC_MARGIN * span))
    return Field(pole, span, "the posterior pole")


def fovea_direction(disc: Disc | None, fovea: tuple[float, float] | None) -> AnyArray | None:
    """Return the step from the disc to the fovea, if both are known and could be one eye's."""
    if disc is None or fovea is None:
        return None
    radii = math.dist(fovea, disc[:2]) / disc.radius
    possible = _POSSIBLE_SPANS[0] < radii < _POSSIBLE_SPANS[1]
    return np.subtract(fovea, disc[:2]) if possible else None
