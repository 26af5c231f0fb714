"""What the analysis has found in a photograph, as the grade and its checks read it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from retinal_vessels.arrays import Mask, bounding_box
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.photograph.scale import DISCS_ACROSS, usual_disc
from retinal_vessels.quality.features import Features, find_features
from retinal_vessels.tree.disc import Disc

if TYPE_CHECKING:
    from retinal_vessels.measurement.result import Measurements

_LEEWAY = 0.9  # of a scale that the eye suggests, since eyes differ
_PROBES = 150  # lines each way on which vessels are counted


@dataclass(frozen=True, eq=False)
class Found:
    """An eye that is only segmented has no `measured`. A person has given what is `corrected`.

    `estimate` is the scene network's width of a 45° field, which stands in for the disc's.
    `by_network` says that the vessels were found as they were for fitting the grade.
    `rim` is the camera's own FOV, if a person has changed it.
    """

    photograph: Photograph
    vessels: Mask
    estimate: float = 0
    measured: "Measurements | None" = None
    fovea: tuple[float, float] | None = None
    corrected: tuple[str, ...] = ()
    by_network: bool = True
    rim: Mask | None = None

    @property
    def disc(self) -> Disc | None:
        return self.measured.disc if self.measured else None

    @cached_property
    def disc_size(self) -> float | None:
        return usual_disc(self.disc, self.fovea) if self.disc else None

    @cached_property
    def diameter(self) -> float:
        """The width in pixels of a 45° field, which is more than a narrow camera's FOV."""
        photograph = self.photograph
        if photograph.settings.diameter:
            return photograph.diameter
        suggested = DISCS_ACROSS * self.disc_size if self.disc_size else self.estimate
        return max(photograph.diameter, _LEEWAY * suggested)

    @property
    def features(self) -> Features:
        return find_features(self.photograph, self.diameter)

    @cached_property
    def vessel_length(self) -> float:
        """The vessels' length in each square of a disc's width, in such widths.

        It is counted from how often they cross rows and columns, as in Buffon's needle problem.
        """
        fov, vessels = self.photograph.fov, self.vessels
        if self.photograph.is_wide_field:  # its periphery has few vessels in any eye
            middle = [(side.start + side.stop) // 2 for side in bounding_box(fov)]
            reach = round(self.diameter / 2)
            box = tuple(slice(max(at - reach, 0), at + reach) for at in middle)
            fov, vessels = fov[box], vessels[box]
        step = max(1, max(fov.shape) // _PROBES)
        crossings = probed = 0
        for mask, visible in ((vessels, fov), (vessels.T, fov.T)):
            lines = mask[::step] & visible[::step]
            crossings += int(np.count_nonzero(lines[:, 1:] > lines[:, :-1]))
            probed += int(np.count_nonzero(visible[::step]))
        return math.pi / 2 * crossings / max(probed, 1) * self.diameter / DISCS_ACROSS
