"""Every channel and contrast step by name, for looking at them one at a time."""

from collections.abc import Callable

import numpy as np

from retinal_vessels.arrays import Floats
from retinal_vessels.errors import require_choice
from retinal_vessels.photograph import colour
from retinal_vessels.photograph.contrast import clahe, flatten_background
from retinal_vessels.photograph.surround import fill_surround
from retinal_vessels.photograph.working import WorkingImage

Step = Callable[[Floats], Floats]


def _plane(convert: Step, index: int) -> Step:
    return lambda rgb: convert(rgb)[..., index]


CHANNELS: dict[str, Step] = {
    "inverted green": colour.inverted_green,
    "green": colour.green,
    **{name: _plane(colour.luv, index) for index, name in enumerate(("L*", "u*", "v*"))},
    **{name: _plane(colour.lab, index) for index, name in enumerate(("a*", "b*"), 1)},
    **{name: _plane(colour.gaussian_colour, i) for i, name in enumerate(("E", "Eλ", "Eλλ"))},
}
CONTRASTS: dict[str, Step] = {
    "none": lambda channel: channel,
    "CLAHE": clahe,
    "flatten background": lambda channel: -flatten_background(channel - min(channel.min(), 0)),
}


def prepare_channel(working: WorkingImage, channel: str, contrast: str = "none") -> Floats:
    """Return one (h, w) channel of a working image, with its surround filled."""
    require_choice("channel", channel, CHANNELS)
    require_choice("contrast", contrast, CONTRASTS)
    return np.ascontiguousarray(CONTRASTS[contrast](CHANNELS[channel](fill_surround(working))))
