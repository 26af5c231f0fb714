"""The two networks: one finds the landmarks in a wide crop, and one outlines the disc close up."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from retinal_vessels.training.layers import UNet, block, convolution, fov_mean, local_contrast


def normalise(image: Tensor) -> Tensor:
    """Turn (N, 4, S, S) of colour and FOV, 0 to 255, into five planes free of exposure and tint.

    Each colour is standardised over the FOV, which keeps the shading that marks the disc and the
    fovea. Local contrast shows the vessels however the light falls.
    """
    colour, fov = image[:, :3], (image[:, 3:] > 250).float()
    mean = fov_mean(colour, fov)
    centred = (colour - mean) * fov
    deviation = fov_mean(centred.abs(), fov) + 0.02 * mean + 1
    contrast = local_contrast(0.8 * colour[:, 1:2] + 0.2 * colour[:, :1], fov)
    return torch.cat([(centred * (0.6 / deviation)).clamp(-8, 8), contrast, fov], dim=1)


class LandmarkNet(UNet):
    """A U-Net that gives `maps` after rising `levels` again, and `facts` about the whole crop."""

    def __init__(
        self, widths: Sequence[int], *, stride: int, levels: int, maps: int, facts: int
    ) -> None:
        super().__init__()
        deepest, rising = widths[-1], widths[-levels - 1 :]
        self.stem = block(5, widths[0], size=stride + 2, stride=stride)
        if stride % 2:  # so that each output lies over the middle of its pixels
            self.stem.get_submodule("0.conv").padding = (1, 1)  # type: ignore[assignment]
        self.add_way_down(widths)
        self.deep = convolution(deepest, deepest)
        self.gist = nn.Sequential(nn.Conv2d(2 * deepest, deepest, 1), nn.ReLU())
        self.add_way_up(rising, convolution)
        self.map_head = nn.Conv2d(rising[0], maps, 1)
        self.fact_head = nn.Conv2d(deepest, facts, 1)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits of the maps (N, maps, s, s) and of the facts (N, facts)."""
        values = normalise(image.float())
        if self.training:
            values = values.contiguous(memory_format=torch.channels_last)
        finest = self.stem(values)
        *between, deepest = self.go_down(F.max_pool2d(finest, 2))
        deepest = deepest + self.deep(deepest)
        pooled = [deepest.mean((2, 3), keepdim=True), deepest.amax((2, 3), keepdim=True) / 4]
        gist = self.gist(torch.cat(pooled, dim=1))
        values = self.go_up([finest, *between, deepest + gist], "bilinear")
        return 3 * self.map_head(values), self.fact_head(gist).flatten(1)


def locator() -> LandmarkNet:
    """Maps: the disc's centre, the fovea, the disc's size. Facts: no disc, no fovea, left eye."""
    return LandmarkNet((24, 48, 80, 128), stride=3, levels=2, maps=3, facts=3)


def outliner() -> LandmarkNet:
    """Map: the whole disc, also beyond the FOV. Facts: a disc in the middle, left eye."""
    return LandmarkNet((24, 40, 64, 96), stride=2, levels=3, maps=1, facts=2)
