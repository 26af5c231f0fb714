"""The outliner's answer: whether a place shows the optic disc, and its outline."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import expit, logit

from retinal_vessels.anatomy.landmarks.crops import CLOSE, CLOSE_RADII, OUTLINER, Crop
from retinal_vessels.anatomy.landmarks.heat_maps import HeatMaps
from retinal_vessels.anatomy.landmarks.predictor import Predictor
from retinal_vessels.anatomy.landmarks.result import circle_of
from retinal_vessels.arrays import AnyArray, Floats, Mask
from retinal_vessels.photograph.fov import fill_holes, largest_region
from retinal_vessels.photograph.resample import resize

_CANDIDATES = 3
_FAINTEST = 0.05  # the locator's chance from which a place is shown to the outliner
_ZOOMS = (1, 0.88, 1.12)  # of the crops whose outlines are averaged
_LEAST_AREA = 0.02  # of a crop
_SMALLEST_RADIUS = 2  # pixels


@dataclass(frozen=True, eq=False)
class OutlinedDisc:
    """A map of the whole disc, which covers an upright `crop` and is over 0.5 inside the disc.

    `sureness` is the logit that it is a disc at all, and `left` that it is a left eye's.
    """

    crop: Crop
    values: Floats
    sureness: float
    left: float

    def circle(self) -> tuple[AnyArray, float]:
        """Return the centre and the radius in the photograph."""
        *centre, radius = circle_of(self.values > 0.5)
        cell = self.crop.size / len(self.values)
        in_crop = np.add(centre, 0.5) * cell - 0.5
        return self.crop.to_photograph(in_crop), radius * cell * self.crop.step

    def draw(self, fov: Mask) -> tuple[Mask, tuple[float, float, float]]:
        """Return the disc's pixels within a FOV, and the circle of all of it."""
        side = round(self.crop.side)
        corner = np.rint(self.crop.centre - (side - 1) / 2).astype(int)
        whole = resize(self.values, (side, side), cubic=True) > 0.5
        first, last = corner.clip(0, fov.shape), (corner + side).clip(0, fov.shape)
        box, within = (tuple(map(slice, first - at, last - at)) for at in (0, corner))
        mask = np.zeros(fov.shape, bool)
        mask[box] = whole[within] & fov[box]
        y, x, radius = circle_of(whole)
        return mask, (y + int(corner[0]), x + int(corner[1]), radius)


def find_disc(predictor: Predictor, wide: HeatMaps, *, least: float = 0) -> OutlinedDisc | None:
    """Outline the place that both networks like best, if their logits add up to over `least`."""
    best = None
    for centre, radius, chance in wide.discs(_CANDIDATES, _FAINTEST):
        if not (rough := outline_near(predictor, centre, radius)):
            continue
        if not (close := outline_near(predictor, *rough.circle())):
            continue
        evidence = close.sureness + logit(min(chance, 0.95))
        if close.sureness > 0 and evidence > least:
            best, least = close, evidence
    return best and outline_near(predictor, *best.circle(), _ZOOMS)


def outline_near(
    predictor: Predictor, centre: AnyArray, radius: float, zooms: tuple[float, ...] = (1,)
) -> OutlinedDisc | None:
    """Outline a disc of about this place and size, from crops at several `zooms`."""
    if radius < _SMALLEST_RADIUS:
        return None
    side = round(CLOSE_RADII * radius)
    centre = np.rint(centre - (side - 1) / 2) + (side - 1) / 2  # the crop holds whole pixels
    maps, facts = [], []
    for zoom in zooms:
        (logits,), found = predictor.predict(OUTLINER, Crop.upright(centre, side * zoom, CLOSE))
        cells = ((np.arange(CLOSE) + 0.5) / CLOSE - 0.5) / zoom * len(logits)
        grid = np.meshgrid(*[cells + (len(logits) - 1) / 2] * 2, indexing="ij")
        maps.append(ndimage.map_coordinates(expit(logits), grid, order=1))
        facts.append(found)
    values = _one_piece(ndimage.gaussian_filter(np.mean(maps, axis=0), 1.5))
    if values is None:
        return None
    sureness, left = np.mean(facts, axis=0)
    return OutlinedDisc(Crop.upright(centre, side, CLOSE), values, float(sureness), float(left))


def _one_piece(values: Floats) -> Floats | None:
    """Keep the largest region and fill its holes, leaving the values along its edge as they are."""
    region = largest_region(values > 0.5)
    if region.mean() < _LEAST_AREA:
        return None
    inside = fill_holes(region)
    kept = values * ndimage.maximum_filter(inside, 5)
    return np.maximum(kept, ndimage.minimum_filter(inside, 5))
