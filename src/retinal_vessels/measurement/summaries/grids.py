"""Regions on request: the quadrants around the disc, and the ETDRS grid around the fovea."""

import math

import numpy as np

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.measurement.inputs import Findings
from retinal_vessels.measurement.regions import ZONES, Region, ring
from retinal_vessels.measurement.settings import MeasureSettings

_SPAN_MM = 4.75  # from the disc's centre to the fovea in a usual eye, which sizes the grid
_ETDRS_RADII_MM = np.array([0.5, 1.5, 3.0])


def regions_on_request(findings: Findings, settings: MeasureSettings) -> dict[str, Region]:
    """Return the four quadrants of zone C and the nine ETDRS subfields, if they are asked for."""
    fov, disc, to_fovea = findings.fov, findings.disc, findings.to_fovea
    regions: dict[str, Region] = {}
    if disc is None or to_fovea is None:
        return regions
    if settings.quadrants:
        radii = disc.radius * np.array(ZONES["zone_c"])
        regions |= _sectors("", fov, np.array(disc[:2]), radii, to_fovea)
    if settings.etdrs_grid:
        fovea = disc[:2] + to_fovea
        radii = _ETDRS_RADII_MM / _SPAN_MM * math.hypot(*to_fovea)
        regions["etdrs_centre"] = ring(fov, fovea[0], fovea[1], 0, radii[0])
        regions |= _sectors("etdrs_inner_", fov, fovea, radii[:2], to_fovea)
        regions |= _sectors("etdrs_outer_", fov, fovea, radii[1:], to_fovea)
    return regions


def _sectors(
    prefix: str, fov: Mask, centre: AnyArray, radii: AnyArray, to_fovea: AnyArray
) -> dict[str, Region]:
    """Cut a ring into four, at 45° to the line from the disc to the fovea."""
    inner, outer = radii.tolist()
    whole = ring(fov, centre[0], centre[1], inner, outer)
    top, left = (whole.corner - centre).tolist()
    height, width = whole.visible.shape
    y = np.arange(height, dtype=np.float32)[:, None] + top
    x = np.arange(width, dtype=np.float32) + left
    down, right = to_fovea.tolist()
    temporally = y * down + x * right
    upwards = math.copysign(1, right) * (x * down - y * right)
    level = np.abs(temporally) >= np.abs(upwards)
    sides = {
        "superior": ~level & (upwards > 0),
        "inferior": ~level & (upwards < 0),
        "nasal": level & (temporally < 0),
        "temporal": level & (temporally >= 0),
    }
    quarter = math.pi * (outer**2 - inner**2) / 4
    sectors = {}
    for name, side in sides.items():
        visible = whole.visible & side
        share = min(int(np.count_nonzero(visible)) / quarter, 1.0)
        sectors[prefix + name] = Region(whole.box, visible, share)
    return sectors
