"""Make the built-in vessel network by fine-tuning the first release's, which saw colour.

    git show 7a472f9:src/retinal_vessels/methods/network/default.rvm > first.rvm
    python recipes/vessels.py DATA first.rvm trained.rvm
    python recipes/quantise.py DATA trained.rvm quantised.rvm
    python recipes/streamline.py quantised.rvm src/retinal_vessels/vessels/network/default.rvm

DATA holds HRF, FIVES, CHASE_DB1, GRAPE, IDRiD and PALM. The last three have no vessel labels, so
the first network labels them. A fourth argument names a checkpoint to resume from.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np
import torch
from scipy import ndimage
from skimage.morphology import skeletonize
from torch import Tensor
from torch.nn import functional as F
from vessel_variety import other_eyes, two_versions

import retinal_vessels as rv
from retinal_vessels.io.datasets import Case
from retinal_vessels.threads import limited_threads
from retinal_vessels.training.augmentation.camera import blur
from retinal_vessels.training.augmentation.draws import Draws
from retinal_vessels.training.export import stored_weights, with_weights
from retinal_vessels.training.patches import TrainingImage, cut_patches, digest_of, training_image
from retinal_vessels.training.trainer import MuonTask, Schedule, train
from retinal_vessels.training.vessels.network import VesselNetwork
from retinal_vessels.vessels.network.model import GRAPH, NetworkModel
from retinal_vessels.vessels.network.scale import LARGEST, SMALLEST, STRIDE, working_image
from retinal_vessels.vessels.segmentation import THRESHOLD
from retinal_vessels.vessels.settings import NetworkSettings

LABELLED = ("HRF", "FIVES", "CHASE_DB1")
UNLABELLED = {"GRAPE": 8, "IDRiD/discs/images": 6, "PALM/images": 19}  # every nth photograph
SHARES = (0.38, 0.22, 0.22, 0.18)  # of the patches: from each labelled set, then from the others
SCHEDULE = Schedule(steps=2700, learning_rate=2.5e-4, weight_decay=0)
PAIRS, SIDE = 5, 160
VARIETY, WIGGLE, SHRUNK = 0.5, 0.25, 0.4  # shares of other eyes, bent patches and smaller copies
LINE, HALO = 0.6, 0.9  # the least target on a centreline, and the blur that softens an edge
VESSEL_WEIGHT, GAP_WEIGHT, AREA_WEIGHT = 1.45, 2, 0.5
WAY_BACK = 0.25  # how far the trained weights return to the first, which marked fewer specks


def prepare(data: Path, teacher: NetworkModel, scratch: IO[bytes]) -> list[list[TrainingImage]]:
    """Return each labelled set's training images, and then those that `teacher` labels."""
    groups = [
        [
            _training_image(case, teacher, scratch)
            for case in rv.open_dataset(data / name).labelled()
        ]
        for name in LABELLED
    ]
    others = [
        case
        for name, nth in UNLABELLED.items()
        for case in list(rv.open_dataset(data / name))[::nth]
    ]
    return [*groups, [_training_image(case, teacher, scratch) for case in others]]


def _training_image(case: Case, teacher: NetworkModel, scratch: IO[bytes]) -> TrainingImage:
    """Return planes of red, green, blue, FOV, vessel, centreline, and gaps between neighbours."""
    photograph = rv.Photograph(case.image_file)
    working = working_image(photograph)
    if case.labels_file:
        vessel = working.coverage(case.labels & photograph.fov)
        line = ndimage.binary_dilation(skeletonize(vessel > 64))
    else:
        vessel = (255 * teacher.run(working, ["probability"])[0][..., 0] ** 2).round()
        line = np.zeros_like(working.fov)
    gap = (ndimage.grey_closing(vessel, 7) > 200) & (vessel < 64) & ~line
    masks = [working.coverage(photograph.fov), vessel, 255 * line, 255 * gap]
    planes = np.concatenate([np.moveaxis(working.pixels, 2, 0), masks]).astype(np.uint8)
    diameter = photograph.diameter * len(working.fov) / len(photograph.fov[working.box])
    # Patches favour vessels and, most of all, the places where they run side by side.
    chance = 0.02 + 0.1 * line + 0.7 * gap
    where = working.fov & (np.random.default_rng(0).random(gap.shape) < chance)
    return training_image(planes, where, diameter, scratch, torch.device("cpu"))


def without_colour(graph: bytes) -> VesselNetwork:
    """Return the network that gives a colour network's answer for grey photographs."""
    weights = stored_weights(graph)
    name = "network.stem.0.conv.weight"
    colour, fov = weights[name].split(3, dim=1)
    grey = torch.cat([colour.sum(1, keepdim=True), fov], dim=1)
    return with_weights(VesselNetwork(), {**weights, name: grey})


class OneAnswer(MuonTask):
    """Learn the labels on two versions of each patch, and give both the same answer."""

    module: VesselNetwork

    def __init__(self, network: VesselNetwork, groups: Sequence[Sequence[TrainingImage]]) -> None:
        self.module, self.groups = network, groups
        self.identity = " ".join(map(digest_of, groups))

    def loss(self, rng: np.random.Generator, fraction: float) -> Tensor:
        shrunk = rng.random() < SHRUNK  # a smaller copy of a file is worked on at a smaller scale
        colour, fov, vessel, line, gap = self._patches(rng, 1.15 if shrunk else 0.8)
        draw = Draws(colour, rng)
        plain, varied = torch.cat([colour, fov], dim=1), other_eyes(colour, fov, vessel, draw)
        colour, fov = torch.lerp(plain, varied, draw.chance(VARIETY)).split(3, dim=1)
        versions = torch.stack([two_versions(patch[None], rng) for patch in colour], dim=1)
        first, second = (torch.cat([version, fov], dim=1) for version in versions)
        second = self.module.logits(_resized(second, SIDE - STRIDE * shrunk))
        logits = torch.stack([self.module.logits(first), _resized(second, SIDE)])
        return _error(logits, _target(vessel, line, gap), gap, fov) + _disagreement(logits, fov)

    def _patches(self, rng: np.random.Generator, least_scale: float) -> tuple[Tensor, ...]:
        groups = [self.groups[at] for at in rng.choice(len(SHARES), PAIRS, p=SHARES)]
        sources = [group[rng.integers(len(group))] for group in groups]
        diameters = np.exp(rng.uniform(*np.log([least_scale * SMALLEST, 1.1 * LARGEST]), PAIRS))
        steps = np.array([source.diameter for source in sources]) / diameters
        patches = cut_patches(sources, steps, SIDE, rng, wiggle=WIGGLE)
        colour, fov, vessel, line, gap = patches.split([3, 1, 1, 1, 1], dim=1)
        return colour, (fov > 0.5).float(), vessel * fov, line, gap


def _target(vessel: Tensor, line: Tensor, gap: Tensor) -> Tensor:
    """Keep the finest vessels, which cover only part of a pixel, and soften all free edges."""
    halo = (2.5 * blur(vessel, torch.full((len(vessel),), HALO), 4) - 0.3).clamp(0, 1)
    return torch.stack([vessel, LINE * line, halo * (1 - gap)]).amax(0)


def _error(logits: Tensor, target: Tensor, gap: Tensor, fov: Tensor) -> Tensor:
    """Cross-entropy, heavier between neighbouring vessels, plus soft Dice."""
    target, weight = (target * fov).expand_as(logits), fov * (1 + GAP_WEIGHT * gap)
    entropy = F.binary_cross_entropy_with_logits(
        logits, target, weight, pos_weight=torch.tensor(VESSEL_WEIGHT)
    )
    found = logits.sigmoid() * fov
    dice = (2 * (found * target).sum() + 1) / (found.sum() + target.sum() + 1)
    return entropy + 0.5 * (1 - dice)


def _disagreement(logits: Tensor, fov: Tensor) -> Tensor:
    """How two versions differ: pixel by pixel, and in the area of their masks."""
    areas = ((3 * logits).sigmoid() * fov).mean((2, 3, 4))
    areas = areas / areas.mean().detach()
    pixels = F.mse_loss(*(logits.sigmoid() * fov))
    return pixels + AREA_WEIGHT * F.smooth_l1_loss(*areas, beta=0.05)


def _resized(values: Tensor, side: int) -> Tensor:
    if values.shape[-1] == side:
        return values
    return F.interpolate(values, side, mode="bicubic")


def main(data: Path, start: Path, output: Path, checkpoint: Path | None = None) -> None:
    torch.set_num_threads(1)
    first = rv.load_model(start)
    network = without_colour(first.parts[GRAPH]).to(memory_format=torch.channels_last)
    with limited_threads(1), TemporaryFile() as scratch:
        groups = prepare(data, first, scratch)
        task = OneAnswer(network, groups)
        train(task, SCHEDULE, checkpoint=checkpoint)
    origin = without_colour(first.parts[GRAPH]).state_dict()
    for name, weights in network.state_dict().items():
        weights.lerp_(origin[name], WAY_BACK)
    card = {
        "photographs": sum(map(len, groups[:-1])),
        "model_labelled": len(groups[-1]),
        "start": first.fingerprint,
        "steps": SCHEDULE.steps,
        "version": rv.__version__,
    }
    settings = NetworkSettings(steps=SCHEDULE.steps, batch=2 * PAIRS, patch=SIDE, variety=VARIETY)
    NetworkModel(settings, {GRAPH: network.export(THRESHOLD)}, card).save(output)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
