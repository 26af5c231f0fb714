"""The training loop, with its time budget and checkpoints."""

import hashlib
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from retinal_vessels.errors import InputError
from retinal_vessels.io.files import atomic_write, reading
from retinal_vessels.methods.examples import Example
from retinal_vessels.methods.network.architecture import UNet, normalise
from retinal_vessels.methods.network.export import from_onnx, to_onnx
from retinal_vessels.methods.network.model import GRAPH, STRIDE
from retinal_vessels.methods.network.patches import Sheet, cut_patches, make_sheets
from retinal_vessels.methods.network.variety import vary
from retinal_vessels.methods.registry import built_in_network
from retinal_vessels.methods.settings import NetworkSettings
from retinal_vessels.progress import Progress, between
from retinal_vessels.segmentation import THRESHOLD

_LEARNING_RATES = {"scratch": 3e-3, "default": 1e-4}
_WEIGHT_DECAY = 0.05
_WARM_UP = 0.03
_CHECKPOINT_SECONDS = 30


def train_network(
    examples: Sequence[Example],
    settings: NetworkSettings,
    progress: Progress,
    checkpoint: Path | None,
) -> tuple[bytes, dict[str, Any]]:
    """Return the trained network as ONNX, and its card."""
    if settings.patch % STRIDE:
        raise InputError(f"patch must be a multiple of {STRIDE}, not {settings.patch}.")
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    with TemporaryFile() as scratch:
        sheets = make_sheets(examples, scratch, device, between(progress, 0, 0.03))
        held = held_out(len(sheets), settings.validation)
        run = _Run(settings, device, sheets)
        if checkpoint and checkpoint.exists():
            run.resume(checkpoint)
        training = [sheet for index, sheet in enumerate(sheets) if index not in held]
        run.train(training, between(progress, 0.03, 0.97), checkpoint)
        progress(0.97, "Fixing the threshold and exporting")
        threshold, dice = _best_threshold(run.network, [sheets[index] for index in held])
    card = {
        "photographs": len(training),
        "held_out": held,
        "held_out_best_dice": dice,
        "threshold": settings.threshold or threshold,
        "steps": run.step,
        "seconds": round(run.seconds),
    }
    return to_onnx(run.network, settings.threshold or threshold), card


def held_out(count: int, share: float) -> list[int]:
    """Pick evenly spaced pairs of neighbours, so that a person's two eyes stay together."""
    pairs = int(count * share / 2)
    firsts = (2 * int((index + 0.5) * (count // 2) / pairs) for index in range(pairs))
    return [first + offset for first in firsts for offset in (0, 1)]


class _Run:
    """A network part of the way through its training."""

    def __init__(
        self, settings: NetworkSettings, device: torch.device, sheets: list[Sheet]
    ) -> None:
        self.settings, self.device = settings, device
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            if settings.start == "scratch":
                self.network = UNet(folded=False)
            else:
                self.network = from_onnx(built_in_network().parts[GRAPH])
        self.network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimiser = torch.optim.AdamW(
            self.network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True
        )
        self.step, self.seconds = 0, 0.0
        digest = hashlib.sha256(str(replace(settings, threshold=None)).encode())
        for sheet in sheets:
            digest.update(sheet.planes.cpu().numpy().tobytes())
        self.identity = digest.hexdigest()

    @property
    def fraction(self) -> float:
        minutes = self.settings.minutes
        return self.seconds / (60 * minutes) if minutes else self.step / self.settings.steps

    def train(self, sheets: list[Sheet], progress: Progress, checkpoint: Path | None) -> None:
        self.network.train()
        saved = self.seconds
        try:
            while self.fraction < 1:
                progress(self.fraction, f"Training, step {self.step + 1}")
                start = time.monotonic()
                self._take_step(sheets)
                self.step += 1
                self.seconds += time.monotonic() - start
                if checkpoint and self.seconds - saved > _CHECKPOINT_SECONDS:
                    self.save(checkpoint)
                    saved = self.seconds
        finally:
            if checkpoint:
                self.save(checkpoint)

    def _take_step(self, sheets: list[Sheet]) -> None:
        settings = self.settings
        rng = np.random.default_rng([settings.seed, self.step])
        patches = cut_patches(sheets, settings.batch, settings.patch, settings.variety, rng)
        fov, labelled = (patches[:, 3:4] > 0.5).float(), patches[:, 5:]
        vessel = (patches[:, 4:5] / labelled.clamp(min=1e-3)).clamp(0, 1)
        image = torch.cat([patches[:, :3], fov], dim=1)
        if varied := round(settings.variety * settings.batch):
            image[:varied] = vary(image[:varied, :3], fov[:varied], vessel[:varied], rng)
        image[:, :3] *= 255
        normalised = normalise(image).contiguous(memory_format=torch.channels_last)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=_has_bfloat16(self.device)):
            logits, _ = self.network(normalised)
        loss = _loss(logits.float(), vessel, labelled * image[:, 3:])

        schedule = min(0.02 + self.fraction / _WARM_UP, (1 + math.cos(math.pi * self.fraction)) / 2)
        self.optimiser.param_groups[0]["lr"] = _LEARNING_RATES[settings.start] * schedule
        self.optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1)
        self.optimiser.step()

    def save(self, path: Path) -> None:
        states = self.network.state_dict(), self.optimiser.state_dict()
        with atomic_write(path) as stream:
            torch.save((self.identity, self.step, self.seconds, *states), stream)

    def resume(self, path: Path) -> None:
        with reading(path, "a training checkpoint"):
            state = torch.load(path, self.device, weights_only=True)
            identity, self.step, self.seconds, weights, moments = state
        if identity != self.identity:
            raise InputError(
                f"{path.name} is the checkpoint of a run with other photographs or settings. "
                "Delete it to start afresh."
            )
        self.network.load_state_dict(weights)
        self.optimiser.load_state_dict(moments)


def _has_bfloat16(device: torch.device) -> bool:
    """Say whether bfloat16 runs in hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return torch.cpu._is_avx512_bf16_supported()


def _loss(logits: Tensor, vessel: Tensor, labelled: Tensor) -> Tensor:
    """Cross-entropy plus soft Dice, over the labelled pixels."""
    entropy = F.binary_cross_entropy_with_logits(logits, vessel, labelled, reduction="sum")
    found = logits.sigmoid() * labelled
    dice = (2 * (found * vessel).sum() + 1) / (found.sum() + (vessel * labelled).sum() + 1)
    return entropy / (labelled.sum() + 1) + 0.5 * (1 - dice)


@torch.no_grad()
def _best_threshold(network: UNet, sheets: list[Sheet]) -> tuple[float, float | None]:
    """Return the threshold with the best pooled Dice on whole photographs, and that Dice."""
    if not sheets:
        return THRESHOLD, None
    network.eval()
    counts = torch.zeros(2, 100)
    for sheet in sheets:
        height, width = sheet.planes.shape[1:]
        planes = F.pad(sheet.planes, (0, -width % STRIDE, 0, -height % STRIDE))
        image = torch.cat([planes[:3], planes[3:4] > 127]).float()
        probability = network(normalise(image[None]))[0].sigmoid()[0, 0]
        vessel, labelled = planes[4] > 127, planes[5] > 127
        for count, where in zip(counts, (vessel, labelled), strict=True):
            count += probability[where].histc(100, 0, 1).cpu()
    hits, found = counts.flip(1).cumsum(1).flip(1)
    dice = (2 * hits / (found + hits[0] + 1))[10:91]
    return (10 + int(dice.argmax())) / 100, round(float(dice.max()), 4)
