"""What can be wrong with an eye's findings, and which columns each flaw spoils."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from retinal_vessels.vessels.remarks import WIDE

if TYPE_CHECKING:
    from retinal_vessels.measurement.result import Measurements

EVERYTHING = ".*"
_KINDS = "(.*_)?(crae|crve|avr|artery|vein)(_.*)?|calibre_ratio"
_FIELD = "((artery|vein)_)?(density|fractal_dimension|median_calibre|median_tortuosity)(_dd)?"
_FOVEA = f"{_FIELD}|calibre_ratio|.*(fovea|arcade|temporal|nasal|superior|inferior|etdrs)_.*"
_WHOLE_FOV = (
    "fov_.*|((artery|vein)_)?(length.*|segments|bifurcations|crossings|complex_junctions|end_points"
    "|median_(curvature|angle)|branching_coefficient|mean_tortuosity_density|squared_curvature_.*)"
)


class Flaw(NamedTuple):
    """`spoils` matches the names of the columns that cannot be believed. It may be empty."""

    name: str
    message: str
    spoils: str


SQUASHED = Flaw(
    "squashed",
    "The rim is an ellipse, so the picture has been squashed or stretched. Use the original.",
    EVERYTHING,
)
WIDE_FIELD = Flaw("wide field", WIDE, f"{_KINDS}|{_WHOLE_FOV}")
TWO_EYES = Flaw(
    "two eyes",
    "The picture shows two optic discs, so it joins two photographs. Save each in its own file.",
    EVERYTHING,
)
SHADOWED_RIM = Flaw(
    "rim in shadow",
    "A shadow, a lid or a reflection hides part of the rim, so sums over the whole field are off.",
    _WHOLE_FOV,
)
SHADOWED = Flaw(
    "field in shadow",
    "A shadow hides vessels where the summaries are taken.",
    f"{_FIELD}|calibre_ratio|{_WHOLE_FOV}",
)
BLOTS = Flaw(
    "blots as vessels",
    "The widest marks are no vessels, but blood, pigment, a fold or a shadow. Erase them.",
    EVERYTHING,
)
SCATTERED = Flaw(
    "vessels in pieces", "Much of the mask is not joined to the other vessels.", EVERYTHING
)
NO_DISC = Flaw(
    "no disc",
    "No optic disc was found, so the summaries cover the whole picture, and CRAE, CRVE and AVR are "
    "empty. If there is one, mark it.",
    "",
)
WRONG_DISC = Flaw(
    "disc misplaced", "The vessels do not run from the disc that was found. Move it.", EVERYTHING
)
FILLED_DISC = Flaw(
    "dark disc", "The disc is dark, and has been filled in as vessel. Erase that.", _WHOLE_FOV
)
HIDDEN_FOVEA = Flaw("fovea in shadow", "The fovea was placed in a shadow. Check it.", _FOVEA)
WRONG_FOVEA = Flaw(
    "fovea misplaced", "The fovea was placed on a bright patch or a vessel. Move it.", _FOVEA
)
WIDE_TRUNK = Flaw(
    "trunk too wide",
    "A trunk is far too wide, so it may be blood or a shadow. Leave it out.",
    _KINDS,
)
FLIPPING_KINDS = Flaw(
    "kinds mixed up",
    "Arteries and veins change along the vessels, or seem swapped. Correct them.",
    _KINDS,
)
FLAWS = {
    flaw.name: flaw
    for flaw in (
        *(SQUASHED, WIDE_FIELD, TWO_EYES, SHADOWED_RIM, SHADOWED, BLOTS, SCATTERED, NO_DISC),
        *(WRONG_DISC, FILLED_DISC, HIDDEN_FOVEA, WRONG_FOVEA, WIDE_TRUNK, FLIPPING_KINDS),
    )
}


def spoils(flaws: Iterable[Flaw], column: str) -> bool:
    return any(re.fullmatch(flaw.spoils, column) for flaw in flaws)


def without_spoilt(row: Mapping[str, Any], flaws: list[Flaw], prefix: str = "") -> dict[str, Any]:
    """Empty the numbers that the flaws spoil. In a study's row, their names have the `prefix`."""
    numbers = (name for name, value in row.items() if not isinstance(value, str))
    spoilt = {name: math.nan for name in numbers if spoils(flaws, prefix + name)}
    if not spoilt:
        return dict(row)
    reason = "; ".join(filter(None, [*(flaw.name for flaw in flaws), row.get("reason")]))
    return {**row, **spoilt, "reason": reason}


def believable(measured: "Measurements", flaws: list[Flaw]) -> "Measurements":
    """Return the summaries and trunks without the numbers that the flaws spoil."""
    if not flaws:
        return measured
    regions = measured.pixel_regions.items()
    return replace(
        measured,
        candidates=[] if spoils(flaws, "avr") else measured.candidates,
        pixel_summary=without_spoilt(measured.pixel_summary, flaws),
        pixel_regions={name: without_spoilt(row, flaws, f"{name}_") for name, row in regions},
    )
