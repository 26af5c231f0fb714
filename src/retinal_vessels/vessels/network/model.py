"""The vessel network as a model."""

import math
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Self, cast

import numpy as np

from retinal_vessels.arrays import Bytes, Floats
from retinal_vessels.networks.runtime import Network, image_planes, require_training_packages
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.photograph.working import WorkingImage
from retinal_vessels.progress import Progress, tracked
from retinal_vessels.vessels.examples import Example
from retinal_vessels.vessels.model import Model
from retinal_vessels.vessels.network.scale import STRIDE, working_image
from retinal_vessels.vessels.registry import DEFAULT_MODEL, load_model
from retinal_vessels.vessels.settings import NetworkSettings

GRAPH = "network.onnx"
_MARGIN = 16  # of surround, without which a rim that touches the frame looks like a vessel
_FLIPS: tuple[tuple[int, ...], ...] = ((), (0,), (1,), (0, 1))
_TRAINER = "retinal_vessels.training.vessels.task:train_network"  # which imports PyTorch


class NetworkModel(Model[NetworkSettings]):
    method = "network"
    fit_options = ("checkpoint",)

    @classmethod
    def fit(
        cls,
        examples: Sequence[Example],
        settings: NetworkSettings,
        progress: Progress,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> Self:
        require_training_packages()
        train_network = resolve_name(_TRAINER)
        path = Path(checkpoint) if checkpoint else None
        start = built_in_network().parts[GRAPH] if settings.start == "default" else None
        graph, card = train_network(examples, start, settings, progress, path)
        return cls(settings, {GRAPH: graph}, card)

    def predict(self, photograph: Photograph, progress: Progress, *, best: bool = False) -> Floats:
        working = working_image(photograph)
        flips = tracked(_FLIPS if best else _FLIPS[:1], progress, "Running the network")
        runs = [self.run(working, ["probability"], flip)[0][..., 0] for flip in flips]
        return working.restore(np.mean(runs, axis=0) if best else runs[0])

    def run(
        self, working: WorkingImage, outputs: list[str], flip: tuple[int, ...] = ()
    ) -> list[Floats]:
        """Return outputs as (h, w, channels): ``probability``, or ``features`` at half size."""
        image = network_input(working, flip)
        results = []
        for output in self._network.run({"image": image}, outputs):
            factor = image.shape[2] // output.shape[2]
            height, width = (math.ceil(side / factor) for side in working.fov.shape)
            margin = _MARGIN // factor
            cropped = output[0, :, margin : margin + height, margin : margin + width]
            results.append(np.flip(np.moveaxis(cropped, 0, 2), flip))
        return results

    @cached_property
    def _network(self) -> Network:
        return Network(self.parts[GRAPH])


def network_input(working: WorkingImage, flip: tuple[int, ...] = ()) -> Bytes:
    pixels, fov = np.flip(working.pixels, flip), np.flip(working.fov, flip)
    return image_planes(pixels, fov, STRIDE, _MARGIN)


def built_in_network() -> NetworkModel:
    """Return the network that ships with the package."""
    return cast(NetworkModel, load_model(DEFAULT_MODEL))
