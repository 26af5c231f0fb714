"""Making patches look as other cameras would show them, with arteries still the paler vessels.

Colour is (N, 3, S, S) from 0 to 1, and a FOV is (N, 1, S, S).
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from retinal_vessels.training.augmentation.camera import save_as_file
from retinal_vessels.training.augmentation.draws import Draws

_BLACK = 0.02  # keeps the logarithm finite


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
