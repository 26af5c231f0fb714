"""Photographs with labels of the disc, the fovea, or arteries and veins."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from retinal_vessels.io.datasets import Case
from retinal_vessels.io.files import Source
from retinal_vessels.photograph.photograph import Photograph


@dataclass(frozen=True, eq=False)
class AnatomyExample:
    """A photograph and whichever labels it has. None means unlabelled, not absent from the eye.

    `disc_mask` is a mask (H, W), and an empty one says that the photograph shows no disc. `fovea`
    is (y, x), and so is `disc_centre`, for a disc that has no mask. `kinds` is (H, W) with 0 none,
    1 artery, 2 vein and 3 both, or a red, blue and green image. Images are arrays or files.
    `laterality`, "right" or "left", is needed only where the disc and the fovea do not tell it.
    """

    image: Photograph | ArrayLike | Source
    disc_mask: ArrayLike | Source | None = None
    fovea: tuple[float, float] | None = None
    kinds: ArrayLike | Source | None = None
    disc_centre: tuple[float, float] | None = None
    laterality: str = ""

    def teaches(self, method: str) -> bool:
        """Say whether it has labels for the method "disc" or "kinds"."""
        if method == "kinds":
            return self.kinds is not None
        return any(label is not None for label in (self.disc_mask, self.disc_centre, self.fovea))


def as_anatomy_example(item: AnatomyExample | Case) -> AnatomyExample:
    if isinstance(item, AnatomyExample):
        return item
    return AnatomyExample(
        item.image_file, item.disc_file, item.fovea, item.kinds_file, item.disc_centre
    )
