"""Training the artery/vein network."""

from collections.abc import Sequence
from typing import IO

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from retinal_vessels.anatomy.examples import AnatomyExample
from retinal_vessels.anatomy.kinds.network import GRAPH, STRIDE
from retinal_vessels.anatomy.model import AnatomyModel
from retinal_vessels.errors import InputError, require_size
from retinal_vessels.io.labels import load_kinds
from retinal_vessels.io.trees import ARTERY, VEIN
from retinal_vessels.photograph.photograph import as_photograph
from retinal_vessels.progress import Progress, tracked
from retinal_vessels.training.augmentation.mix import vary_half
from retinal_vessels.training.export import from_onnx, to_onnx
from retinal_vessels.training.kinds.network import KindsNet
from retinal_vessels.training.kinds.targets import STORED_DIAMETER, kinds_image, targets_from_labels
from retinal_vessels.training.patches import TrainingImage, cut_patches, digest_of
from retinal_vessels.training.trainer import MuonTask, best_device

DIAMETER = 880  # between the smallest and the largest FOV that the network is run at
BATCH, _SIDE = 6, 256
# Stored pixels to a patch pixel, at a FOV of 768 pixels. The second spans fields of 30° to 55°.
_USUAL_STEPS, _ANY_STEPS = (1.2, 1.48), (0.85, 1.6)


class KindsTask(MuonTask):
    """Learns which vessels are arteries, from patches that show a FOV near `diameter`."""

    module: KindsNet

    def __init__(
        self, network: KindsNet, sources: Sequence[TrainingImage], diameter: int = DIAMETER
    ) -> None:
        device = sources[0].planes.device
        self.module = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.sources, self.scale, self.identity = sources, 768 / diameter, digest_of(sources)

    def patch(self, sources: Sequence[TrainingImage], rng: np.random.Generator) -> Tensor:
        smallest, largest = np.log(_USUAL_STEPS if rng.random() < 0.7 else _ANY_STEPS)
        step = np.exp(rng.uniform(smallest, largest)) * self.scale
        return cut_patches([sources[int(rng.integers(len(sources)))]], np.array([step]), _SIDE, rng)

    def loss(self, rng: np.random.Generator, fraction: float) -> Tensor:
        patches = torch.cat([self.patch(self.sources, rng) for _ in range(BATCH)])
        colour, fov, weights, _ = patches.split([3, 1, 2, 1], dim=1)
        fov = (fov > 0.5).float()
        colour = vary_half(torch.cat([colour, fov], dim=1), rng)[:, :3]
        image = torch.cat([255 * colour, fov], dim=1)
        return kind_loss(self.module(image)[:, 0], *F.avg_pool2d(weights * fov, 2).unbind(dim=1))


def kind_loss(logits: Tensor, artery: Tensor, vein: Tensor) -> Tensor:
    """Return the mean cross-entropy, given each pixel's weight as an artery and as a vein."""
    errors = artery * F.softplus(-logits) + vein * F.softplus(logits)
    return errors.sum() / ((artery + vein).sum() + 1)


def export(network: KindsNet) -> bytes:
    example = torch.zeros(1, 4, 8 * STRIDE, 9 * STRIDE, dtype=torch.uint8)
    return to_onnx(network, {"image": example}, ["logits"], stride=STRIDE)


class KindsTuning(KindsTask):
    """Trains a model's network further. The weights of its vote stay as they are."""

    steps, learning_rate = 300, 6e-4

    def __init__(
        self,
        examples: Sequence[AnatomyExample],
        start: AnatomyModel,
        scratch: IO[bytes],
        progress: Progress,
    ) -> None:
        sources = _labelled_images(examples, scratch, progress)
        network = from_onnx(KindsNet(), start.parts[GRAPH])
        super().__init__(network, sources)
        self.photographs = len(sources)

    def graphs(self) -> dict[str, bytes]:
        return {GRAPH: export(self.module)}


def _labelled_images(
    examples: Sequence[AnatomyExample], scratch: IO[bytes], progress: Progress
) -> list[TrainingImage]:
    sources, found = [], np.zeros(2, bool)
    for example in tracked(examples, progress, "Preparing photographs"):
        if example.kinds is None:
            continue
        photograph, kinds = as_photograph(example.image), load_kinds(example.kinds, "The kinds")
        require_size("the artery and vein labels", kinds, photograph.fov.shape)
        working = photograph.working(STORED_DIAMETER)
        targets = targets_from_labels(working, kinds)
        if source := kinds_image(working.pixels, working.fov, targets, scratch, best_device()):
            sources.append(source)
            found |= targets[:2].any(axis=(1, 2))
    if not found.all():
        raise InputError(
            "Training needs labels of both arteries and veins. Give masks with arteries in red and "
            f"veins in blue, or with the values {ARTERY} and {VEIN}."
        )
    return sources
