"""The field that the main summaries describe, which the gaze and the eye's landmarks mark out."""

import math
from dataclasses import dataclass, replace

import numpy as np

from retinal_vessels.arrays import bounding_box
from retinal_vessels.measurement.inputs import Findings
from retinal_vessels.measurement.regions import FOV, Region, ring, without_disc
from retinal_vessels.tree.disc import Disc

SPANS_ACROSS = 3.1  # a 45° field of view
_SPAN = 5.4  # in disc radii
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


def find_field(findings: Findings, regions: dict[str, Region]) -> Field:
    """Return the eye's own field, or the whole field of view without a disc or a photograph."""
    fov = regions[FOV]
    whole = Field(fov, max(fov.width, 1) / SPANS_ACROSS, "the field of view")
    if findings.disc is None or not fov.area:
        return whole
    field = _by_gaze(findings, findings.disc, regions["zone_c"])
    return field if findings.photograph else replace(whole, span=field.span)


def _by_gaze(findings: Findings, disc: Disc, zone_c: Region) -> Field:
    """Return zone C if the gaze is at the disc, and else the posterior pole.

    The gaze alone decides, so that it does not matter whether the fovea was found.
    """
    fov, to_fovea = findings.fov, findings.to_fovea
    middle = np.array([(side.start + side.stop - 1) / 2 for side in bounding_box(fov)])
    to_middle = middle - disc[:2]
    if math.hypot(*to_middle) < _DISC_CENTRED * disc.radius:
        return Field(zone_c, _SPAN * disc.radius, "zone C")
    if to_fovea is None:
        to_fovea = to_middle * _SPAN * disc.radius / math.hypot(*to_middle)
    span, (y, x) = math.hypot(*to_fovea), disc[:2] + to_fovea / 2
    pole = without_disc(ring(fov, y, x, 0, span), Disc(disc.y, disc.x, _DISC_MARGIN * span))
    return Field(pole, span, "the posterior pole")
