"""Running the networks on crops of one photograph."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from retinal_vessels.anatomy.landmarks.crops import Crop
from retinal_vessels.anatomy.model import AnatomyModel
from retinal_vessels.arrays import Bytes, Floats
from retinal_vessels.photograph.photograph import Photograph

INPUT, OUTPUTS = "image", ("maps", "facts")


@dataclass(frozen=True)
class Predictor:
    """`with_mirror` averages with the mirror image, which then gets the mirrored answer."""

    photograph: Photograph
    model: AnatomyModel
    with_mirror: bool = True

    def predict(self, network: str, crop: Crop) -> tuple[Floats, Floats]:
        """Return the logits of a network's maps and facts. The last fact is the side of the eye."""
        look = partial(self._look, network, crop)
        # The glance that gave the photograph its scale has already had some of these answers.
        key = self.model.fingerprint, network, crop.centre.tobytes(), crop.axes.tobytes()
        planes, maps, facts = self.photograph.remember(key, look)
        if not self.with_mirror:
            return maps, facts
        mirrored_maps, mirrored_facts = self._run(network, planes[..., ::-1])
        mirrored_facts[-1] *= -1
        return (maps + mirrored_maps[..., ::-1]) / 2, (facts + mirrored_facts) / 2

    def _look(self, network: str, crop: Crop) -> tuple[Bytes, Floats, Floats]:
        planes = crop.planes(self.photograph.pixels, self.photograph.fov)
        if self.photograph.bright_vessels:
            planes[:3] = 255 - planes[:3]
        return planes, *self._run(network, planes)

    def _run(self, network: str, planes: Bytes) -> tuple[Floats, Floats]:
        maps, facts = self.model.run(network, {INPUT: np.ascontiguousarray(planes[None])}, OUTPUTS)
        return maps[0], facts[0]
