"""The central retinal artery and vein equivalents, by Knudtson's formula."""

import math
from collections.abc import Iterable

import numpy as np

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.measurement.kinds import ARTERY, KIND_NAMES, VEIN
from retinal_vessels.measurement.lines import linked_groups, norm, pixel_values
from retinal_vessels.measurement.regions import Disc
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.measurement.summary import Summary
from retinal_vessels.measurement.vessels import Vessels

_EQUIVALENTS = {"crae": (ARTERY, 0.88), "crve": (VEIN, 0.95)}


def knudtson(calibres: Iterable[float], coefficient: float) -> float:
    """Join the widest with the narrowest, carrying an odd middle one, until one is left."""
    widths = sorted(calibres)
    while len(widths) > 1:
        half = len(widths) // 2
        joined = [coefficient * math.hypot(widths[i], widths[-1 - i]) for i in range(half)]
        widths = sorted(joined + widths[half:-half])
    return widths[0]


def equivalents(
    vessels: Vessels, kinds: AnyArray, disc: Disc, zone: Mask, settings: MeasureSettings
) -> Summary:
    """Return CRAE, CRVE and AVR from the vessels in `zone`."""
    summary = Summary()
    needed = settings.widest_vessels
    for name, (kind, coefficient) in _EQUIVALENTS.items():
        widest = np.sort(_trunk_calibres(vessels, kinds == kind, disc, zone))[-needed:]
        if len(widest) == needed:
            summary.add(name, knudtson(widest, coefficient) * settings.scale)
        else:
            found = f"{len(widest)} of the {needed} vessels needed"
            summary.add(name, math.nan, f"zone B has {found} labelled {KIND_NAMES[kind]}")
    summary.add("avr", summary.values["crae"] / summary.values["crve"], "it needs CRAE and CRVE")
    return summary


def no_equivalents(reason: str) -> Summary:
    summary = Summary()
    for name in (*_EQUIVALENTS, "avr"):
        summary.add(name, math.nan, reason)
    return summary


def _trunk_calibres(vessels: Vessels, chosen: Mask, disc: Disc, zone: Mask) -> AnyArray:
    """Return one calibre a vessel: of segments that join in the zone, that nearest the disc."""
    lines, nodes = vessels.lines, vessels.nodes
    inside = pixel_values(zone, lines.points) & ~np.isnan(vessels.profile)
    calibres = lines.mean(vessels.profile, inside)
    distances = lines.mean(norm(lines.points - (disc.y, disc.x)), inside)
    in_zone = np.flatnonzero(pixel_values(zone, vessels.junctions.points))
    segment, side = np.nonzero(np.isin(nodes, in_zone) & chosen[:, None])
    links = np.column_stack([segment, len(lines) + nodes[segment, side]])
    vessel = linked_groups(len(lines) + len(vessels.junctions.points), links)
    candidates = np.flatnonzero(chosen & ~np.isnan(calibres))
    candidates = candidates[np.argsort(distances[candidates])]
    return calibres[candidates[np.unique(vessel[candidates], return_index=True)[1]]]
