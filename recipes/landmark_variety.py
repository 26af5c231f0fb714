"""The tasks that make the built-in landmark networks: a mix of data sets, and of effects.

Each costly effect goes to a few crops of a batch only, which keeps it cheaper than the network.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from retinal_vessels.training.augmentation.camera import blur, recolour, relight
from retinal_vessels.training.augmentation.draws import Draws
from retinal_vessels.training.landmarks import tasks
from retinal_vessels.training.landmarks.eyes import Eye
from retinal_vessels.training.layers import fov_mean

Effect = Callable[[Tensor, Tensor, Draws], Tensor]


class _Weighted(tasks.EyeTask):
    """Draws eyes in proportion to their `weights`."""

    def __init__(self, module: nn.Module, eyes: Sequence[Eye], weights: Sequence[float]) -> None:
        super().__init__(module, eyes)
        self.chances = np.divide(weights, sum(weights))
        self.identity += str(weights)

    def draw(self, rng: np.random.Generator) -> list[Eye]:
        chosen = rng.choice(len(self.eyes), tasks.BATCH, p=self.chances)
        return [self.eyes[index] for index in chosen]


class Locating(_Weighted, tasks.Locating):
    def vary(self, planes: Tensor, rng: np.random.Generator) -> Tensor:
        return _vary(planes, rng, close=False)


class Outlining(_Weighted, tasks.Outlining):
    def vary(self, planes: Tensor, rng: np.random.Generator) -> Tensor:
        return _vary(planes, rng, close=True)


def _vary(planes: Tensor, rng: np.random.Generator, *, close: bool) -> Tensor:
    """Return uint8 (N, 4, S, S) of colour and FOV as floats from 0 to 255, with another look."""
    colour, fov = planes[:, :3] / 255, planes[:, 3:] / 255
    effects: list[tuple[float, Effect]] = [
        (0.06 if close else 0.25, _add_lesions),
        (0.06 if close else 0.19, _add_spot),
        (0.12, _flatten),
        (0.4, relight),
        (0.5, _expose),
        (0.2, _defocus),
        (0.2, _add_noise),
    ]
    for share, effect in effects:
        count = int(share * len(colour) + rng.random())
        if count:
            chosen = torch.from_numpy(rng.permutation(len(colour))[:count])
            part = colour[chosen]
            colour[chosen] = effect(part, fov[chosen], Draws(part, rng)).clamp(min=1e-3)
    colour = recolour(colour.clamp(1e-3, 1), Draws(colour, rng))
    return torch.cat([colour, fov], dim=1) * 255


def _add_lesions(colour: Tensor, fov: Tensor, draw: Draws) -> Tensor:
    """Scatter exudates and haemorrhages, so that neither is taken for a landmark."""
    for tint in (draw.colour(0.4, 0.8, 0.5), -draw.colour(0.25, 0.45, 0.3)):
        where = draw.field(4, 28) + 0.6 * draw.field(30, 80) - draw.uniform(0.9, 2.2)
        colour = colour * (1 + (where * draw.uniform(1, 4)).clamp(0, 1) * tint * draw.uniform(0, 1))
    return colour


def _add_spot(colour: Tensor, fov: Tensor, draw: Draws) -> Tensor:
    """Add a round reflex or shadow, of about the disc's size."""
    axis = torch.linspace(0, 1, draw.side, device=draw.device)
    away = torch.hypot(axis[:, None] - draw.uniform(0.15, 0.85), axis - draw.uniform(0.15, 0.85))
    spot = torch.sigmoid((1 - away / draw.uniform(0.03, 0.13)) * draw.uniform(2, 12))
    return colour * (1 + spot * draw.uniform(-0.6, 1.2) * draw.colour(0.7, 1, 1))


def _flatten(colour: Tensor, fov: Tensor, draw: Draws) -> Tensor:
    """Weaken or reverse the shading, as far as the dark disc of an infrared image or angiogram."""
    pooled = F.avg_pool2d(torch.cat([colour * fov, fov], dim=1), 4)
    pooled = blur(pooled, draw.uniform(0.8, 2.5), 5)
    shading = F.interpolate(pooled[:, :3] / (pooled[:, 3:] + 1e-4), draw.side, mode="bilinear")
    ratio = (fov_mean(colour, fov) + 0.01) / (shading + 0.01)
    return colour * ratio ** (1.8 * draw.uniform(0, 1) ** 1.5)


def _expose(colour: Tensor, fov: Tensor, draw: Draws) -> Tensor:
    """Change the tone curve and expose brightly, often until red is clipped, as on slide film."""
    colour = colour ** torch.exp(draw.uniform(-0.4, 0.6))
    return colour * draw.uniform(0.4, 0.95) / (fov_mean(colour[:, :1], fov) + 0.01)


def _defocus(colour: Tensor, fov: Tensor, draw: Draws) -> Tensor:
    """Blur most crops, and sharpen the others."""
    blurred = blur(colour, draw.uniform(0.5, 1.8), 4)
    return torch.lerp(colour, blurred, 1 - 2 * draw.chance(0.3))


def _add_noise(colour: Tensor, fov: Tensor, draw: Draws) -> Tensor:
    noise = draw.normal(draw.side, 3) * draw.uniform(0, 0.04)
    return colour + noise * fov_mean(colour, fov).sqrt()
