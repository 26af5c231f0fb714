"""Running the artery/vein network on a photograph."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import expit

from retinal_vessels.anatomy.kinds.pieces import FINER
from retinal_vessels.anatomy.model import AnatomyModel
from retinal_vessels.arrays import Bytes, Floats
from retinal_vessels.networks.runtime import image_planes
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.photograph.working import WorkingImage
from retinal_vessels.vessels.network import scale as vessel_scale

GRAPH = "network.onnx"
SMALLEST, LARGEST = 768, 960  # FOV diameters to work at
STRIDE = 32  # of the network's coarsest level
_LARGE = 1600  # from this diameter, it is quicker to shrink the vessel network's working image
_BLUEST = 1.25  # no retina is this much brighter in blue than in red


class Reading(NamedTuple):
    """The artery map's values, and the share of vessel pixels that is expected to be right."""

    values: Bytes
    certainty: float


def run_network(working: WorkingImage, model: AnatomyModel) -> Reading:
    image = network_input(working)
    ((logits, vessel_logits),) = model.run(GRAPH, {"image": image}, ["logits"])[0]
    on_vessels = logits[(vessel_logits > 0) & (image[0, 3, ::FINER, ::FINER] > 0)]
    certainty = float(expit(np.abs(on_vessels)).mean()) if len(on_vessels) else 0.5
    values = np.rint(255 * expit(_on_whole_frame(logits, working))).astype(np.uint8)
    return Reading(values, certainty)


def network_input(working: WorkingImage) -> Bytes:
    return image_planes(working.pixels, working.fov, STRIDE)


def working_image(photograph: Photograph) -> WorkingImage:
    """Return a photograph at the network's scale, with red and blue put back if swapped."""
    diameter = min(max(photograph.diameter, SMALLEST), LARGEST)
    if photograph.diameter > _LARGE:
        finer = vessel_scale.working_image(photograph)
        working = finer.resized(diameter / vessel_scale.working_diameter(photograph))
    else:
        working = photograph.working(diameter)
    red, _, blue = working.pixels[::8, ::8][working.fov[::8, ::8]].sum(axis=0)
    return replace(working, pixels=working.pixels[..., ::-1]) if blue > _BLUEST * red else working


def _on_whole_frame(logits: Floats, working: WorkingImage) -> Floats:
    """Move the network's output, which shows only the FOV's box, to a grid over the photograph."""
    corner = np.array([side.start for side in working.box])
    scale = np.array(working.fov.shape) / ([side.stop for side in working.box] - corner) / FINER
    size = working.photograph_shape * scale
    shape = np.rint(size).astype(int)
    step = size / shape
    offset = (step - 1) / 2 - corner * scale
    return ndimage.affine_transform(logits, step, offset, tuple(shape), order=1, mode="nearest")
