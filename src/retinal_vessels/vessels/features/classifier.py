"""The ``tuned`` features of the SVM and the GMM. None of them was fitted to labels.

All measure local contrast. None measures colour itself, in which cameras differ.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import ndimage
from scipy.special import expit

from retinal_vessels.arrays import Floats, Mask
from retinal_vessels.photograph.contrast import blur, darkness
from retinal_vessels.photograph.working import WorkingImage
from retinal_vessels.threads import parallel_map
from retinal_vessels.vessels.features.banks import BANKS, GaborBank
from retinal_vessels.vessels.features.darkness import measure_darkness
from retinal_vessels.vessels.features.gabor import summarise
from retinal_vessels.vessels.features.matrix import gather, in_typical_units, standard_scores

_LONG_BANK = GaborBank(sigmas=(0.8, 1.6), wavelengths=(3.5, 8.0), aspect=0.15, orientations=20)
_CONTEXT_BANK = GaborBank(sigmas=(0.8, 1.4, 2.4), wavelengths=(4.0, 7.0, 12.0), aspect=0.3)
CLASSIFIER_NAMES = [
    *BANKS["tuned"].names("line", "spot", "edge"),
    *_LONG_BANK.names("long line", "long edge"),
    *("narrow darkness", "darkness", "smooth darkness", "smooth narrow darkness"),
    *("below the peak within 5", "below the peak within 9", "local contrast"),
    *("near bright lesions", "red darkness", "green darkness", "near the rim"),
    *(f"{shade} top-hat {size}" for shade in ("dark", "bright") for size in (5, 11, 21)),
    *("vesselness", "smooth vesselness", "highest vesselness within 5"),
    *("vessels within 3", "vessels within 10"),
    *_CONTEXT_BANK.names("line of vesselness", "spot of vesselness"),
]


def classifier_features(working: WorkingImage) -> Floats:
    """Return (n, 44): 33 features of the pixel itself, and 11 of the vesselness around it."""
    dark = measure_darkness(working)
    lines, spots, edges = _compress(dark.responses(BANKS["tuned"], ["even", "weakest", "odd"]))
    long_lines, long_edges = _compress(dark.responses(_LONG_BANK, ["even", "odd"]))
    smooth = ndimage.gaussian_filter(dark.whole, 0.7)
    narrow = np.arcsinh(dark.narrow)
    top_hats = _compress_each(
        *(partial(ndimage.white_tophat, smooth, size) for size in (5, 11, 21)),
        *(partial(ndimage.black_tophat, smooth, size) for size in (5, 11, 21)),
    )
    contrasts = _compress_each(
        dark.whole.copy,
        smooth.copy,
        partial(ndimage.gaussian_filter, dark.narrow, 1.2),
        lambda: ndimage.maximum_filter(smooth, 5) - smooth,  # places the edge at half height
        lambda: ndimage.maximum_filter(smooth, 9) - smooth,
        partial(blur, np.abs(dark.whole), 6),
        partial(blur, np.minimum(dark.whole, 0), 4),  # near bright lesions
        lambda: ndimage.gaussian_filter(darkness(dark.rgb[..., 0], dark.fov), 1),
        lambda: ndimage.gaussian_filter(darkness(dark.rgb[..., 1], dark.fov), 0.7),
    )
    rim = np.arcsinh(dark.near_rim())
    # The finest filters count as much as all the rest, which keeps thin vessels sharp.
    fine = edges[0] + long_lines[0]
    coarse = lines[1] + lines[3] + narrow + top_hats[0] + top_hats[1]
    vesselness = standard_scores(fine / 2 + coarse / 5 - rim, dark.fov)
    planes = [*lines, *spots, *edges, *long_lines, *long_edges, narrow, *contrasts, rim]
    planes += [plane / 2 for plane in top_hats]  # their spread would otherwise dominate the PCA
    return gather([*planes, *_context(vesselness, dark.fov)], dark.fov)


def _context(vesselness: Floats, fov: Mask) -> list[Floats]:
    """Describe the vesselness around each pixel, which lets a classifier bridge gaps."""
    limited = 2 * np.tanh(0.4 * (vesselness - 2)) + 1.5
    vessel = expit(3.5 * (vesselness - 1.2))
    lines = summarise(limited, _CONTEXT_BANK, ["even", "weakest"]).reshape(-1, *fov.shape)
    return [
        1.5 * limited,
        1.5 * ndimage.gaussian_filter(limited, 1),
        1.5 * ndimage.maximum_filter(limited, 5),
        3 * blur(vessel, 3),
        4 * blur(vessel, 10),
        *_compress(in_typical_units(lines, fov)),
    ]


def _compress(planes: Floats) -> Floats:
    """Keep faint values linear and make strong ones logarithmic, in place."""
    return np.arcsinh(planes, out=planes)


def _compress_each(*operations: Callable[[], Floats]) -> list[Floats]:
    return parallel_map(lambda operation: _compress(operation()), operations)
