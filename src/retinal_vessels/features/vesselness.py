"""Our own features, second step: one measure of vesselness, and how it runs on around a pixel."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage
from scipy.special import expit

from retinal_vessels.arrays import Floats
from retinal_vessels.features.banks import GaborBank
from retinal_vessels.features.gabor import summarise
from retinal_vessels.features.matrix import gather, in_typical_units
from retinal_vessels.preprocess.contrast import blur
from retinal_vessels.preprocess.working import WorkingImage
from retinal_vessels.threads import parallel_map

# One weight for each column of `local_features`, chosen on DRIVE training and CHASE_DB1.
_WEIGHTS = np.array(
    [
        *(-0.35, 0.55, 0.2, 0.75),  # lines, from fine to wide
        *(0, 0.3, -0.15, 0),  # the weakest line response
        *(1.35, -0.55, -0.2, 0.7),  # edges
        *(1, 0.1),  # long lines
        *(0.25, 0.2),  # darkness
        *(0.5, 0.35, 0, 0.2, 0.6, -0.1),  # top-hats
        *(-0.1, 0, 0.25),  # depth below the nearest peak, and local contrast
        *(1.05, -2.1),  # nearness of bright lesions (negative) and of the rim
    ],
    np.float32,
)
_CONTEXT_BANK = GaborBank(sigmas=(1.0, 2.0), wavelengths=(5.0, 10.0), aspect=0.3)
_CONTINUITY_BANK = GaborBank(sigmas=(1.1,), wavelengths=(5.5,), aspect=0.25)
_FLOOR = 0.38  # below it lies the background's texture, which must not form clusters of its own
CONTINUOUS = 0.234  # the continuity above which a weak pixel lies on a line


def vesselness(working: WorkingImage, local: Floats) -> Floats:
    """Sum the local features into an (h, w) measure, in standard deviations over its median."""
    evidence = local @ _WEIGHTS
    return working.spread((evidence - np.median(evidence[::5])) / (evidence.std() + 1e-6))


def classifier_features(working: WorkingImage, local: Floats) -> Floats:
    """Return (n, 36): the local features, and 9 of the vesselness nearby, which bridge gaps."""
    fov = working.fov
    log_odds = 3.5 * (vesselness(working, local) - 1.2)
    probability, evidence = expit(log_odds), 2 * np.tanh(log_odds / 6) + 1.5
    lines = summarise(evidence, _CONTEXT_BANK, ["even", "weakest"]).reshape(-1, *fov.shape)
    operations: list[Callable[[], Floats]] = [
        lambda: 1.5 * evidence,
        lambda: 1.5 * ndimage.gaussian_filter(evidence, 1),
        lambda: 1.5 * ndimage.maximum_filter(evidence, 5),
        lambda: 3 * blur(probability, 3),
        lambda: 4 * blur(probability, 10),
    ]
    planes = parallel_map(lambda operation: operation(), operations)
    context = gather([*planes, *np.arcsinh(in_typical_units(lines, fov))], fov)
    return np.concatenate([local.T, context.T]).T


def cluster_features(working: WorkingImage, local: Floats) -> Floats:
    """Return (n, 2): vesselness, and its continuity along a line.

    Clustering weighs all features alike. Given the local ones, it would split a retina by whatever
    varies most.
    """
    fov = working.fov
    plane = vesselness(working, local)
    plane = (plane + ndimage.uniform_filter(plane, 3)) / 2
    strongest, weakest = summarise(plane.clip(-0.25, 1.5), _CONTINUITY_BANK, ["even", "weakest"])
    continuity = (strongest[0] + 0.4 * weakest[0])[fov]
    noise = 2.2 * np.median(np.abs(continuity[::5]))  # a clean photograph can be followed further
    continuity /= continuity.std() ** 0.3 * noise**0.7 + 1e-6
    above = plane[fov] + 0.26 * (continuity - 1) - _FLOOR
    return np.array([np.maximum(above, 0.03 * above), continuity / 10]).T
