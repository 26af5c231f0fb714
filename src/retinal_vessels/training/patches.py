"""Cutting turned and scaled training patches out of photographs."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from retinal_vessels.arrays import AnyArray, Bytes
from retinal_vessels.training.augmentation.draws import Draws

_CENTRES = 20_000
_BEND_MARGIN = 8  # pixels round a patch, from which bending it may draw


@dataclass(frozen=True)
class TrainingImage:
    """One photograph at working scale, with its labels.

    `planes` is uint8 (channels, h, w), each 0 to 255. `centres` is (n, 2), the places to cut at.
    `diameter` is the FOV's width in these pixels.
    """

    planes: Tensor
    centres: AnyArray
    diameter: float


def training_image(
    planes: Bytes, where: AnyArray, diameter: float, scratch: IO[bytes], device: torch.device
) -> TrainingImage:
    """Return a training image whose patches are centred on the nonzero pixels of `where` (h, w).

    On a CPU the planes stay in the file `scratch`, so that memory stays flat.
    """
    start = scratch.seek(0, 2)
    scratch.write(planes.tobytes())
    scratch.flush()
    stored = torch.from_numpy(np.memmap(scratch, np.uint8, "c", start, planes.shape))
    centres = np.random.default_rng(0).choice(np.argwhere(where), _CENTRES).astype(np.int16)
    return TrainingImage(stored.to(device), centres, diameter)


def digest_of(sources: Sequence[TrainingImage]) -> str:
    """Tell these training images from any others, for a task's identity."""
    digest = hashlib.sha256()
    for source in sources:
        digest.update(source.planes.cpu().numpy().tobytes())
    return digest.hexdigest()


def cut_patches(
    sources: Sequence[TrainingImage],
    steps: AnyArray,
    side: int,
    rng: np.random.Generator,
    *,
    wiggle: float = 0,
) -> Tensor:
    """Cut one turned, perhaps mirrored patch from each source, as (N, channels, side, side).

    Values run from 0 to 1. `steps` (N,) is the size of a patch's pixel in its source's pixels.
    A share `wiggle` of the patches is bent, which makes vessels tortuous.
    """
    count = len(sources)
    angles = rng.uniform(0, 2 * np.pi, count)
    cos, sin = np.cos(angles), np.sin(angles)
    mirror = rng.choice([-1, 1], count)

    # Upright windows, large enough to hold every turned patch.
    turned_widths = steps * (np.abs(cos) + np.abs(sin))
    reach = int(side / 2 * turned_widths.max()) + _BEND_MARGIN
    windows = torch.stack([_random_window(source, reach, rng) for source in sources])

    no_shift = np.zeros(count)
    turns = np.array([[cos * mirror, -sin, no_shift], [sin * mirror, cos, no_shift]])
    affine = np.moveaxis(turns * steps * side, 2, 0) / (2 * reach)
    transforms = torch.tensor(affine, dtype=torch.float32, device=windows.device)
    grid = F.affine_grid(transforms, [*windows.shape[:2], side, side], align_corners=False)
    if wiggle:
        grid += Draws(grid[:, None, ..., 0], rng).wiggle(wiggle) / reach
    return F.grid_sample(windows.float(), grid, align_corners=False) / 255


def _random_window(source: TrainingImage, reach: int, rng: np.random.Generator) -> Tensor:
    """Return the square within `reach` of one of the source's centres, black beyond its frame."""
    centre = source.centres[rng.integers(len(source.centres))]
    top, left = int(centre[0]) - reach, int(centre[1]) - reach
    side = 2 * reach
    inside = source.planes[:, max(top, 0) : top + side, max(left, 0) : left + side]
    window = inside.new_zeros((len(inside), side, side))
    y, x = max(-top, 0), max(-left, 0)
    window[:, y : y + inside.shape[1], x : x + inside.shape[2]] = inside
    return window
