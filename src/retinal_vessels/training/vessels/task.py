"""Training a vessel network on labelled photographs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from retinal_vessels.errors import InputError
from retinal_vessels.io.labels import BACKGROUND, VESSEL
from retinal_vessels.progress import Progress, between, tracked
from retinal_vessels.training.augmentation.mix import vary
from retinal_vessels.training.export import from_onnx
from retinal_vessels.training.patches import TrainingImage, cut_patches, digest_of, training_image
from retinal_vessels.training.trainer import Schedule, Task, best_device, seeded, train
from retinal_vessels.training.vessels.network import VesselNetwork
from retinal_vessels.vessels.examples import Example, require_both_classes
from retinal_vessels.vessels.network.scale import LARGEST, SMALLEST, STRIDE, working_image
from retinal_vessels.vessels.segmentation import THRESHOLD
from retinal_vessels.vessels.settings import NetworkSettings

_LEARNING_RATES = {"scratch": 3e-3, "default": 1e-4}
_LOWEST_THRESHOLD, _HIGHEST_THRESHOLD = 10, 90  # per cent


def train_network(
    examples: Sequence[Example],
    start: bytes | None,
    settings: NetworkSettings,
    progress: Progress,
    checkpoint: Path | None,
) -> tuple[bytes, dict[str, Any]]:
    """Train the graph `start`, or else random weights. Return the new graph and its card."""
    if settings.patch % STRIDE:
        raise InputError(f"patch must be a multiple of {STRIDE}, not {settings.patch}.")
    device = best_device()
    with seeded(settings.seed):
        network = from_onnx(VesselNetwork(), start) if start else VesselNetwork()
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    schedule = Schedule(
        steps=settings.steps,
        minutes=settings.minutes,
        seed=settings.seed,
        learning_rate=_LEARNING_RATES[settings.start],
    )
    with TemporaryFile() as scratch:
        sources = training_images(examples, scratch, device, between(progress, 0, 0.03))
        held = held_out(len(sources), settings.validation)
        training = [source for index, source in enumerate(sources) if index not in held]
        task = VesselTask(network, training, settings)
        effort = train(task, schedule, between(progress, 0.03, 0.97), checkpoint)
        progress(0.97, "Fixing the threshold and exporting")
        threshold, dice = _best_threshold(network, [sources[index] for index in held])
    card = {
        "photographs": len(training),
        "held_out": held,
        "held_out_best_dice": dice,
        "threshold": settings.threshold or threshold,
        "steps": effort.steps,
        "seconds": round(effort.seconds),
    }
    return network.export(settings.threshold or threshold), card


def training_images(
    examples: Sequence[Example], scratch: IO[bytes], device: torch.device, progress: Progress
) -> list[TrainingImage]:
    """Prepare the examples as planes of red, green, blue, FOV, vessel and labelled."""
    sources = []
    counts = np.zeros(2, int)
    for example in tracked(examples, progress, "Preparing photographs"):
        photograph, labels = example.read_labels()
        is_background = ~labels if labels.dtype == bool else labels == BACKGROUND
        vessel, background = (labels == VESSEL) & photograph.fov, is_background & photograph.fov
        counts += np.count_nonzero(vessel), np.count_nonzero(background)
        working = working_image(photograph)
        masks = [working.coverage(mask) for mask in (photograph.fov, vessel, vessel | background)]
        if masks[2].any():
            planes = np.concatenate([np.moveaxis(working.pixels, 2, 0), masks])
            scale = working.fov.shape[0] / len(photograph.fov[working.box])
            sources.append(
                training_image(planes, masks[2], photograph.diameter * scale, scratch, device)
            )
    require_both_classes(*counts)
    return sources


def held_out(count: int, share: float) -> list[int]:
    """Pick evenly spaced pairs of neighbours, so that a person's two eyes stay together."""
    wanted = int(count * share / 2)
    held = []
    for index in range(wanted):
        pair = int((index + 0.5) * (count // 2) / wanted)
        held += [2 * pair, 2 * pair + 1]
    return held


class VesselTask(Task):
    """Learn the labels. A share `variety` of the patches shows other eyes, cameras and fields."""

    module: VesselNetwork

    def __init__(
        self, network: VesselNetwork, sources: Sequence[TrainingImage], settings: NetworkSettings
    ) -> None:
        self.module, self.sources, self.settings = network, sources, settings
        self.identity = f"{replace(settings, threshold=None)} {digest_of(sources)}"

    def loss(self, rng: np.random.Generator, fraction: float) -> Tensor:
        count, variety = self.settings.batch, self.settings.variety
        chosen = [self.sources[index] for index in rng.integers(len(self.sources), size=count)]
        any_diameter = np.exp(rng.uniform(np.log(0.65 * SMALLEST), np.log(1.35 * LARGEST), count))
        steps = np.where(
            rng.random(count) < variety,
            np.array([source.diameter for source in chosen]) / any_diameter,
            np.exp(rng.uniform(-0.12, 0.12, count)),
        )
        patches = cut_patches(chosen, steps, self.settings.patch, rng, wiggle=variety / 2)
        fov, labelled = (patches[:, 3:4] > 0.5).float(), patches[:, 5:]
        vessel = (patches[:, 4:5] / labelled.clamp(min=1e-3)).clamp(0, 1)
        image = torch.cat([patches[:, :3], fov], dim=1)
        if varied := round(variety * count):
            image[:varied] = vary(image[:varied, :3], fov[:varied], rng, vessel[:varied])
        return _loss(self.module.logits(image), vessel, labelled * image[:, 3:])


def _loss(logits: Tensor, vessel: Tensor, labelled: Tensor) -> Tensor:
    """Cross-entropy plus soft Dice, over the labelled pixels."""
    entropy = F.binary_cross_entropy_with_logits(logits, vessel, labelled, reduction="sum")
    found = logits.sigmoid() * labelled
    dice = (2 * (found * vessel).sum() + 1) / (found.sum() + (vessel * labelled).sum() + 1)
    return entropy / (labelled.sum() + 1) + 0.5 * (1 - dice)


@torch.no_grad()
def _best_threshold(
    network: VesselNetwork, sources: list[TrainingImage]
) -> tuple[float, float | None]:
    """Return the threshold with the best pooled Dice on whole photographs, and that Dice."""
    if not sources:
        return THRESHOLD, None
    network.eval()
    on_vessel, on_labelled = torch.zeros(100), torch.zeros(100)  # pixels, by per cent
    for source in sources:
        height, width = source.planes.shape[1:]
        planes = F.pad(source.planes, (0, -width % STRIDE, 0, -height % STRIDE))
        image = torch.cat([planes[:3], planes[3:4] > 127]).float()
        probability = network(image[None])[0][0, 0]
        vessel, labelled = planes[4] > 127, planes[5] > 127
        on_vessel += probability[vessel].histc(100, 0, 1).cpu()
        on_labelled += probability[labelled].histc(100, 0, 1).cpu()
    hits, found = _at_or_above(on_vessel), _at_or_above(on_labelled)
    dice = 2 * hits / (found + on_vessel.sum() + 1)
    best = _LOWEST_THRESHOLD + int(dice[_LOWEST_THRESHOLD : _HIGHEST_THRESHOLD + 1].argmax())
    return best / 100, round(float(dice[best]), 4)


def _at_or_above(histogram: Tensor) -> Tensor:
    return histogram.flip(0).cumsum(0).flip(0)
