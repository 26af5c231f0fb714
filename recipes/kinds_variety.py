"""The task that makes the built-in artery/vein network, and its mix of effects.

Patches look as other cameras would show them, with arteries still the paler vessels.
Colour is (N, 3, S, S) from 0 to 1, and a FOV is (N, 1, S, S).
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from retinal_vessels.training.augmentation.camera import save_as_file
from retinal_vessels.training.augmentation.draws import Draws
from retinal_vessels.training.kinds import task
from retinal_vessels.training.kinds.network import KindsNet
from retinal_vessels.training.patches import TrainingImage, digest_of

_BLACK = 0.02  # keeps the logarithm finite


class KindsTask(task.KindsTask):
    """Each batch draws evenly from the `groups` of training images.

    Finding the vessels is a second task, for which the labels must be complete. Places where an
    artery touches a vein count `touch_weight` times more.
    """

    def __init__(
        self,
        network: KindsNet,
        groups: Sequence[Sequence[TrainingImage]],
        *,
        vessel_weight: float,
        touch_weight: float,
        diameter: int,
    ) -> None:
        super().__init__(network, groups[0], diameter)
        self.groups, self.vessel_weight, self.touch_weight = groups, vessel_weight, touch_weight
        self.identity = " ".join(map(digest_of, groups))

    def batch(self, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Return the network's input, and the targets at half its size."""
        groups = (self.groups[index % len(self.groups)] for index in range(task.BATCH))
        patches = torch.cat([self.patch(group, rng) for group in groups])
        colour, fov, targets = patches.split([3, 1, 3], dim=1)
        fov = (fov > 0.5).float()
        image = torch.cat([255 * other_cameras(colour, fov, rng), fov], dim=1)
        return image, F.avg_pool2d(targets * fov, 2)

    def loss(self, rng: np.random.Generator, fraction: float) -> Tensor:
        image, targets = self.batch(rng)
        touching = F.max_pool2d(targets[:, :2], 3, 1, 1).prod(dim=1)
        artery, vein = (targets[:, kind] * (1 + self.touch_weight * touching) for kind in (0, 1))
        kind_logits, vessel_logits = self.module(image).unbind(dim=1)
        vessel_loss = F.binary_cross_entropy_with_logits(vessel_logits, targets[:, 2])
        return task.kind_loss(kind_logits, artery, vein) + self.vessel_weight * vessel_loss


def other_cameras(colour: Tensor, fov: Tensor, rng: np.random.Generator) -> Tensor:
    colour = _recolour(colour, fov, Draws(colour, rng))
    colour = torch.cat([_record(patch, Draws(patch, rng)) for patch in colour.split(1)])
    draw = Draws(colour, rng)
    grey = torch.lerp(colour[:, 1:2], colour[:, :1], 0.33 * draw.chance(0.5))
    return torch.lerp(colour, grey.expand_as(colour), draw.chance(0.08))


def _recolour(colour: Tensor, fov: Tensor, draw: Draws) -> Tensor:
    """Change pigment, filters, light and exposure, all of which are linear in optical density."""
    density = (colour + _BLACK).log()
    mean = (density * fov).sum((2, 3), keepdim=True) / (fov.sum((2, 3), keepdim=True) + 1)
    choroid = torch.exp(-((draw.field(14, 36) * draw.uniform(2, 4)) ** 2))
    choroid = choroid * (draw.chance(0.2) * draw.uniform(0.02, 0.1) * draw.colour(1.2, 0.7, 0.5))
    red, green, blue = (density - mean + choroid).split(1, dim=1)

    red = red + green * (draw.chance(0.6) * draw.uniform(-0.05, 0.45))
    green = green + red * (draw.chance(0.4) * draw.uniform(-0.1, 0.4))
    blue = torch.lerp(blue, green, draw.chance(0.5) * draw.uniform(0, 1))
    contrast = torch.exp(draw.uniform(-0.5, 0.3) + draw.uniform(-0.25, 0.25, 3))
    density = torch.cat([red, green, blue], dim=1) * contrast

    ratios = [draw.uniform(0.25, 0.95), draw.uniform(0.35, 0.85), draw.uniform(0.15, 0.9)]
    any_tint = (torch.cat(ratios, dim=1).cumprod(dim=1) + _BLACK).log()
    own_tint = mean + draw.uniform(-0.5, 0.15) + draw.uniform(-0.15, 0.15, 3)
    shading = draw.uniform(0, 0.12) * draw.field(80, 250)
    density = density + shading + torch.lerp(own_tint, any_tint, draw.chance(0.5))
    return (density.exp() - _BLACK).clamp(0, 1)


def _record(patch: Tensor, draw: Draws) -> Tensor:
    """Sample one patch on a coarser sensor, add its noise, and save it."""
    if draw.rng.random() < 0.4:
        side = int(draw.side * draw.rng.uniform(0.5, 0.9))
        patch = F.interpolate(patch, side, mode="bicubic", antialias=True)
    if draw.rng.random() < 0.5:
        patch = patch + draw.normal(patch.shape[-1], 3) * (0.01 * draw.uniform(0, 1) ** 2)
    patch = save_as_file(patch, draw, 0.2)
    if patch.shape[-1] < draw.side:
        patch = F.interpolate(patch, draw.side, mode="bicubic").clamp(0, 1)
    return patch
