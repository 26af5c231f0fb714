"""Our own features, first step: what the retina looks like at each pixel."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import Floats
from retinal_vessels.features.banks import BANKS, GaborBank
from retinal_vessels.features.gabor import summarise
from retinal_vessels.features.matrix import gather, in_typical_units
from retinal_vessels.preprocess.contrast import blur, darkness
from retinal_vessels.preprocess.surround import fill_surround
from retinal_vessels.preprocess.working import WorkingImage
from retinal_vessels.threads import parallel_map

_LONG_BANK = GaborBank(sigmas=(1.0,), wavelengths=(5.0,), aspect=0.2, orientations=16)


def local_features(working: WorkingImage) -> Floats:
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
