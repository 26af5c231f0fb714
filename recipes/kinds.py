"""Make the built-in artery/vein model.

    python recipes/kinds.py DATA WORK

DATA holds the public data sets. WORK keeps what each step made, so that a run can be resumed, and
receives a model after each stage. `quantise.py` makes ``anatomy/kinds/default.rvm`` of the last.

The first stage learns from HRF-AV alone. Each later one adds other cameras, model-labelled by the
stage before it and by the vote along the vessels.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import torch
from kinds_data import (
    CPU,
    expert_planes,
    model_labelled_images,
    targets_of,
    unlabelled_eyes,
    vessel_model,
    vote_lessons,
)
from kinds_variety import KindsTask
from kinds_vote import fit_vote
from torch import nn

import retinal_vessels as rv
from retinal_vessels.anatomy.kinds.network import GRAPH
from retinal_vessels.anatomy.model import AnatomyModel, load_anatomy_model
from retinal_vessels.threads import limited_threads
from retinal_vessels.training.export import stored_weights
from retinal_vessels.training.kinds.network import KindsNet
from retinal_vessels.training.kinds.targets import (
    kinds_image,
)
from retinal_vessels.training.kinds.task import export
from retinal_vessels.training.patches import TrainingImage
from retinal_vessels.training.trainer import Schedule, seeded, train


@dataclass(frozen=True)
class Stage:
    """Steps of the network, and then of a new vote, if any. The tasks explain the weights."""

    steps: int
    rate: float
    diameter: int
    touch_weight: float = 0
    vote_steps: int = 0
    pair_weight: float = 0


STAGES = [
    Stage(1200, 4e-3, 768, vote_steps=2000),
    Stage(1600, 4e-3, 768, vote_steps=3000, pair_weight=2),
    Stage(800, 2.5e-3, 880, touch_weight=4, vote_steps=2500, pair_weight=2),
]


@torch.no_grad()
def first_network(vessels: rv.Model, sources: list[TrainingImage]) -> KindsNet:
    """Start from the vessel network, fed with brightness in place of each of its colours."""
    known = stored_weights(vessels.parts["network.onnx"])
    with seeded(0):
        network = KindsNet()
    first = known["network.stem.0.conv.weight"]
    network.stem[0].weight[:] = torch.cat([first[:, :3].sum(1, keepdim=True), first[:, 3:]], 1)
    network.stem[0].bias[:] = known["network.stem.0.conv.bias"]
    network.stem[2].weight[:] = known["network.stem.1.conv.weight"]
    network.stem[2].bias[:] = known["network.stem.1.conv.bias"]

    def keep_function(norm: nn.Module, inputs: tuple[torch.Tensor]) -> None:
        norm.weight[:] = (inputs[0].var((0, 2, 3)) + norm.eps).sqrt()
        norm.bias += inputs[0].mean((0, 2, 3))

    hooks = []
    for name, layer in network.named_modules():
        if name.startswith(("down.", "up.")) and hasattr(layer, "conv"):
            weights = known[f"network.{name}.conv.weight"]
            layer.conv.weight.mul_(0.3)[:, : weights.shape[1]] = weights
            layer.norm.bias[:] = known[f"network.{name}.conv.bias"]
            hooks.append(layer.norm.register_forward_pre_hook(keep_function))
        elif name.startswith("narrow."):
            layer.weight[:] = known[f"network.{name}.weight"]
            layer.bias[:] = known[f"network.{name}.bias"]
    task = KindsTask(
        network, [sources], vessel_weight=0, touch_weight=0, diameter=STAGES[0].diameter
    )
    rng = np.random.default_rng(0)
    network(torch.cat([task.batch(rng)[0] for _ in range(4)]))
    for hook in hooks:
        hook.remove()
    for layer in network.modules():  # normalised layers learn at one pace if they are of one size
        if hasattr(layer, "conv"):
            layer.conv.weight /= layer.conv.weight.flatten(1).norm(dim=1).view(-1, 1, 1, 1)
    network.head.weight *= 0.1
    network.head.bias[:] = torch.tensor([0.0, -2.0]).repeat_interleave(4)
    return network


def main(data: Path, work: Path) -> None:
    vessels = vessel_model(work)
    experts = list(expert_planes(data, work))
    with TemporaryFile() as scratch:
        sources = [
            kinds_image(x[..., :3], x[..., 3] > 0, targets_of(x), scratch, CPU) for x in experts
        ]
        network = first_network(vessels, sources)
        model, groups = None, [sources]
        for number, stage in enumerate(STAGES, 1):
            if model:
                eyes, folder = unlabelled_eyes(data, work, vessels), work / f"labels-{number}"
                others = list(
                    model_labelled_images(eyes, model, STAGES[number - 2].diameter, folder, scratch)
                )
                groups = [sources, others, others]
            task = KindsTask(
                network,
                groups,
                vessel_weight=0.5,
                touch_weight=stage.touch_weight,
                diameter=stage.diameter,
            )
            schedule = Schedule(
                steps=stage.steps, learning_rate=stage.rate, weight_decay=0.1, seed=number
            )
            train(task, schedule, checkpoint=work / f"stage-{number}.pt")
            path = work / f"stage-{number}.rvm"
            if not path.exists():
                parts = (model.parts if model else {}) | {GRAPH: export(network)}
                if stage.vote_steps:
                    lessons = vote_lessons(
                        experts, AnatomyModel("kinds", parts), stage.diameter, vessels, work
                    )
                    schedule = Schedule(steps=stage.vote_steps, learning_rate=6e-3)
                    parts |= fit_vote(list(lessons), schedule, stage.pair_weight)
                card = {"steps": sum(done.steps for done in STAGES[:number])}
                AnatomyModel("kinds", parts, card).save(path)
            model = load_anatomy_model(path, "kinds")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    with limited_threads(1):
        main(arguments.data, arguments.work)
