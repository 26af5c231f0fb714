"""Make the built-in network that finds writing on the retina.

    python recipes/lettering.py DATA WORK_FOLDER -o lettering.onnx

On one thread the result repeats. A run resumes from the checkpoints in WORK_FOLDER.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from lettering_pictures import View, any_place, example, read_views
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional as F

from retinal_vessels.photograph.lettering import CELL, INPUT, OUTPUT, STRIDE
from retinal_vessels.threads import limited_threads
from retinal_vessels.training.export import to_onnx
from retinal_vessels.training.layers import UNet, block, convolution
from retinal_vessels.training.trainer import MuonTask, Schedule, mixed_precision, seeded, train

BATCH = 32
# After each round, the places that were wrongly taken for writing are shown more often.
ROUNDS = (
    Schedule(steps=8000, learning_rate=6e-3, seed=1),
    Schedule(steps=12_000, learning_rate=5e-3, seed=2),
    Schedule(steps=20_000, learning_rate=4e-3, seed=3),
)
MISTAKEN, MISTAKEN_SHARE = 0.15, 0.25  # the chance that counts as a mistake, and their patches


class LetteringNetwork(UNet):
    """Gives logits (N, 1, H/8, W/8) for pictures (N, 3, H, W) from 0 to 255."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(convolution(3, 32, 6, 4), convolution(32, 32, 3, 2))
        self.down = nn.ModuleList(
            [convolution(32, 32), nn.Sequential(block(32, 48), convolution(48, 48))]
        )
        self.add_way_up((32, 48), convolution)
        self.head = nn.Conv2d(32, 1, 1)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.head(self.go_up(self.go_down(self.stem(pictures / 64 - 1.5))))


class LetteringTask(MuonTask):
    def __init__(self, views: list[View]) -> None:
        self.views = views
        self.mistakes: list[tuple[View, np.ndarray]] = []
        with seeded(0):
            self.module = LetteringNetwork().to(memory_format=torch.channels_last)

    def loss(self, rng: np.random.Generator, fraction: float) -> Tensor:
        patches, shares = zip(*(example(*self._place(rng), rng) for _ in range(BATCH)), strict=True)
        pictures = torch.from_numpy(np.array(patches)).permute(0, 3, 1, 2).float()
        written = torch.from_numpy(np.array(shares))[:, None]
        with mixed_precision(pictures.device):
            logits = self.module(pictures)
        logits = logits.float()
        cells = F.binary_cross_entropy_with_logits(logits, (2 * written).clamp(max=1))
        # One cell that is wrongly sure cuts a hole in a retina, and one that is rightly sure finds
        # a line. So each patch's surest cell is judged as well, away from writing and on it.
        near = F.max_pool2d(written, 5, 1, 2) > 0
        false_alarms = F.softplus(logits.masked_fill(near, -20).amax((1, 2, 3)))
        misses = F.softplus(-logits.masked_fill(~near, -20).amax((1, 2, 3)))
        is_written = written.sum((1, 2, 3)) > 2
        return cells + 0.05 * false_alarms.mean() + 0.02 * (misses * is_written).mean()

    @torch.no_grad()
    def note_mistakes(self) -> None:
        for view in self.views:
            picture = torch.from_numpy(view.pixels[None]).permute(0, 3, 1, 2).float()
            chances = self.module(picture)[0, 0].sigmoid().numpy()
            peaks = (chances == ndimage.maximum_filter(chances, 7)) & (chances > MISTAKEN)
            self.mistakes += [(view, CELL * cell) for cell in np.argwhere(peaks)]

    def _place(self, rng: np.random.Generator) -> tuple[View, np.ndarray]:
        if self.mistakes and rng.random() < MISTAKEN_SHARE:
            return self.mistakes[rng.integers(len(self.mistakes))]
        view = self.views[rng.integers(len(self.views))]
        return view, any_place(view, rng)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--output", "-o", type=Path, required=True)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    with limited_threads(1):
        task = LetteringTask(read_views(arguments.data))
        for number, schedule in enumerate(ROUNDS):
            if number:
                task.note_mistakes()
            train(task, schedule, checkpoint=arguments.work / f"lettering-{number}.checkpoint")
    network, inputs = nn.Sequential(task.module, nn.Sigmoid()), {INPUT: torch.zeros(1, 3, 64, 96)}
    arguments.output.write_bytes(to_onnx(network, inputs, [OUTPUT], stride=STRIDE))


if __name__ == "__main__":
    main()
