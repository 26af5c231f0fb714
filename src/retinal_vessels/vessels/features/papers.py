"""The two papers' features."""

from itertools import product

import numpy as np
from skimage.color.colorconv import rgb2lab, rgb2luv

from retinal_vessels.arrays import Floats
from retinal_vessels.photograph.channels import gaussian_colour
from retinal_vessels.photograph.contrast import clahe
from retinal_vessels.photograph.surround import fill_surround
from retinal_vessels.photograph.working import WorkingImage
from retinal_vessels.threads import parallel_map
from retinal_vessels.vessels.features.banks import BANKS
from retinal_vessels.vessels.features.gabor import gabor_features
from retinal_vessels.vessels.features.matrix import gather, standardise

OSAREH_NAMES = [
    *BANKS["osareh"].names("line"),
    *(f"{c} at {y}, {x}" for y, x, c in product((-1, 0, 1), (-1, 0, 1), ("L*", "u*", "v*"))),
]


def osareh_features(working: WorkingImage) -> Floats:
    """Return (n, 36): 9 Gabor responses and L*u*v* in a 3x3 window, standardised per image."""
    rgb = fill_surround(working)
    responses = np.moveaxis(gabor_features(1 - rgb[..., 1], "osareh"), 2, 0)
    luv = np.pad(np.moveaxis(rgb2luv(rgb), 2, 0), ((0, 0), (1, 1), (1, 1)), "edge")
    height, width = working.fov.shape
    window = [
        luv[channel, y : y + height, x : x + width] for y, x, channel in product(range(3), repeat=3)
    ]
    return standardise(gather([*responses, *window], working.fov))


def bhuiyan_features(working: WorkingImage) -> Floats:
    """Return (n, 12): Gabor energy at three wavelengths of equalised E, Eλ, L* and green."""
    rgb = fill_surround(working)
    gaussian = gaussian_colour(rgb)
    channels = gaussian[..., 0], gaussian[..., 1], rgb2lab(rgb)[..., 0], rgb[..., 1]
    energies = parallel_map(lambda channel: gabor_features(clahe(channel), "bhuiyan"), channels)
    return gather([plane for three in energies for plane in np.moveaxis(three, 2, 0)], working.fov)
