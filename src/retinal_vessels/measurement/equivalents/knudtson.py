"""The central retinal artery and vein equivalents, by Knudtson's formula."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.io.trees import ARTERY, VEIN
from retinal_vessels.measurement.missing import Missing, Summary, all_missing
from retinal_vessels.measurement.trunks import AT_RIM, Trunk, widest
from retinal_vessels.tree.disc import Disc

EQUIVALENTS = {"crae": (ARTERY, 0.88, "arteries"), "crve": (VEIN, 0.95, "veins")}
_ENOUGH = 2 / 3  # of the vessels wanted; the thinnest third adds little to an equivalent
_FEWEST_PAIRS = 2
_WHOLE_ZONE = 0.95  # the share of zone B in view, from which nothing is taken to be hidden
_TEMPORAL = math.cos(math.radians(100))  # from the fovea's direction, as seen from the disc
_TEMPORAL_VESSELS = 4
_FEWEST_TEMPORAL = 2  # one for each arcade


def knudtson(calibres: Iterable[float], coefficient: float) -> float:
    """Join the widest with the narrowest, carrying an odd middle one, until one is left."""
    widths = sorted(calibres)
    while len(widths) > 1:
        half = len(widths) // 2
        joined = [coefficient * math.hypot(widths[i], widths[-1 - i]) for i in range(half)]
        widths = sorted(joined + widths[half:-half])
    return widths[0]


def equivalents(trunks: Sequence[Trunk], wanted: int, visible_share: float) -> Summary:
    """Return CRAE, CRVE and AVR from the used trunks, and say on what they rest."""
    used = [trunk for trunk in trunks if trunk.used]
    needed = max(math.ceil(_ENOUGH * wanted), 2)
    why = f"{needed} are needed"
    if visible_share < _WHOLE_ZONE:
        needed, why = wanted, "the part that is hidden may hold wider ones"
    summary: Summary = {"equivalents_basis": _basis(used, wanted, visible_share)}
    for name, (kind, coefficient, plural) in EQUIVALENTS.items():
        widths = _calibres(used, kind)
        too_few = Missing(f"zone B has {len(widths)} of the {wanted} {plural} wanted, and {why}")
        summary[name] = knudtson(widths, coefficient) if len(widths) >= needed else too_few
        summary[f"{name}_vessels"] = len(widths)
    # The formula grows with the number of vessels, so the ratio takes as many of each kind.
    pairs = min(summary["crae_vessels"], summary["crve_vessels"])
    if pairs < _FEWEST_PAIRS:
        reason = f"zone B has fewer than {_FEWEST_PAIRS} vessels of one kind"
        return summary | {"avr": Missing(reason)}
    arteries, veins = (
        knudtson(_calibres(used, kind)[:pairs], coefficient)
        for kind, coefficient, _ in EQUIVALENTS.values()
    )
    return summary | {"avr": arteries / veins}


def temporal_equivalents(trunks: Sequence[Trunk], disc: Disc, to_fovea: AnyArray | None) -> Summary:
    """Return CRAE and CRVE of the trunks on the fovea's side, which every gaze shows."""
    if to_fovea is None:
        return all_missing(["temporal_crae", "temporal_crve"], "the fovea is needed")
    temporal = []
    for trunk in trunks:
        outwards = np.subtract(trunk.at, disc[:2])
        if outwards @ to_fovea > _TEMPORAL * math.hypot(*outwards) * math.hypot(*to_fovea):
            temporal.append(trunk)
    summary, chosen = {}, widest(temporal, _TEMPORAL_VESSELS)
    for name, (kind, coefficient, plural) in EQUIVALENTS.items():
        widths = _calibres(chosen, kind)
        too_few = Missing(f"zone B has under two temporal {plural}")
        is_enough = len(widths) >= _FEWEST_TEMPORAL
        summary[f"temporal_{name}"] = knudtson(widths, coefficient) if is_enough else too_few
    return summary


def _calibres(trunks: Iterable[Trunk], kind: int) -> list[float]:
    return sorted((trunk.calibre for trunk in trunks if trunk.kind == kind), reverse=True)


def _basis(used: Sequence[Trunk], wanted: int, visible_share: float) -> str:
    arteries, veins = (len(_calibres(used, kind)) for kind in (ARTERY, VEIN))
    text = f"{arteries} arteries and {veins} veins"
    if min(arteries, veins) < wanted:
        text += f" of the {wanted} wanted"
    if visible_share < _WHOLE_ZONE:
        text += f", in the {visible_share:.0%} of zone B that is in view"
    if at_rim := sum(AT_RIM in trunk.reason for trunk in used):
        text += f"; {at_rim} measured just before the rim"
    if arteries != veins and min(arteries, veins) >= _FEWEST_PAIRS:
        text += f"; AVR from the {min(arteries, veins)} widest of each"
    return text
