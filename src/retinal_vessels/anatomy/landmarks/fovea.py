"""Choosing a place for the fovea that agrees with the disc."""

import numpy as np

from retinal_vessels.anatomy.landmarks.crops import covers
from retinal_vessels.anatomy.landmarks.heat_maps import HeatMaps
from retinal_vessels.arrays import AnyArray, Mask

NOT_SEEN = "no fovea was found in the picture"
UNCLEAR = "the fovea's place is too uncertain"
_DISTANCE, _LEEWAY = 5.4, 0.25  # from the disc's centre in its radii, and the spread of its log
_LEAST_CHANCE, _LEAST_CHANCE_ALONE = 0.3, 0.6  # of the peak, with a disc to agree with and without
_WIDE_REACH = 7  # cells. Lesions split the peak, and the fovea then lies between the parts


def find_fovea(
    wide: HeatMaps, fov: Mask, disc: tuple[float, float, float] | None
) -> tuple[tuple[float, float] | None, str]:
    """Return (y, x), or None and the reason."""
    chances = wide.fovea * _agreement(wide.places, disc) if disc else wide.fovea
    place, _ = wide.peak(chances, _WIDE_REACH)
    if wide.fovea.sum() < 0.5 or not covers(fov, place):
        return None, NOT_SEEN
    if wide.peak(chances)[1].sum() < (_LEAST_CHANCE if disc else _LEAST_CHANCE_ALONE):
        return None, UNCLEAR
    return (float(place[0]), float(place[1])), ""


def _agreement(places: AnyArray, disc: tuple[float, float, float]) -> AnyArray:
    """Return 1 for places at a usual distance from the disc, falling to 0 for others."""
    radii = np.linalg.norm(places - disc[:2], axis=2) / disc[2]
    surprise = np.abs(np.log(radii.clip(0.1) / _DISTANCE)) / _LEEWAY
    return np.exp(-((surprise - 1).clip(0) ** 2) / 2)
