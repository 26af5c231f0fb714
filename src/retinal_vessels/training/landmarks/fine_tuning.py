"""Fine-tuning the two networks together, and packing them as a model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from retinal_vessels.anatomy.examples import AnatomyExample
from retinal_vessels.anatomy.landmarks.crops import CLOSE, LOCATOR, OUTLINER, WIDE
from retinal_vessels.anatomy.landmarks.predictor import INPUT, OUTPUTS
from retinal_vessels.anatomy.model import AnatomyModel
from retinal_vessels.progress import Progress, between, tracked
from retinal_vessels.training.export import from_onnx, to_onnx
from retinal_vessels.training.landmarks.eyes import read_eye
from retinal_vessels.training.landmarks.network import locator, outliner
from retinal_vessels.training.landmarks.tasks import Locating, Outlining
from retinal_vessels.training.trainer import MuonTask, Schedule, Task, train

_STEPS, _RATE = 200, 4e-4
_SIDES = {LOCATOR: WIDE, OUTLINER: CLOSE}


class _Together(MuonTask):
    """Several tasks in one run, so that they share its time budget and its checkpoint."""

    def __init__(self, tasks: Sequence[Task], start: str) -> None:
        self.tasks = tasks
        self.module = nn.ModuleList(task.module for task in tasks)
        self.identity = " ".join([start, *(task.identity for task in tasks)])

    def loss(self, rng: np.random.Generator, fraction: float) -> Tensor:
        return torch.stack([task.loss(rng, fraction) for task in self.tasks]).sum()


def fine_tune(
    examples: Sequence[AnatomyExample],
    start: AnatomyModel,
    *,
    steps: int | None,
    minutes: float | None,
    seed: int,
    checkpoint: Path | None,
    progress: Progress,
) -> AnatomyModel:
    """Train on from a model. The outliner learns only if some example has a disc mask."""
    eyes = [read_eye(each) for each in tracked(examples, between(progress, 0, 0.05), "Reading")]
    tasks: dict[str, Task] = {LOCATOR: Locating(from_onnx(locator(), start.parts[LOCATOR]), eyes)}
    outlined = [eye for eye in eyes if eye.disc_mask is not None]
    if any(eye.disc is not None for eye in outlined):
        tasks[OUTLINER] = Outlining(from_onnx(outliner(), start.parts[OUTLINER]), outlined)
    schedule = Schedule(steps=steps or _STEPS, minutes=minutes, learning_rate=_RATE, seed=seed)
    together = _Together(list(tasks.values()), start.fingerprint)
    effort = train(together, schedule, between(progress, 0.05, 0.95), checkpoint)
    progress(0.95, "Exporting")
    card: dict[str, Any] = {
        "start": start.fingerprint,
        "photographs": len(eyes),
        "steps": effort.steps,
        "seed": seed,
    }
    trained = graphs({name: task.module for name, task in tasks.items()})
    return AnatomyModel("disc", start.parts | trained, card)


def graphs(networks: Mapping[str, nn.Module]) -> dict[str, bytes]:
    """Export the locator, the outliner or both, by their names in a model."""
    blank = {
        name: torch.zeros(1, 4, side, side, dtype=torch.uint8) for name, side in _SIDES.items()
    }
    return {name: to_onnx(net, {INPUT: blank[name]}, OUTPUTS) for name, net in networks.items()}
