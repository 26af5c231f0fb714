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
from retinal_vessels.training.augmentation.kinds import other_cameras
from retinal_vessels.training.export import from_onnx, to_onnx
from retinal_vessels.training.kinds.network import KindsNet
from retinal_vessels.training.kinds.targets import STORED_DIAMETER, kinds_image, targets_from_labels
from retinal_vessels.training.patches import TrainingImage, cut_patches, digest_of
from retinal_vessels.training.trainer import MuonTask, best_device

DIAMETER = 880  # between the smallest and the largest FOV that the network is run at
_BATCH, _SIDE = 6, 256
# Stored pixels to a patch pixel, at a FOV of 768 pixels. The second spans fields of 30° to 55°.
_USUAL_STEPS, _ANY_STEPS = (1.2, 1.48), (0.85, 1.6)


class KindsTask(MuonTask):
    """Each batch draws evenly from the `groups` of training images.

    Finding the vessels is a second task, for which the labels must be complete. Places where an
    artery touches a vein count `touch_weight` times more. Patches show a FOV near `diameter`.
    """

    def __init__(
        self,
        network: KindsNet,
        groups: Sequence[Sequence[TrainingImage]],
        *,
        vessel_weight: float,
        touch_weight: float,
        diameter: int = DIAMETER,
    ) -> None:
        device = groups[0][0].planes.device
        self.module = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.groups, self.vessel_weight, self.touch_weight = groups, vessel_weight, touch_weight
        self.scale = 768 / diameter
        self.identity = " ".join(map(digest_of, groups))

    def batch(self, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Return the network's input, and the targets at half its size."""
        patches = []
        for index in range(_BATCH):
            group = self.groups[index % len(self.groups)]
            smallest, largest = np.log(_USUAL_STEPS if rng.random() < 0.7 else _ANY_STEPS)
            step = np.exp(rng.uniform(smallest, largest)) * self.scale
            source = group[int(rng.integers(len(group)))]
            patches.append(cut_patches([source], np.array([step]), _SIDE, rng))
        colour, fov, targets = torch.cat(patches).split([3, 1, 3], dim=1)
        fov = (fov > 0.5).float()
        image = torch.cat([255 * other_cameras(colour, fov, rng), fov], dim=1)
        return image, F.avg_pool2d(targets * fov, 2)

    def loss(self, rng: np.random.Generator, fraction: float) -> Tensor:
        image, targets = self.batch(rng)
        touching = F.max_pool2d(targets[:, :2], 3, 1, 1).prod(dim=1)
        artery, vein = (targets[:, kind] * (1 + self.touch_weight * touching) for kind in (0, 1))
        kind_logits, vessel_logits = self.module(image).unbind(dim=1)
        errors = artery * F.softplus(-kind_logits) + vein * F.softplus(kind_logits)
        vessel_loss = F.binary_cross_entropy_with_logits(vessel_logits, targets[:, 2])
        return errors.sum() / ((artery + vein).sum() + 1) + self.vessel_weight * vessel_loss


def export(network: KindsNet) -> bytes:
    example = torch.zeros(1, 4, 8 * STRIDE, 9 * STRIDE, dtype=torch.uint8)
    return to_onnx(network, {"image": example}, ["logits"], stride=STRIDE)


class KindsTuning(KindsTask):
    """Trains a model's network further. The weights of its vote stay as they are."""

    module: KindsNet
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
        super().__init__(network, [sources], vessel_weight=0, touch_weight=0)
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
