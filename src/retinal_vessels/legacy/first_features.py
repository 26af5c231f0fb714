"""The ``tuned`` features of release 0.1, which only the models that it saved still use.

Nothing here may change, or those models would give other results. The weights were fitted on DRIVE
training and CHASE_DB1, and no new model is built on them.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import ndimage
from scipy.special import expit

from retinal_vessels.arrays import Floats
from retinal_vessels.photograph.contrast import blur, darkness
from retinal_vessels.photograph.surround import fill_surround
from retinal_vessels.photograph.working import WorkingImage
from retinal_vessels.threads import parallel_map
from retinal_vessels.vessels.features.banks import BANKS, GaborBank
from retinal_vessels.vessels.features.gabor import summarise
from retinal_vessels.vessels.features.matrix import gather, in_typical_units

_LONG_BANK = GaborBank(sigmas=(1.0,), wavelengths=(5.0,), aspect=0.2, orientations=16)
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


def _local_features(working: WorkingImage) -> Floats:
    """Return (n, 27): lines, spots and edges at four widths, long thin lines, and top-hats.

    All come from the green channel's local contrast, and none from colour, which cameras differ in.
    """
    fov = working.fov
    dark = darkness(fill_surround(working)[..., 1], fov)
    compressed = np.arcsinh(dark)
    lines = summarise(compressed, BANKS["tuned"], ["even", "weakest", "odd"])
    long_lines = summarise(compressed, _LONG_BANK, ["even", "weakest"])
    smooth = ndimage.gaussian_filter(dark, 0.7)
    operations: list[Callable[[], Floats]] = [
        *(partial(ndimage.white_tophat, smooth, size) for size in (5, 11, 21)),
        *(partial(ndimage.black_tophat, smooth, size) for size in (5, 11, 21)),
        lambda: ndimage.maximum_filter(smooth, 5) - smooth,  # places the edge at half height
        lambda: ndimage.maximum_filter(smooth, 9) - smooth,
        partial(blur, np.abs(dark), 6),
        partial(blur, np.minimum(dark, 0), 4),  # near bright lesions
        lambda: 3 * (1 - blur(fov.astype(np.float32), 5)),  # near the rim
    ]
    planes = [
        *in_typical_units(lines.reshape(-1, *fov.shape), fov),
        *in_typical_units(long_lines[:, 0], fov),
        dark,
        smooth,
        *parallel_map(lambda operation: operation(), operations),
    ]
    features = gather(planes, fov)
    return np.arcsinh(features, out=features)


def _vesselness(working: WorkingImage, local: Floats) -> Floats:
    """Sum the local features into an (h, w) measure, in standard deviations over its median."""
    evidence = local @ _WEIGHTS
    return working.as_image((evidence - np.median(evidence[::5])) / (evidence.std() + 1e-6))


def classifier_features(working: WorkingImage) -> Floats:
    """Return (n, 36): the local features, and 9 of the vesselness nearby, which bridge gaps."""
    fov, local = working.fov, _local_features(working)
    log_odds = 3.5 * (_vesselness(working, local) - 1.2)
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


def cluster_features(working: WorkingImage) -> Floats:
    """Return (n, 2): vesselness, and its continuity along a line.

    Clustering weighs all features alike. Given the local ones, it would split a retina by whatever
    varies most.
    """
    fov = working.fov
    plane = _vesselness(working, _local_features(working))
    plane = (plane + ndimage.uniform_filter(plane, 3)) / 2
    strongest, weakest = summarise(plane.clip(-0.25, 1.5), _CONTINUITY_BANK, ["even", "weakest"])
    continuity = (strongest[0] + 0.4 * weakest[0])[fov]
    noise = 2.2 * np.median(np.abs(continuity[::5]))  # a clean photograph can be followed further
    continuity /= continuity.std() ** 0.3 * noise**0.7 + 1e-6
    above = plane[fov] + 0.26 * (continuity - 1) - _FLOOR
    return np.array([np.maximum(above, 0.03 * above), continuity / 10]).T
