"""The size of a pixel on the retina, and whether an eye could have it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from retinal_vessels.errors import ImpossibleScale
from retinal_vessels.measurement.columns import More, power_of
from retinal_vessels.measurement.settings import FROM_DISC, MeasureSettings

ESTIMATE = "an estimate"
NO_DISC = "none: there is no optic disc to estimate it from"
REFERENCE_LENGTH = 24.0  # mm: the axial length of the eye for which a camera's pixel size holds
_CORNEA_TO_PRINCIPAL_POINT = 1.82  # mm
_FILE_UNIT = "µm"
_HUMAN_DISC = (1_000, 3_000)  # µm
# In µm, wide enough for a mouse's eye, a small crop and an ultra-wide field.
_POSSIBLE = {
    "the field of view": (100, 60_000, "a 45° photograph of a human eye spans about 13 mm"),
    "the optic disc": (250, 5_000, "a human disc is about 1.8 mm wide"),
    "the widest vessels": (3, 1_000, "a human retina's are 0.1 to 0.2 mm wide"),
}


@dataclass(frozen=True)
class Scale:
    """A pixel's `size` in `unit`, the `source` of that figure, and any `doubt` about it."""

    size: float
    unit: str
    source: str
    doubt: str = ""

    def columns(self) -> dict[str, Any]:
        return {"unit": self.unit, "pixel_size": self.size, "scale_source": self.source}

    def applied(self, row: Mapping[str, Any], more: More = ()) -> dict[str, Any]:
        """Convert a row's lengths from pixels, or from its own ``pixel_size`` if it has one."""
        factor = self.size / row.get("pixel_size", 1)
        if factor == 1:
            return dict(row)
        converted = dict(row)
        for name, value in row.items():
            if value and (power := power_of(name, more)):
                converted[name] = value * factor**power
        return converted


PIXELS = Scale(1.0, "px", "none")


def bennett_factor(axial_length: Any) -> Any:
    """Return how much more retina a pixel covers in an eye this many mm long, than in a usual one.

    This is Bennett's abbreviated formula, which holds for a telecentric camera.
    """
    reference = REFERENCE_LENGTH - _CORNEA_TO_PRINCIPAL_POINT
    return (axial_length - _CORNEA_TO_PRINCIPAL_POINT) / reference


def bennett_remark(axial_length: float) -> str:
    return (
        f", corrected by Bennett's formula for an axial length of {axial_length:g} mm "
        f"against {REFERENCE_LENGTH:g} mm"
    )


def find_scale(
    settings: MeasureSettings,
    row: Mapping[str, Any],
    file_size: float | None = None,
    axial_length: float | None = None,
) -> Scale:
    """Return the scale of one eye with this `row` of measurements, or pixels if there is none.

    `file_size` is the pixel spacing in mm that its file states, which the settings overrule.
    """
    disc = _widths(row)["the optic disc"]
    if settings.pixel_size == FROM_DISC:
        if not disc:
            return Scale(1.0, "px", NO_DISC)
        source = f"{ESTIMATE}, from an assumed disc diameter of {settings.disc_size:g} µm"
        return Scale(settings.disc_size / disc / (settings.microns or 1), settings.unit, source)
    if isinstance(settings.pixel_size, float):
        odd = _odd_disc(disc * settings.pixel_size * (settings.microns or 0))
        doubt = odd and f"The pixel size {odd}. Check it."
        size, unit, source = settings.pixel_size, settings.unit, "given"
    elif file_size:
        size, unit, source, doubt = 1000 * file_size, _FILE_UNIT, "the file's nominal spacing", ""
        if problem := _impossible(size, row) or _odd_disc(disc * size):
            doubt = f"The file's pixel size of {file_size:g} mm cannot be right for an eye"
            return Scale(1.0, "px", "none", f"{doubt}, so lengths are in pixels: it {problem}.")
    else:
        return PIXELS
    if axial_length:
        size, source = size * bennett_factor(axial_length), source + bennett_remark(axial_length)
    return Scale(size, unit, source, doubt)


def require_possible(settings: MeasureSettings, row: Mapping[str, Any]) -> None:
    """Refuse a given pixel size that no eye could have. An unknown unit cannot be checked."""
    if not isinstance(settings.pixel_size, float) or settings.microns is None:
        return
    if problem := _impossible(settings.pixel_size * settings.microns, row):
        raise ImpossibleScale(
            f"A pixel size of {settings.pixel_size:g} {settings.unit} cannot be right: it "
            f"{problem}. Check the number and its unit."
        )


def _widths(row: Mapping[str, Any]) -> dict[str, float]:
    """Return the widths in pixels that a scale is checked by, or 0 for those that are unknown."""
    widths = {
        "the field of view": 2 * math.sqrt((row.get("area") or 0) / math.pi),
        "the optic disc": row.get("disc_diameter") or 0,
        "the widest vessels": row.get("widest_mask_width") or 0,
    }
    size = row.get("pixel_size", 1)
    return {what: width / size if width > 0 else 0 for what, width in widths.items()}


def _impossible(microns: float, row: Mapping[str, Any]) -> str:
    for what, pixels in _widths(row).items():
        least, most, usual = _POSSIBLE[what]
        if pixels and not least <= pixels * microns <= most:
            return f"makes {what} {_in_words(pixels * microns)} wide, and {usual}"
    return ""


def _odd_disc(microns: float) -> str:
    if not microns or _HUMAN_DISC[0] <= microns <= _HUMAN_DISC[1]:
        return ""
    return f"makes the optic disc {_in_words(microns)} wide, and {_POSSIBLE['the optic disc'][2]}"


def _in_words(microns: float) -> str:
    return f"{microns / 1000:.4g} mm" if microns >= 1000 else f"{microns:.3g} µm"
