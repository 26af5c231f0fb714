"""What the user can tell the engine about a photograph."""

from dataclasses import dataclass
from typing import Literal

from retinal_vessels.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class PhotographSettings(Settings):
    diameter: float | None = setting(
        None,
        "Width in pixels that a 45° field would have in this photograph. Set it for crops and "
        "wide-field images. By default it is the width of the field of view.",
        (32, 100_000),
    )
    vessels: Literal["auto", "dark", "bright"] = setting(
        "auto", "Whether vessels are darker than the retina, or brighter as in an angiogram."
    )
