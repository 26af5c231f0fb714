"""Making patches look like other eyes: faint or gleaming vessels, and lesions.

Colour is (N, 3, S, S) from 0 to 1. The FOV and the vessels are (N, 1, S, S) from 0 to 1.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from retinal_vessels.training.augmentation.camera import blur
from retinal_vessels.training.augmentation.draws import Draws


def restyle_vessels(colour: Tensor, fov: Tensor, vessel: Tensor, draw: Draws) -> Tensor:
    """Fade vessels in places, and give wide ones a light reflex along the middle."""
    behind = _background(colour, fov * (1 - vessel))
    soft = blur(vessel, draw.uniform(2, 3.5), 7)
    fading = draw.chance(0.3) * (0.3 + 0.25 * draw.field(40, 120)).clamp(0, 0.65)
    reflex = draw.chance(0.2) * draw.uniform(0.3, 1) * ((soft - 0.8) * 5).clamp(0, 1)
    reflex = reflex * (0.7 + 0.4 * draw.field(30, 90)).clamp(0, 1)
    return torch.lerp(colour, behind, (fading * (3 * soft).clamp(0, 1) + reflex).clamp(0, 1) * fov)


def add_lesions(colour: Tensor, vessel: Tensor, draw: Draws) -> Tensor:
    def blobs(finest: float, coarsest: float, rarity: Tensor) -> Tensor:
        shape = draw.field(finest, coarsest) + draw.uniform(0.05, 0.4) * draw.field(3, 7)
        where = shape + 0.6 * draw.field(60, 160) - rarity
        return (where * draw.uniform(0.8, 4)).clamp(0, 1)

    clear = 1 - vessel * draw.uniform(0.5, 1)
    choroid = torch.exp(-((draw.field(22, 60) * draw.uniform(2, 5)) ** 2))
    choroid = draw.chance(0.2) * draw.uniform(0.03, 0.22) * choroid * clear
    colour = colour * (1 + choroid * draw.colour(1.2, 0.7, 0.5))
    mottling = draw.chance(0.25) * draw.uniform(0, 0.05) * draw.field(4, 16)
    colour = colour * (1 + mottling * draw.colour(1, 1, 0.7))

    for finest, coarsest in ((5, 14), (14, 60)):
        bleeding = draw.chance(0.25) * draw.uniform(0.1, 0.5) * (1 - 0.6 * vessel)
        bleeding = bleeding * blobs(finest, coarsest, draw.uniform(1.3, 2.8))
        colour = colour * (1 - bleeding * draw.colour(0.45, 1, 0.7))
        exudate = draw.chance(0.25) * draw.uniform(0.1, 1) * clear
        exudate = exudate * blobs(finest, coarsest, draw.uniform(0.5, 2.5))
        colour = colour * (1 + exudate * draw.colour(0.45, 1, 0.6))
    return colour


def _background(colour: Tensor, weight: Tensor) -> Tensor:
    pooled = F.avg_pool2d(F.avg_pool2d(torch.cat([colour * weight, weight], 1), 8), 5, 1, 2)
    return F.interpolate(pooled[:, :3] / (pooled[:, 3:] + 1e-4), scale_factor=8, mode="bilinear")
