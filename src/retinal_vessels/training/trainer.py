"""The training loop, with its time budget and checkpoints."""

import hashlib
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from retinal_vessels.errors import InputError
from retinal_vessels.io.files import atomic_write, reading
from retinal_vessels.progress import Progress, silent
from retinal_vessels.training.muon import Muon

_WARM_UP = 0.03
_CHECKPOINT_SECONDS = 30


class Task(ABC):
    """What one network learns.

    `identity` describes the data and options, so that a checkpoint resumes only its own run.
    """

    module: nn.Module
    identity: str = ""

    @abstractmethod
    def loss(self, rng: np.random.Generator, fraction: float) -> Tensor:
        """Return the loss of a batch drawn with `rng`, at a `fraction` of the way through."""

    def optimiser(self, schedule: "Schedule") -> torch.optim.Optimizer:
        """Return the optimiser. Each group's learning rate is its peak, which the loop scales."""
        return torch.optim.AdamW(
            self.module.parameters(),
            schedule.learning_rate,
            weight_decay=schedule.weight_decay,
            fused=True,
        )


class MuonTask(Task):
    """A task that learns with `Muon` in place of AdamW."""

    def optimiser(self, schedule: "Schedule") -> torch.optim.Optimizer:
        return Muon(self.module.parameters(), schedule.learning_rate, schedule.weight_decay)


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How long and how fast to learn. `minutes` overrides `steps`, and such a run cannot repeat.

    The learning rate warms up, then falls to zero along a cosine.
    """

    steps: int
    learning_rate: float
    minutes: float | None = None
    weight_decay: float = 0.05
    seed: int = 0


@dataclass
class Effort:
    """How much training has been done."""

    steps: int = 0
    seconds: float = 0.0

    def fraction(self, schedule: Schedule) -> float:
        minutes = schedule.minutes
        return self.seconds / (60 * minutes) if minutes else self.steps / schedule.steps


def train(
    task: Task, schedule: Schedule, progress: Progress = silent, checkpoint: Path | None = None
) -> Effort:
    """Train the task's module in place, resuming from `checkpoint` if that file exists."""
    run = _Run(task, schedule)
    if checkpoint and checkpoint.exists():
        run.resume(checkpoint)
    task.module.train()
    saved = run.effort.seconds
    try:
        while (fraction := run.effort.fraction(schedule)) < 1:
            progress(fraction, f"Training, step {run.effort.steps + 1}")
            run.take_step(fraction)
            if checkpoint and run.effort.seconds - saved > _CHECKPOINT_SECONDS:
                run.save(checkpoint)
                saved = run.effort.seconds
    finally:
        if checkpoint:
            run.save(checkpoint)
    task.module.eval()
    return run.effort


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Make the modules that are built inside start from the same random weights every time."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def mixed_precision(device: torch.device) -> torch.autocast:
    """Compute in bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        enabled = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        enabled = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)


class _Run:
    """A module part of the way through its training."""

    def __init__(self, task: Task, schedule: Schedule) -> None:
        self.task, self.schedule, self.effort = task, schedule, Effort()
        self.optimiser = task.optimiser(schedule)
        self.peaks = [group["lr"] for group in self.optimiser.param_groups]
        self.identity = hashlib.sha256(f"{schedule} {task.identity}".encode()).hexdigest()

    def take_step(self, fraction: float) -> None:
        start = time.monotonic()
        rng = np.random.default_rng([self.schedule.seed, self.effort.steps])
        loss = self.task.loss(rng, fraction)
        warming_up = 0.02 + fraction / _WARM_UP
        slowing_down = (1 + math.cos(math.pi * fraction)) / 2
        pace = min(warming_up, slowing_down)
        for group, peak in zip(self.optimiser.param_groups, self.peaks, strict=True):
            group["lr"] = peak * pace
        self.optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.task.module.parameters(), 1)
        self.optimiser.step()
        self.effort.steps += 1
        self.effort.seconds += time.monotonic() - start

    def save(self, path: Path) -> None:
        states = self.task.module.state_dict(), self.optimiser.state_dict()
        with atomic_write(path) as stream:
            torch.save((self.identity, self.effort.steps, self.effort.seconds, *states), stream)

    def resume(self, path: Path) -> None:
        with reading(path, "a training checkpoint"):
            identity, steps, seconds, weights, moments = torch.load(path, "cpu", weights_only=True)
        if identity != self.identity:
            raise InputError(
                f"{path.name} is the checkpoint of a run with other photographs or settings. "
                "Delete it to start afresh."
            )
        self.effort = Effort(steps, seconds)
        self.task.module.load_state_dict(weights)
        self.optimiser.load_state_dict(moments)
