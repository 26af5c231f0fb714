"""The one table of what can be known about a photograph."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from retinal_vessels.findings import checks
from retinal_vessels.findings.values import JSON, LABELS, MASK, PACKED, PICTURE, PROBABILITY, Codec


@dataclass(frozen=True)
class FindingType:
    """How a finding is kept, and whether a person can give it.

    `suffix` names its file in a results folder. `check` turns what a person gives into a value, or
    refuses it. A finding that is not `stored` is large, and lies in its file alone. One that is
    `drawn` has no model, so it is not listed as a correction.
    """

    codec: Codec
    suffix: str = ""
    check: Callable[[Any, checks.Shape], Any] | None = None
    stored: bool = True
    drawn: bool = False


FINDINGS = {
    "fov": FindingType(MASK, "_fov.png", checks.as_fov),
    "vessels": FindingType(MASK, "_vessels.png", checks.as_vessels),
    "probability": FindingType(PROBABILITY, "_probability.png", stored=False),
    "remarks": FindingType(JSON),  # the segmentation's `problem` and `doubt`
    "scale": FindingType(JSON),  # the width of a 45° field: as used, and as the network sees it
    "quality": FindingType(JSON),
    "disc": FindingType(JSON, check=checks.as_disc),
    "disc_outline": FindingType(MASK),
    "fovea": FindingType(JSON, check=checks.as_point),
    "laterality": FindingType(JSON),
    "artery_map": FindingType(LABELS),
    "kinds": FindingType(LABELS, "_kinds.png", checks.as_kinds),
    "kinds_basis": FindingType(MASK),  # the vessels on which the kinds were last corrected
    "left_out": FindingType(JSON, check=checks.as_points),  # vessels kept out of CRAE and CRVE
    "put_in": FindingType(JSON, check=checks.as_points),  # and taken whatever their width
    "branches": FindingType(JSON, check=checks.as_points),  # and replaced by their branches
    "regions": FindingType(JSON, check=checks.as_outlines, drawn=True),
    "strokes": FindingType(PACKED, check=checks.as_strokes, drawn=True),
    "vessel_share": FindingType(JSON),
    "measurements": FindingType(JSON),  # their row of the table, in pixels
    "trunks": FindingType(JSON),  # the rows of that table, in pixels
    "equivalents": FindingType(JSON),  # the lines that CRAE and CRVE were measured on
    "overlay": FindingType(PICTURE, "_overlay.jpg", stored=False),
    "preview": FindingType(PICTURE),  # the overlay in small, for the report
}
CORRECTABLE = [name for name, finding in FINDINGS.items() if finding.check]
SUFFIXES = {name: finding.suffix for name, finding in FINDINGS.items() if finding.suffix}
EDITABLE_FILES = [name for name in SUFFIXES if name in CORRECTABLE]
