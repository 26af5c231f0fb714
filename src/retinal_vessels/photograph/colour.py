"""The colour spaces that the two papers use. Each takes float32 RGB (h, w, 3) from 0 to 1."""

import numpy as np
from skimage.color.colorconv import rgb2lab, rgb2luv

from retinal_vessels.arrays import Floats

_XYZ_FROM_RGB = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
_GAUSSIAN_FROM_XYZ = np.array([[-0.48, 1.2, 0.28], [0.48, 0, -0.4], [1.18, -1.3, 0]])


def green(rgb: Floats) -> Floats:
    return rgb[..., 1]


def inverted_green(rgb: Floats) -> Floats:
    """Return the channel in which vessels are brightest against the retina."""
    return 1 - rgb[..., 1]


def luv(rgb: Floats) -> Floats:
    return rgb2luv(rgb)


def lab(rgb: Floats) -> Floats:
    return rgb2lab(rgb)


def gaussian_colour(rgb: Floats) -> Floats:
    """Return E, Eλ and Eλλ of the Gaussian colour model (Bhuiyan et al., eqs. 1 and 3)."""
    return rgb @ (_GAUSSIAN_FROM_XYZ @ _XYZ_FROM_RGB).T.astype(np.float32)
