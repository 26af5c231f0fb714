"""The layers that our networks are built from."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_CELL = 8  # local statistics are taken on a grid this much coarser


def local_contrast(colour: Tensor, fov: Tensor) -> Tensor:
    """Turn (N, C, H, W) from 0 to 255 into local contrast, inside a FOV (N, 1, H, W) of 0 or 1.

    Each channel becomes its difference from the local mean, over the local mean deviation. That
    takes out exposure, tint and shading, which differ most between cameras. The sides are
    multiples of 8.
    """
    background = local_mean(colour * fov, fov, _CELL, 7)
    detail = (colour - enlarged(background, _CELL)) * fov
    deviation = local_mean(detail.abs(), fov, _CELL, 13) + 0.004 * background + 0.3
    return (detail * enlarged(0.5 / deviation, _CELL)).clamp(-6, 6)


def local_mean(values: Tensor, fov: Tensor, cell: int, cells: int) -> Tensor:
    """Smooth values that are zero outside the FOV, on a grid that is `cell` times coarser.

    The window is a box of `cells` cells, applied twice, and only pixels in the FOV count.
    """
    stacked = torch.cat([F.avg_pool2d(values, cell), F.avg_pool2d(fov, cell)], dim=1)
    for height, width in ((cells, 1), (1, cells)) * 2:
        stacked = F.avg_pool2d(stacked, (height, width), 1, (height // 2, width // 2))
    total, weight = stacked[:, :-1], stacked[:, -1:]
    return total / (weight + 1e-6)


def fov_mean(values: Tensor, fov: Tensor) -> Tensor:
    """Return each channel's mean over the FOV, as (N, C, 1, 1)."""
    area = fov.mean((2, 3), keepdim=True) + 1e-4
    return (values * fov).mean((2, 3), keepdim=True) / area


def enlarged(values: Tensor, factor: int) -> Tensor:
    return F.interpolate(values, scale_factor=factor, mode="bilinear")


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    """Convolution, batch normalisation and ReLU."""
    conv = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(OrderedDict(conv=conv, norm=nn.BatchNorm2d(outputs), relu=nn.ReLU()))


def block(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(convolution(inputs, outputs, size, stride), convolution(outputs, outputs))


class UNet(nn.Module):
    """The way down and the way up. Each of our networks adds its own first and last layers.

    A model file names its weights by these attributes, so they cannot be renamed.
    """

    def add_way_down(self, widths: Sequence[int]) -> None:
        """Add a level for each of `widths` after the first, which is the input's."""
        self.down = nn.ModuleList(block(fine, coarse) for fine, coarse in pairwise(widths))

    def add_way_up(
        self, widths: Sequence[int], layer: Callable[[int, int], nn.Module] = block
    ) -> None:
        """Add the levels from the last of `widths`, which is the deepest, back to the first."""
        steps = list(pairwise(widths))[::-1]
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps)
        self.up = nn.ModuleList(layer(fine, fine) for fine, _ in steps)

    def go_down(self, values: Tensor) -> list[Tensor]:
        """Return the features of each level: at the size of `values`, at half of it, and so on."""
        first, *deeper = self.down
        levels = [first(values)]
        for down in deeper:
            levels.append(down(F.max_pool2d(levels[-1], 2)))
        return levels

    def go_up(self, levels: Sequence[Tensor], mode: str = "nearest") -> Tensor:
        """Enlarge the deepest features step by step, adding those of each level on the way."""
        *finer, values = levels
        for narrow, up in zip(self.narrow, self.up, strict=True):
            coarse = F.interpolate(narrow(values), scale_factor=2, mode=mode)
            values = up(finer.pop() + coarse)
        return values
