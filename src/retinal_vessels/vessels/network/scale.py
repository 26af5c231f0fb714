"""The scale at which the vessel network works."""

from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.photograph.working import WorkingImage

STRIDE = 32  # of the coarsest level: the sides of an input are multiples of it
SMALLEST, LARGEST = 1024, 1408  # FOV diameters to work at


def working_diameter(photograph: Photograph) -> float:
    """Return the FOV's width at the network's scale, which is finer for a large photograph."""
    return min(max(photograph.diameter * 0.7, SMALLEST), LARGEST)


def working_image(photograph: Photograph) -> WorkingImage:
    return photograph.working(working_diameter(photograph))
