"""The layers that our networks are built from."""

from collections import OrderedDict
from collections.abc import Sequence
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
    weight = F.avg_pool2d(fov, _CELL)

    def local_mean(values: Tensor, cells: int) -> Tensor:
        stacked = torch.cat([F.avg_pool2d(values, _CELL), weight], dim=1)
        for window in ((cells, 1), (1, cells)) * 2:
            stacked = F.avg_pool2d(stacked, window, 1, (window[0] // 2, window[1] // 2))
        return stacked[:, :-1] / (stacked[:, -1:] + 1e-6)

    def enlarged(values: Tensor) -> Tensor:
        return F.interpolate(values, scale_factor=_CELL, mode="bilinear")

    background = local_mean(colour * fov, 7)
    detail = (colour - enlarged(background)) * fov
    deviation = local_mean(detail.abs(), 13) + 0.004 * background + 0.3
    return (detail * enlarged(0.5 / deviation)).clamp(-6, 6)


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    """Convolution, batch normalisation and ReLU."""
    conv = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(OrderedDict(conv=conv, norm=nn.BatchNorm2d(outputs), relu=nn.ReLU()))


def block(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(convolution(inputs, outputs, size, stride), convolution(outputs, outputs))


class UNet(nn.Module):
    """Works from half the input's resolution down, and draws four output pixels from each cell.

    Wide layers at half size run much faster on a CPU than narrow ones at full size. The sides of
    an input are multiples of ``2 ** len(widths)``.
    """

    def __init__(self, inputs: int, outputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        steps = list(pairwise(widths))
        self.stem = block(inputs, widths[0], size=4, stride=2)
        self.down = nn.ModuleList(block(fine, coarse) for fine, coarse in steps)
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps[::-1])
        self.up = nn.ModuleList(block(fine, fine) for fine, _ in steps[::-1])
        self.head = nn.Conv2d(widths[0], 4 * outputs, 1)

    def forward(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits (N, outputs, H, W) and the last features (N, widths[0], H/2, W/2)."""
        levels = [self.stem(values)]
        for down in self.down:
            levels.append(down(F.max_pool2d(levels[-1], 2)))
        values = levels.pop()
        for narrow, up in zip(self.narrow, self.up, strict=True):
            values = up(levels.pop() + F.interpolate(narrow(values), scale_factor=2))
        return F.pixel_shuffle(self.head(values), 2), values
