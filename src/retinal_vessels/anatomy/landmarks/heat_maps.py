"""The locator's answer: where the disc and the fovea probably are."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import softmax

from retinal_vessels.anatomy.landmarks.crops import CELL, LOCATOR, SIZE_UNIT, Crop, absence
from retinal_vessels.anatomy.landmarks.predictor import Predictor
from retinal_vessels.arrays import AnyArray

_REACH = 2.5  # of a peak, in cells


@dataclass(frozen=True, eq=False)
class HeatMaps:
    """The chance that each cell holds a landmark. What is short of 1 is the chance that none does.

    `places` (s, s, 2) and `radii` (s, s) are in the photograph's pixels. `left` is the logit of a
    left eye.
    """

    crop: Crop
    places: AnyArray
    disc: AnyArray
    radii: AnyArray
    fovea: AnyArray
    left: float

    def peak(self, chances: AnyArray, reach: float = _REACH) -> tuple[AnyArray, AnyArray]:
        """Return the centre of a map's strongest peak, and the chances that make up that peak."""
        strongest = ndimage.gaussian_filter(chances, 1, mode="constant").argmax()
        centre = self.places.reshape(-1, 2)[strongest]
        for _ in range(3):
            cells = np.linalg.norm(self.places - centre, axis=2) / (CELL * self.crop.step)
            near = chances * np.clip(reach + 1 - cells, 0, 1) + np.finfo(float).tiny
            centre = np.average(self.places, axis=(0, 1), weights=near)
        return centre, near

    def discs(self, count: int, least: float) -> Iterator[tuple[AnyArray, float, float]]:
        """Yield the centre, radius and chance of up to `count` discs with the `least` chance."""
        chances = self.disc
        for _ in range(count):
            if chances.sum() < least:
                return
            centre, near = self.peak(chances)
            if near.sum() >= least:
                yield centre, float(np.average(self.radii, weights=near)), float(near.sum())
            chances = (chances - near).clip(0)


def locate(predictor: Predictor, crop: Crop) -> HeatMaps:
    (disc, fovea, size), (no_disc, no_fovea, left) = predictor.predict(LOCATOR, crop)
    cells = np.moveaxis(np.indices(disc.shape), 0, 2)
    return HeatMaps(
        crop,
        places=crop.to_photograph((cells + 0.5) * CELL - 0.5),
        disc=_chances(disc, no_disc),
        radii=np.exp(size / 10).clip(0.1, 6) * SIZE_UNIT * crop.step,
        fovea=_chances(fovea, no_fovea),
        left=float(left),
    )


def _chances(logits: AnyArray, absent: float) -> AnyArray:
    choices = softmax(np.append(logits, absence(absent)).astype(float))
    return choices[:-1].reshape(logits.shape)
