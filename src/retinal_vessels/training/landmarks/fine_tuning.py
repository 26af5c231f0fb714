"""Fine-tuning the two networks together, and packing them as a model."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from retinal_vessels.anatomy.examples import AnatomyExample
from retinal_vessels.anatomy.landmarks.crops import CLOSE, LOCATOR, OUTLINER, WIDE
from retinal_vessels.anatomy.landmarks.predictor import INPUT, OUTPUTS
from retinal_vessels.anatomy.model import AnatomyModel
from retinal_vessels.progress import Progress, tracked
from retinal_vessels.training.export import from_onnx, to_onnx
from retinal_vessels.training.landmarks.eyes import read_eye
from retinal_vessels.training.landmarks.network import locator, outliner
from retinal_vessels.training.landmarks.tasks import Locating, Outlining
from retinal_vessels.training.trainer import MuonTask, Task

_SIDES = {LOCATOR: WIDE, OUTLINER: CLOSE}


class LandmarkTuning(MuonTask):
    """Both networks in one run, so that they share its time budget and its checkpoint.

    The outliner learns only if some example has a disc mask.
    """

    steps, learning_rate = 200, 4e-4

    def __init__(
        self, examples: Sequence[AnatomyExample], start: AnatomyModel, progress: Progress
    ) -> None:
        eyes = [read_eye(each) for each in tracked(examples, progress, "Reading")]
        locating = Locating(from_onnx(locator(), start.parts[LOCATOR]), eyes)
        self.tasks: dict[str, Task] = {LOCATOR: locating}
        outlined = [eye for eye in eyes if eye.disc_mask is not None]
        if any(eye.disc is not None for eye in outlined):
            self.tasks[OUTLINER] = Outlining(from_onnx(outliner(), start.parts[OUTLINER]), outlined)
        self.module = nn.ModuleList(task.module for task in self.tasks.values())
        self.identity = " ".join(task.identity for task in self.tasks.values())
        self.photographs = len(eyes)

    def loss(self, rng: np.random.Generator, fraction: float) -> Tensor:
        return torch.stack([task.loss(rng, fraction) for task in self.tasks.values()]).sum()

    def graphs(self) -> dict[str, bytes]:
        return graphs({name: task.module for name, task in self.tasks.items()})


def graphs(networks: Mapping[str, nn.Module]) -> dict[str, bytes]:
    """Export the locator, the outliner or both, by their names in a model."""
    blank = {
        name: torch.zeros(1, 4, side, side, dtype=torch.uint8) for name, side in _SIDES.items()
    }
    return {name: to_onnx(net, {INPUT: blank[name]}, OUTPUTS) for name, net in networks.items()}
