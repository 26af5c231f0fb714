"""Random numbers and smooth random fields for a batch of patches."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F


class Draws:
    """Random numbers for a batch of square patches, one draw per patch."""

    def __init__(self, patches: Tensor, rng: np.random.Generator) -> None:
        self.count, self.side, self.device = len(patches), patches.shape[-1], patches.device
        self.rng = rng
        self._generator = torch.Generator(self.device).manual_seed(int(rng.integers(2**62)))

    def uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        shape = (self.count, channels, 1, 1)
        return low + (high - low) * torch.rand(shape, generator=self._generator, device=self.device)

    def chance(self, probability: float) -> Tensor:
        return (self.uniform(0, 1) < probability).float()

    def normal(self, side: int, channels: int = 1) -> Tensor:
        shape = (self.count, channels, side, side)
        return torch.randn(shape, generator=self._generator, device=self.device)

    def field(self, finest: float, coarsest: float) -> Tensor:
        """Return smooth noise of about unit variance, whose grain is between two sizes."""
        cells = int(self.side / np.exp(self.rng.uniform(np.log(finest), np.log(coarsest)))) + 2
        return 1.15 * F.interpolate(self.normal(cells), self.side, mode="bicubic")

    def colour(self, red: float, green: float, blue: float) -> Tensor:
        return torch.cat([self.uniform(0.7 * mean, 1.3 * mean) for mean in (red, green, blue)], 1)

    def wiggle(self, chance: float) -> Tensor:
        """Return (N, S, S, 2) of smooth displacements in pixels, which make vessels tortuous."""
        grain = np.exp(self.rng.uniform(np.log(9), np.log(40)))
        shift = torch.cat([self.field(grain, grain), self.field(grain, grain)], dim=1)
        strength = self.chance(chance) * grain * self.uniform(0.05, 0.25)
        return (shift * strength).permute(0, 2, 3, 1)
