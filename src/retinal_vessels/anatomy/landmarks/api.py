"""Finding an eye's landmarks."""

import numpy as np

from retinal_vessels.anatomy.landmarks.crops import WIDE, Crop
from retinal_vessels.anatomy.landmarks.disc import OutlinedDisc, find_disc, outline_near
from retinal_vessels.anatomy.landmarks.fovea import find_fovea
from retinal_vessels.anatomy.landmarks.heat_maps import HeatMaps, locate
from retinal_vessels.anatomy.landmarks.predictor import Predictor
from retinal_vessels.anatomy.landmarks.result import Landmarks, circle_of, laterality_of
from retinal_vessels.anatomy.model import AnatomyModelLike, load_anatomy_model
from retinal_vessels.photograph import scale
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.vessels.registry import DEFAULT_MODEL

__all__ = ["ALGORITHM_VERSION", "Landmarks", "circle_of", "find_landmarks", "laterality_of"]

ALGORITHM_VERSION = 1  # rises when the same model gives other landmarks
NO_DISC = "no optic disc was found in the picture"
MOSTLY_OUTSIDE = "too little of the optic disc is in the picture to outline it"
_LEAST_SHOWN = 0.4  # of the disc's area
_WIDEST = 24  # disc radii across a crop, beyond which the locator sees too little of the eye
_USUAL = 16  # the same, in an ordinary photograph
_SURE_OF_SIDE = 2.0  # the two networks' logits together
_PLAIN_CHANCE, _PLAIN_DISC = 0.9, 7  # the locator's chance and the outliner's logit, at a glance


def find_landmarks(photograph: Photograph, model: AnatomyModelLike = DEFAULT_MODEL) -> Landmarks:
    """Find the optic disc, the fovea, and whether this is a right or a left eye."""
    predictor = Predictor(photograph, load_anatomy_model(model, "disc"))
    wide, outline = _search(predictor)
    if outline is None:
        return Landmarks(None, None, NO_DISC, *find_fovea(wide, photograph.fov, None))
    mask, disc = outline.draw(photograph.fov)
    if np.count_nonzero(mask) < _LEAST_SHOWN * np.pi * disc[2] ** 2:
        return Landmarks(None, None, MOSTLY_OUTSIDE, *find_fovea(wide, photograph.fov, None))
    if wide.crop.side > _WIDEST * disc[2]:
        wide = locate(predictor, Crop.upright(disc[:2], _USUAL * disc[2], WIDE))
    fovea, fovea_reason = find_fovea(wide, photograph.fov, disc)
    laterality = laterality_of(disc, fovea) if fovea else _side(wide.left + outline.left)
    return Landmarks(mask, disc, "", fovea, fovea_reason, laterality)


def find_disc_size(photograph: Photograph) -> float | None:
    """Return the diameter of a usual disc in this eye, from which the photograph has its scale.

    Most photographs plainly show an ordinary field, and get only a glance.
    """
    predictor = Predictor(photograph, load_anatomy_model(DEFAULT_MODEL, "disc"), with_mirror=False)
    for centre, radius, _ in locate(predictor, Crop.whole(photograph.fov)).discs(1, _PLAIN_CHANCE):
        outline = outline_near(predictor, centre, radius)
        size = 2 * outline.circle()[1] if outline and outline.sureness > _PLAIN_DISC else 0
        if photograph.fov_width < scale.WIDE * scale.DISCS_ACROSS * size:
            return size
    found = find_landmarks(photograph)
    return scale.usual_disc(found.disc, found.fovea) if found.disc else None


def _search(predictor: Predictor) -> tuple[HeatMaps, OutlinedDisc | None]:
    """Look for the disc in the whole FOV, and then in its middle, where a wide field has it."""
    whole = locate(predictor, Crop.whole(predictor.photograph.fov))
    if outline := find_disc(predictor, whole):
        return whole, outline
    middle = locate(predictor, Crop.upright(whole.crop.centre, whole.crop.side / 2, WIDE))
    if outline := find_disc(predictor, middle, least=4):
        return middle, outline
    return whole, None


def _side(left: float) -> str:
    if abs(left) < _SURE_OF_SIDE:
        return ""
    return "left" if left > 0 else "right"
