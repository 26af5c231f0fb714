"""Regions on request: the quadrants around the disc, and the ETDRS grid around the fovea."""

import math

import numpy as np

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.measurement.regions import ZONES, Region, ring
from retinal_vessels.tree.disc import Disc

SIDES = ("superior", "inferior", "nasal", "temporal")
ETDRS = ("etdrs_centre", *(f"etdrs_{at}_{side}" for at in ("inner", "outer") for side in SIDES))
_SPAN_MM = 4.75  # from the disc's centre to the fovea in a usual eye, which sizes the grid
_ETDRS_RADII_MM = (0.5, 1.5, 3.0)


def quadrants(fov: Mask, disc: Disc, to_fovea: AnyArray) -> dict[str, Region]:
    """Cut zone C into four, at 45° to the line from the disc to the fovea."""
    inner, outer = (radii * disc.radius for radii in ZONES["zone_c"])
    return _sectors(fov, np.array(disc[:2]), inner, outer, to_fovea)


def etdrs_grid(fov: Mask, disc: Disc, to_fovea: AnyArray) -> dict[str, Region]:
    """Return the nine subfields within circles 1, 3 and 6 mm wide."""
    fovea = disc[:2] + to_fovea
    centre, inner, outer = (mm / _SPAN_MM * math.hypot(*to_fovea) for mm in _ETDRS_RADII_MM)
    subfields = [
        ring(fov, fovea[0], fovea[1], 0, centre),
        *_sectors(fov, fovea, centre, inner, to_fovea).values(),
        *_sectors(fov, fovea, inner, outer, to_fovea).values(),
    ]
    return dict(zip(ETDRS, subfields, strict=True))


def _sectors(
    fov: Mask, centre: AnyArray, inner: float, outer: float, temporal: AnyArray
) -> dict[str, Region]:
    whole = ring(fov, centre[0], centre[1], inner, outer)
    top, left = (side.start for side in whole.box)
    height, width = whole.visible.shape
    y = np.arange(height, dtype=np.float32)[:, None] + float(top - centre[0])
    x = np.arange(width, dtype=np.float32) + float(left - centre[1])
    down, right = temporal.tolist()
    temporally, upwards = y * down + x * right, math.copysign(1, right) * (x * down - y * right)
    level = np.abs(temporally) >= np.abs(upwards)
    sides = ~level & (upwards > 0), ~level & (upwards < 0), level & (temporally < 0)
    quarter = math.pi * (outer**2 - inner**2) / 4
    sectors = {}
    for name, side in zip(SIDES, (*sides, level & (temporally >= 0)), strict=True):
        visible = whole.visible & side
        sectors[name] = Region(whole.box, visible, min(np.count_nonzero(visible) / quarter, 1.0))
    return sectors
