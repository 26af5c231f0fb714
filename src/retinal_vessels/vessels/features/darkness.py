"""The image that the ``tuned`` features are computed from, and its responses to Gabor filters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import Floats, Mask
from retinal_vessels.photograph.contrast import blur, darkness
from retinal_vessels.photograph.surround import fill_surround
from retinal_vessels.photograph.working import WorkingImage
from retinal_vessels.vessels.features.banks import GaborBank
from retinal_vessels.vessels.features.gabor import Summary, summarise
from retinal_vessels.vessels.features.matrix import in_typical_units

_MOSTLY_GREEN = np.array([0.15, 0.8, 0.05], np.float32)  # less noisy than green alone
_DIM_RIM = 1  # working pixels, beyond those that `fill_surround` always replaces
_WIDEST_VESSEL = 15  # working pixels


@dataclass(frozen=True, eq=False)
class Darkness:
    """How much darker each pixel (h, w) is than its surroundings, in units of the usual contrast.

    `whole` is measured against the median around the pixel. `narrow` keeps only what is as narrow
    as a vessel, so that the edge of the disc or of a lesion does not look like a line. Both are of
    a mostly green mix of `rgb` (h, w, 3), the working image with its surround filled.
    """

    whole: Floats
    narrow: Floats
    fov: Mask
    rgb: Floats

    def responses(self, bank: GaborBank, summaries: Sequence[Summary]) -> Floats:
        """Return (summaries, filters, h, w), each in units of its own noise."""
        return in_typical_units(summarise(np.arcsinh(self.narrow), bank, summaries), self.fov)

    def near_rim(self) -> Floats:
        """Return (h, w): 0 well inside the FOV, and about 1.5 on its rim."""
        return 3 * (1 - blur(self.fov.astype(np.float32), 5))


def measure_darkness(working: WorkingImage) -> Darkness:
    fov = working.fov
    inner = ndimage.minimum_filter(fov, 2 * _DIM_RIM + 1, mode="constant")
    rgb = fill_surround(replace(working, fov=inner))
    whole = darkness(rgb @ _MOSTLY_GREEN, fov)
    broad = ndimage.grey_opening(ndimage.gaussian_filter(whole, 1), (_WIDEST_VESSEL,) * 2)
    narrow = whole - ndimage.gaussian_filter(broad, 2)
    return Darkness(whole, narrow - np.median(narrow[fov]), fov, rgb)
