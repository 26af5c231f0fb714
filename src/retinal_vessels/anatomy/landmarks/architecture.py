"""The two networks: one finds the landmarks in a wide crop, and one outlines the disc close up."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from retinal_vessels.networks.layers import block, convolution, local_contrast


def normalise(image: Tensor) -> Tensor:
    """Turn (N, 4, S, S) of colour and FOV, 0 to 255, into five planes free of exposure and tint.

    Each colour is standardised over the FOV, which keeps the shading that marks the disc and the
    fovea. Local contrast shows the vessels however the light falls.
    """
    colour, fov = image[:, :3], (image[:, 3:] > 250).float()
    area = fov.mean((2, 3), keepdim=True) + 1e-4
    mean = (colour * fov).mean((2, 3), keepdim=True) / area
    centred = (colour - mean) * fov
    deviation = centred.abs().mean((2, 3), keepdim=True) / area + 0.02 * mean + 1
    contrast = local_contrast(0.8 * colour[:, 1:2] + 0.2 * colour[:, :1], fov)
    return torch.cat([(centred * (0.6 / deviation)).clamp(-8, 8), contrast, fov], dim=1)


class LandmarkNet(nn.Module):
    """A U-Net that gives `maps` after rising `levels` again, and `facts` about the whole crop."""

    def __init__(
        self, widths: Sequence[int], *, stride: int, levels: int, maps: int, facts: int
    ) -> None:
        super().__init__()
        steps, deepest = list(pairwise(widths)), widths[-1]
        rising = steps[::-1][:levels]
        self.stem = block(5, widths[0], size=stride + 2, stride=stride)
        if stride % 2:  # so that each output lies over the middle of its pixels
            self.stem.get_submodule("0.conv").padding = (1, 1)  # type: ignore[assignment]
        self.down = nn.ModuleList(block(fine, coarse) for fine, coarse in steps)
        self.deep = convolution(deepest, deepest)
        self.gist = nn.Sequential(nn.Conv2d(2 * deepest, deepest, 1), nn.ReLU())
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in rising)
        self.up = nn.ModuleList(convolution(fine, fine) for fine, _ in rising)
        self.map_head = nn.Conv2d(rising[-1][0], maps, 1)
        self.fact_head = nn.Conv2d(deepest, facts, 1)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits of the maps (N, maps, s, s) and of the facts (N, facts)."""
        values = normalise(image.float())
        if self.training:
            values = values.contiguous(memory_format=torch.channels_last)
        levels = [self.stem(values)]
        for down in self.down:
            levels.append(down(F.max_pool2d(levels[-1], 2)))
        values = levels.pop()
        values = values + self.deep(values)
        pooled = [values.mean((2, 3), keepdim=True), values.amax((2, 3), keepdim=True) / 4]
        gist = self.gist(torch.cat(pooled, dim=1))
        values = values + gist
        for narrow, up in zip(self.narrow, self.up, strict=True):
            coarse = F.interpolate(narrow(values), scale_factor=2, mode="bilinear")
            values = up(levels.pop() + coarse)
        return 3 * self.map_head(values), self.fact_head(gist).flatten(1)


def locator() -> LandmarkNet:
    """Maps: the disc's centre, the fovea, the disc's size. Facts: no disc, no fovea, left eye."""
    return LandmarkNet((24, 48, 80, 128), stride=3, levels=2, maps=3, facts=3)


def outliner() -> LandmarkNet:
    """Map: the whole disc, also beyond the FOV. Facts: a disc in the middle, left eye."""
    return LandmarkNet((24, 40, 64, 96), stride=2, levels=3, maps=1, facts=2)
