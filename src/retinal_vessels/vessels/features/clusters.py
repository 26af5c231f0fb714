"""The ``tuned`` features of fuzzy C-means. None of them was fitted to labels."""

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import Floats
from retinal_vessels.photograph.working import WorkingImage
from retinal_vessels.vessels.features.banks import GaborBank
from retinal_vessels.vessels.features.darkness import Darkness, measure_darkness
from retinal_vessels.vessels.features.gabor import summarise
from retinal_vessels.vessels.features.matrix import standard_scores

_EDGE_BANK = GaborBank(sigmas=(0.8,), wavelengths=(3.2,), aspect=0.4)
_LINE_BANK = GaborBank(sigmas=(1.4, 2.4), wavelengths=(5.6, 9.6), aspect=0.4)
_LONG_BANK = GaborBank(sigmas=(1.0,), wavelengths=(5.0,), aspect=0.2, orientations=16)
_CONTINUITY_BANK = GaborBank(sigmas=(1.0,), wavelengths=(5.0,), aspect=0.25)
_TEXTURE = 0.5  # standard deviations of vesselness that the background's texture reaches
_NOISE = 2.5  # standard deviations of its own noise that continuity must pass
_SLOPE_BELOW = 0.03  # keeps the background in order, for the ROC curve
_MAD_TO_SIGMA = 1.4826


def cluster_features(working: WorkingImage) -> Floats:
    """Return (n, 2): vesselness, and its continuity along a line.

    Each is positive where it stands out from the background, and nearly flat below that, so that
    the background's texture forms no clusters of its own.
    """
    fov = working.fov
    vesselness = _vesselness(measure_darkness(working))
    # Clipping makes a long faint line answer as strongly as a short dark one.
    clipped = vesselness.clip(-0.25, 1.5)
    strongest, weakest = summarise(clipped, _CONTINUITY_BANK, ["even", "weakest"])[:, 0]
    continuity = standard_scores(strongest + weakest / 2, fov)[fov]
    noise = _MAD_TO_SIGMA * np.median(np.abs(continuity))
    excess = np.array([vesselness[fov] - _TEXTURE, continuity - _NOISE * noise])
    return np.maximum(excess, _SLOPE_BELOW * excess).T


def _vesselness(dark: Darkness) -> Floats:
    """Add seven signs of a vessel with equal weights, as (h, w) standard scores."""
    smooth = ndimage.gaussian_filter(dark.whole, 0.7)
    signs = [
        *dark.responses(_EDGE_BANK, ["odd"])[0],
        *dark.responses(_LINE_BANK, ["even"])[0],
        *dark.responses(_LONG_BANK, ["even"])[0],
        ndimage.gaussian_filter(dark.narrow, 0.7),
        ndimage.white_tophat(smooth, (5, 5)),
        ndimage.white_tophat(smooth, (11, 11)),
    ]
    total = np.arcsinh(signs).sum(axis=0) - 2 * dark.near_rim()
    return ndimage.gaussian_filter(standard_scores(total, dark.fov), 0.7)
