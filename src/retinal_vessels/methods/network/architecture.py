"""The U-Net, with its input normalisation inside so that training and use cannot differ."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

WIDTHS = (32, 48, 64, 96, 128)
_CELL = 8  # local statistics are taken on a grid this much coarser


def normalise(image: Tensor) -> Tensor:
    """Turn (N, 4, H, W) of red, green, blue (0 to 255) and FOV (0 or 1) into local contrast.

    Each channel becomes its difference from the local mean, over the local mean deviation. That
    takes out exposure, tint and shading, which differ most between cameras.
    """
    colour, fov = image[:, :3], image[:, 3:]
    weight = F.avg_pool2d(fov, _CELL)

    def local_mean(values: Tensor, cells: int) -> Tensor:
        stacked = torch.cat([F.avg_pool2d(values, _CELL), weight], dim=1)
        for window in ((cells, 1), (1, cells)) * 2:
            stacked = F.avg_pool2d(stacked, window, 1, (window[0] // 2, window[1] // 2))
        return stacked[:, :3] / (stacked[:, 3:] + 1e-6)

    def enlarged(values: Tensor) -> Tensor:
        return F.interpolate(values, scale_factor=_CELL, mode="bilinear")

    background = local_mean(colour * fov, 7)
    detail = (colour - enlarged(background)) * fov
    spread = local_mean(detail.abs(), 13) + 0.004 * background + 0.3
    return torch.cat([(detail * enlarged(0.5 / spread)).clamp(-6, 6), fov], dim=1)


class Convolution(nn.Module):
    """Convolution, batch normalisation unless it is `folded` in, and ReLU."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: int, folded: bool) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=folded)
        self.norm: nn.Module = nn.Identity() if folded else nn.BatchNorm2d(outputs)

    def forward(self, values: Tensor) -> Tensor:
        return F.relu(self.norm(self.conv(values)))


class UNet(nn.Module):
    """Works from half the input's resolution down, and draws four output pixels from each cell.

    Wide layers at half size run much faster on a CPU than narrow ones at full size.
    """

    def __init__(self, *, folded: bool) -> None:
        super().__init__()

        def block(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
            return nn.Sequential(
                Convolution(inputs, outputs, size, stride, folded),
                Convolution(outputs, outputs, 3, 1, folded),
            )

        steps = list(pairwise(WIDTHS))
        self.stem = block(4, WIDTHS[0], size=4, stride=2)
        self.down = nn.ModuleList(block(fine, coarse) for fine, coarse in steps)
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps[::-1])
        self.up = nn.ModuleList(block(fine, fine) for fine, _ in steps[::-1])
        self.head = nn.Conv2d(WIDTHS[0], 4, 1)
        nn.init.constant_(self.head.bias, -2)  # type: ignore[arg-type]

    def forward(self, normalised: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits (N, 1, H, W) and the last features (N, 32, H/2, W/2)."""
        levels = [self.stem(normalised)]
        for block in self.down:
            levels.append(block(F.max_pool2d(levels[-1], 2)))
        values = levels.pop()
        for narrow, block in zip(self.narrow, self.up, strict=True):
            values = block(levels.pop() + F.interpolate(narrow(values), scale_factor=2))
        return F.pixel_shuffle(self.head(values), 2), values
