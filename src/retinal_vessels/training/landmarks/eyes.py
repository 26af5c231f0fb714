"""Labelled photographs, made small for training."""

from dataclasses import dataclass

import numpy as np

from retinal_vessels.anatomy.examples import AnatomyExample
from retinal_vessels.anatomy.landmarks.crops import Crop
from retinal_vessels.anatomy.landmarks.result import circle_of, laterality_of
from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.errors import InputError, require_choice
from retinal_vessels.io.anatomy_labels import load_disc
from retinal_vessels.io.files import FILES, source_name
from retinal_vessels.photograph.photograph import as_photograph

SIZE = 512
_USUAL_RADIUS = 0.07 * SIZE  # only to frame a disc whose size is not labelled
_SIDES = {"left": 1, "right": -1, "": 0}


@dataclass(frozen=True, eq=False)
class Eye:
    """A whole FOV in a square of `SIZE` pixels. What is not labelled is None.

    A `disc_mask` with no `disc` centre says that there is no disc. `side` is 1 for a left eye, -1
    for a right one, and 0 if unknown. `decoy` is a place that could be mistaken for a disc.
    """

    pixels: Bytes
    fov: Mask
    disc_mask: Mask | None
    disc: AnyArray | None
    radius: float
    fovea: AnyArray | None
    side: int
    decoy: AnyArray | None = None


def read_eye(example: AnatomyExample) -> Eye:
    photograph = as_photograph(example.image)
    image = photograph.image
    name = source_name(image) if isinstance(image, FILES) else "a photograph"
    whole = Crop.whole(photograph.fov)
    crop = Crop.upright(whole.centre, whole.side, SIZE)

    def placed(what: str, point: tuple[float, float] | None) -> AnyArray | None:
        if point is None:
            return None
        if np.shape(point) != (2,) or not np.abs(point - crop.centre).max() < crop.side:
            raise InputError(f"The {what} of {name}, {point}, is not a (y, x) in or near it.")
        return crop.from_photograph(point)

    disc, fovea = placed("disc's centre", example.disc_centre), placed("fovea", example.fovea)
    mask, radius = None, _USUAL_RADIUS
    if example.disc_mask is not None:
        given = load_disc(example.disc_mask, photograph.fov.shape, f"the disc mask of {name}")
        mask, disc = crop.cut(given) > 127, None
        if mask.any():
            *centre, radius = circle_of(mask)
            disc = np.array(centre)
    laterality = example.laterality or laterality_of(disc, fovea)
    require_choice("laterality", laterality, _SIDES)
    pixels = crop.cut(photograph.pixels)
    if photograph.bright_vessels:
        pixels = 255 - pixels
    fov = crop.cut(photograph.fov) > 127
    return Eye(pixels, fov, mask, disc, radius, fovea, _SIDES[laterality])
