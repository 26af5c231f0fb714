"""Cutting turned and scaled training patches out of the labelled photographs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from retinal_vessels.arrays import AnyArray
from retinal_vessels.methods.examples import Example, require_both_classes
from retinal_vessels.methods.network.draws import Draws
from retinal_vessels.methods.network.model import LARGEST, SMALLEST, working_image
from retinal_vessels.progress import Progress, tracked

_CENTRES = 20_000


@dataclass(frozen=True)
class Sheet:
    """One photograph at working scale.

    `planes` is uint8 (6, h, w): red, green, blue, FOV, vessel and labelled, each 0 to 255.
    `centres` is (n, 2), a sample of the labelled pixels.
    """

    planes: Tensor
    centres: AnyArray
    diameter: float


def make_sheets(
    examples: Sequence[Example], scratch: IO[bytes], device: torch.device, progress: Progress
) -> list[Sheet]:
    """Prepare the examples. On a CPU they stay in the file `scratch`, so that memory stays flat."""
    sheets = []
    counts = np.zeros(2, int)
    for example in tracked(examples, progress, "Preparing photographs"):
        photograph, vessel, background, _ = example.read()
        counts += np.count_nonzero(vessel), np.count_nonzero(background)
        working = working_image(photograph)
        masks = [working.coverage(mask) for mask in (photograph.fov, vessel, vessel | background)]
        labelled = np.argwhere(masks[2])
        if len(labelled) == 0:
            continue
        planes = np.concatenate([np.moveaxis(working.pixels, 2, 0), masks])
        start = scratch.seek(0, 2)
        scratch.write(planes.tobytes())
        scratch.flush()
        stored = torch.from_numpy(np.memmap(scratch, np.uint8, "c", start, planes.shape))
        centres = np.random.default_rng(0).choice(labelled, _CENTRES).astype(np.int16)
        scale = working.fov.shape[0] / len(photograph.fov[working.box])
        sheets.append(Sheet(stored.to(device), centres, photograph.diameter * scale))
    require_both_classes(*counts)
    return sheets


def cut_patches(
    sheets: Sequence[Sheet], count: int, side: int, variety: float, rng: np.random.Generator
) -> Tensor:
    """Return float (count, 6, side, side). A share `variety` spans fields from 30° to 60°."""
    device = sheets[0].planes.device
    chosen = [sheets[index] for index in rng.integers(len(sheets), size=count)]
    any_diameter = np.exp(rng.uniform(np.log(0.65 * SMALLEST), np.log(1.35 * LARGEST), count))
    steps = np.where(
        rng.random(count) < variety,
        np.array([sheet.diameter for sheet in chosen]) / any_diameter,
        np.exp(rng.uniform(-0.12, 0.12, count)),
    )
    angles = rng.uniform(0, 2 * np.pi, count)
    cos, sin, mirror = np.cos(angles), np.sin(angles), rng.choice([-1, 1], count)

    reach = int(side / 2 * (steps * (np.abs(cos) + np.abs(sin))).max()) + 8
    windows = torch.zeros((count, 6, 2 * reach, 2 * reach), dtype=torch.uint8, device=device)
    for window, sheet in zip(windows, chosen, strict=True):
        top, left = (int(at) - reach for at in sheet.centres[rng.integers(_CENTRES)])
        part = sheet.planes[:, max(top, 0) : top + 2 * reach, max(left, 0) : left + 2 * reach]
        y, x = max(-top, 0), max(-left, 0)
        window[:, y : y + part.shape[1], x : x + part.shape[2]] = part

    zero = np.zeros(count)
    turns = np.array([[cos * mirror, -sin, zero], [sin * mirror, cos, zero]]) * steps * side
    affine = torch.tensor(np.moveaxis(turns, 2, 0) / (2 * reach), dtype=torch.float32).to(device)
    grid = F.affine_grid(affine, [count, 6, side, side], align_corners=False)
    grid += Draws(grid[:, None, ..., 0], rng).wiggle(variety / 2) / reach
    return F.grid_sample(windows.float(), grid, align_corners=False) / 255
