"""Running the networks on crops of one photograph."""

from dataclasses import dataclass

import numpy as np

from retinal_vessels.anatomy.landmarks.crops import Crop
from retinal_vessels.anatomy.model import AnatomyModel
from retinal_vessels.arrays import Floats
from retinal_vessels.photograph.photograph import Photograph

INPUT, OUTPUTS = "image", ("maps", "facts")


@dataclass(frozen=True)
class Predictor:
    photograph: Photograph
    model: AnatomyModel

    def predict(self, network: str, crop: Crop) -> tuple[Floats, Floats]:
        """Return the logits of a network's maps and facts, averaged with the mirror image's.

        So a mirrored photograph gets the mirrored answer. The last fact is the side of the eye.
        """
        planes = crop.planes(self.photograph.pixels, self.photograph.fov)
        if self.photograph.bright_vessels:
            planes[:3] = 255 - planes[:3]
        (maps, facts), (mirrored_maps, mirrored_facts) = (
            self.model.run(network, {INPUT: np.ascontiguousarray(image[None])}, OUTPUTS)
            for image in (planes, planes[..., ::-1])
        )
        mirrored_facts[0, -1] *= -1
        return (maps[0] + mirrored_maps[0, ..., ::-1]) / 2, (facts[0] + mirrored_facts[0]) / 2
