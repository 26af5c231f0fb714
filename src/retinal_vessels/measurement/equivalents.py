"""The central retinal artery and vein equivalents, by Knudtson's formula."""

import math
from collections.abc import Iterable

from retinal_vessels.io.trees import ARTERY, VEIN
from retinal_vessels.measurement.summary import Summary
from retinal_vessels.measurement.trunks import Trunk

_EQUIVALENTS = {"crae": (ARTERY, 0.88, "arteries"), "crve": (VEIN, 0.95, "veins")}
_ENOUGH = 2 / 3  # of the vessels wanted; the thinnest third adds little to an equivalent
_FEWEST_PAIRS = 2
_WHOLE_ZONE, LEAST_ZONE = 0.95, 0.25  # shares of zone B that are in view

Widest = dict[str, list[Trunk]]


def knudtson(calibres: Iterable[float], coefficient: float) -> float:
    """Join the widest with the narrowest, carrying an odd middle one, until one is left."""
    widths = sorted(calibres)
    while len(widths) > 1:
        half = len(widths) // 2
        joined = [coefficient * math.hypot(widths[i], widths[-1 - i]) for i in range(half)]
        widths = sorted(joined + widths[half:-half])
    return widths[0]


def widest_trunks(trunks: Iterable[Trunk], wanted: int) -> Widest:
    """Return up to `wanted` trunks for each equivalent, the widest first."""
    ranked = sorted(trunks, key=lambda trunk: -trunk.calibre)
    return {
        name: [trunk for trunk in ranked if trunk.kind == kind][:wanted]
        for name, (kind, _, _) in _EQUIVALENTS.items()
    }


def equivalents(widest: Widest, wanted: int, visible_share: float, scale: float) -> Summary:
    """Return CRAE, CRVE and AVR, and say on what they rest."""
    summary = Summary()
    needed, pairs = max(math.ceil(_ENOUGH * wanted), 2), min(map(len, widest.values()))
    why = f", and {needed} are needed"
    if visible_share < _WHOLE_ZONE:
        needed, why = wanted, ", and the part that is hidden may hold wider ones"
    paired = {}
    for name, (_, coefficient, plural) in _EQUIVALENTS.items():
        calibres = [trunk.calibre for trunk in widest[name]]
        value = knudtson(calibres, coefficient) * scale if len(calibres) >= needed else math.nan
        summary.add(name, value, f"zone B has {len(calibres)} of the {wanted} {plural} wanted{why}")
        # The formula grows with the number of vessels, so the ratio takes as many of each kind.
        paired[name] = knudtson(calibres[:pairs], coefficient) if pairs else math.nan
    ratio = paired["crae"] / paired["crve"] if pairs >= _FEWEST_PAIRS else math.nan
    summary.add("avr", ratio, f"zone B has fewer than {_FEWEST_PAIRS} vessels of one kind")
    for name, trunks in widest.items():
        summary.add(f"{name}_vessels", len(trunks))
    summary.say("equivalents_basis", _basis(widest, wanted, visible_share))
    return summary


def no_equivalents(reason: str) -> Summary:
    summary = Summary()
    for name in (*_EQUIVALENTS, "avr"):
        summary.add(name, math.nan, reason)
    return summary


def _basis(widest: Widest, wanted: int, visible_share: float) -> str:
    arteries, veins = map(len, widest.values())
    text = f"{arteries} arteries and {veins} veins"
    if min(arteries, veins) < wanted:
        text += f" of the {wanted} wanted"
    if visible_share < _WHOLE_ZONE:
        text += f", in the {visible_share:.0%} of zone B that is in view and just inside the rest"
    if arteries != veins and min(arteries, veins) >= _FEWEST_PAIRS:
        text += f"; AVR from the {min(arteries, veins)} widest of each"
    return text
