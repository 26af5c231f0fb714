"""Every channel and contrast step by name. Colours are float32 RGB (h, w, 3), from 0 to 1."""

from collections.abc import Callable

import numpy as np
from skimage.color.colorconv import rgb2lab, rgb2luv

from retinal_vessels.arrays import Floats
from retinal_vessels.errors import require_choice
from retinal_vessels.photograph.contrast import clahe, flatten_background
from retinal_vessels.photograph.surround import fill_surround
from retinal_vessels.photograph.working import WorkingImage

Step = Callable[[Floats], Floats]

_XYZ_FROM_RGB = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
_GAUSSIAN_FROM_XYZ = np.array([[-0.48, 1.2, 0.28], [0.48, 0, -0.4], [1.18, -1.3, 0]])


def gaussian_colour(rgb: Floats) -> Floats:
    """Return E, Eλ and Eλλ of the Gaussian colour model (Bhuiyan et al., eqs. 1 and 3)."""
    return rgb @ (_GAUSSIAN_FROM_XYZ @ _XYZ_FROM_RGB).T.astype(np.float32)


def _plane(convert: Step, index: int) -> Step:
    return lambda rgb: convert(rgb)[..., index]


CHANNELS: dict[str, Step] = {
    "inverted green": lambda rgb: 1 - rgb[..., 1],
    "green": lambda rgb: rgb[..., 1],
    **{name: _plane(rgb2luv, index) for index, name in enumerate(("L*", "u*", "v*"))},
    **{name: _plane(rgb2lab, index) for index, name in enumerate(("a*", "b*"), 1)},
    **{name: _plane(gaussian_colour, i) for i, name in enumerate(("E", "Eλ", "Eλλ"))},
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
