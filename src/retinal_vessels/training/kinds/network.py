"""The artery/vein network, with its input normalisation inside it."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from retinal_vessels.training.layers import UNet, convolution, enlarged, local_mean

WIDTHS = (48, 64, 96, 128)
_LUMA = (0.299, 0.587, 0.114)  # JPEG's, which is the plane that it keeps at full resolution
_CELL = 4  # local statistics are taken on a grid this much coarser than the colour's


def normalise(image: Tensor) -> tuple[Tensor, Tensor]:
    """Turn (N, 4, H, W) of red, green, blue (0 to 255) and FOV (0 or 1) into local contrast.

    Returns brightness and FOV at full size, and six planes of colour at half size. Colour is
    blurred first, so that it does not matter whether a file kept its finest detail.
    """
    fov = image[:, 3:]
    luma = sum(weight * image[:, band : band + 1] for band, weight in enumerate(_LUMA)) * fov
    half = F.avg_pool2d(torch.cat([image[:, :3] * fov, luma, fov], dim=1), 2)
    half_luma, half_fov = half[:, 3:4], half[:, 4:]
    blurred = F.avg_pool2d(F.avg_pool2d(half, 2, 1, 1), 2, 1)
    soft_colour = blurred[:, :3] / (blurred[:, 4:] + 1e-3) * half_fov
    smooth = torch.cat([soft_colour, half_luma], dim=1)

    background = local_mean(smooth, half_fov, _CELL, 5)
    detail = smooth - enlarged(background, _CELL) * half_fov
    deviation = local_mean(detail.abs(), half_fov, _CELL, 13) + 0.004 * background + 0.3
    gain = 0.5 / deviation
    luma_background = enlarged(background[:, 3:], 2 * _CELL)
    luma_gain = enlarged(gain[:, 3:], 2 * _CELL)
    fine = ((luma - luma_background * fov) * luma_gain).clamp(-6, 6)

    red, green, blue = (detail[:, :3] * enlarged(gain[:, :3], _CELL)).split(1, dim=1)
    # Oxygenated blood absorbs little red light, so red's optical density is also given on green's
    # scale. A saturated red plane hides that sign, and the network is told where.
    to_density = gain[:, 1:2] * (background[:, 1:2] + 4) / (background[:, :1] + 4)
    density = 2 * detail[:, :1] * enlarged(to_density, _CELL)
    saturated = ((smooth[:, :1] - 235) / 10).clamp(min=0)
    colour = torch.cat([green, 2 * (red - green), blue - green, density, saturated, half_fov], 1)
    return torch.cat([fine, fov], dim=1), colour.clamp(-8, 8)


class KindsNet(UNet):
    """A U-Net that works from a quarter of the input's resolution down.

    Its `stem` finds lines in the brightness and is never trained, which saves a third of the work.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(2, 32, 4, 2, 1), nn.ReLU(True), nn.Conv2d(32, 32, 3, 1, 1), nn.ReLU(True)
        ).requires_grad_(False)
        self.colour = convolution(6, 32, 4, 2)
        self.add_way_down((64, *WIDTHS))
        self.add_way_up(WIDTHS)
        self.head = nn.Conv2d(WIDTHS[0], 8, 1)

    def forward(self, image: Tensor) -> Tensor:
        """Return (N, 2, H/2, W/2): the logits of artery against vein, and of vessel."""
        fine, colour = normalise(image.float())
        if self.training:  # this layout trains faster
            fine, colour = (x.contiguous(memory_format=torch.channels_last) for x in (fine, colour))
        values = torch.cat([F.max_pool2d(self.stem(fine), 2), self.colour(colour)], dim=1)
        return F.pixel_shuffle(self.head(self.go_up(self.go_down(values))), 2)
