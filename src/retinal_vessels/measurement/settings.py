"""What the user can choose about measuring."""

from dataclasses import dataclass, replace
from typing import Literal

from retinal_vessels.errors import InputError
from retinal_vessels.settings import Settings, setting
from retinal_vessels.tree.flaws import Cleaning

ALGORITHM_VERSION = 6  # rises whenever the same input gives other numbers
FROM_DISC = "disc"
_UNITS = {  # by their length in µm. Case folding makes the micro sign a Greek mu
    1e-3: ("nm", "nanometre", "nanometer"),
    1.0: ("\N{GREEK SMALL LETTER MU}m", "um", "micron", "micrometre", "micrometer"),
    1e3: ("mm", "millimetre", "millimeter"),
    1e4: ("cm", "centimetre", "centimeter"),
    1e6: ("m", "metre", "meter"),
}
_MICRONS = {name: length for length, names in _UNITS.items() for name in names}


@dataclass(frozen=True, kw_only=True)
class MeasureSettings(Settings):
    pixel_size: float | Literal["disc"] | None = setting(
        None,
        "The side of one pixel on the retina, or 'disc' to estimate it from the optic disc's "
        "size. Without it, results are in pixels.",
        (1e-9, 1e6),
    )
    unit: str = setting("µm", "The unit of the pixel size.")
    disc_size: float = setting(
        1800.0,
        "The optic disc's diameter in µm, which is assumed when the pixel size is 'disc'.",
        (250, 5000),
    )
    spur_length: float = setting(
        Cleaning.spur_length,
        "A dead end that sticks out by less than this many widths of its parent vessel, plus "
        "2 pixels, is removed.",
        (0, 10),
    )
    hole_width: float = setting(
        Cleaning.hole_width,
        "A small hole narrower than this share of the mean vessel width is taken for the light "
        "reflex and filled.",
        (0, 2),
    )
    gap: int = setting(
        Cleaning.gap,
        "A hairline vessel is joined across a break of up to this many pixels.",
        (0, 10),
    )
    widest_vessels: int = setting(
        6, "How many arteries make the CRAE, and veins the CRVE. Knudtson uses six.", (2, 12)
    )
    quadrants: bool = setting(False, "Also summarise the four quadrants of zone C.")
    etdrs_grid: bool = setting(False, "Also summarise the nine subfields of the ETDRS grid.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.unit.strip():
            raise InputError("The unit is empty. Name the unit of the pixel size, such as µm.")
        if self.pixel_size == FROM_DISC and self.microns is None:
            raise InputError(
                f"A pixel size cannot be estimated in {self.unit!r}. Choose µm or mm as the unit."
            )

    def without_scale(self) -> "MeasureSettings":
        """Return the settings that decide the numbers in pixels."""
        usual = MeasureSettings
        return replace(self, pixel_size=None, unit=usual.unit, disc_size=usual.disc_size)

    @property
    def cleaning(self) -> Cleaning:
        return Cleaning(self.spur_length, self.hole_width, self.gap)

    @property
    def microns(self) -> float | None:
        """The length of `unit` in µm, or None if it is not a known unit of length."""
        return _MICRONS.get(self.unit.strip().casefold().removesuffix("s"))
