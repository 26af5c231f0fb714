"""What the user can choose about measuring."""

from dataclasses import dataclass

from retinal_vessels.errors import InputError
from retinal_vessels.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class MeasureSettings(Settings):
    pixel_size: float | None = setting(
        None, "The side of one pixel on the retina. Without it, results are in pixels.", (1e-9, 1e6)
    )
    unit: str = setting("µm", "The unit of the pixel size.")
    spur_length: float = setting(
        0.5,
        "A dead end that sticks out by less than this many widths of its parent vessel, plus "
        "2 pixels, is removed.",
        (0, 10),
    )
    hole_width: float = setting(
        0.5,
        "A small hole narrower than this share of the mean vessel width is taken for the light "
        "reflex and filled.",
        (0, 2),
    )
    gap: int = setting(
        3, "A hairline vessel is joined across a break of up to this many pixels.", (0, 10)
    )
    widest_vessels: int = setting(
        6, "How many arteries make the CRAE, and veins the CRVE. Knudtson uses six.", (2, 12)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.unit.strip():
            raise InputError("The unit is empty. Name the unit of the pixel size, such as µm.")

    @property
    def scale(self) -> float:
        """The length of one pixel in `result_unit`."""
        return self.pixel_size or 1.0

    @property
    def result_unit(self) -> str:
        return "px" if self.pixel_size is None else self.unit
