"""The vessel U-Net, with its input normalisation inside so that training and use cannot differ."""

import copy
import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from retinal_vessels.training.export import to_onnx
from retinal_vessels.training.layers import UNet, block, local_contrast
from retinal_vessels.training.trainer import mixed_precision
from retinal_vessels.vessels.network.scale import STRIDE

WIDTHS = (32, 48, 64, 96, 128)


def normalise(image: Tensor) -> Tensor:
    """Turn (N, 4, H, W) of red, green, blue (0 to 255) and FOV (0 or 1) into the U-Net's input.

    Only JPEG's luminance goes in. Files keep it in full, whereas they blur and band the colour,
    and a network that sees colour detail draws wider or thinner vessels for that.
    """
    red, green, blue, fov = image.split(1, dim=1)
    luminance = 0.299 * red + 0.587 * green + 0.114 * blue
    return torch.cat([local_contrast(luminance, fov), fov], dim=1)


class _HalfSizeUNet(UNet):
    """Works from half the input's resolution down, and draws four output pixels from each cell.

    Wide layers at half size run much faster on a CPU than narrow ones at full size.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = block(2, WIDTHS[0], size=4, stride=2)
        self.add_way_down(WIDTHS)
        self.add_way_up(WIDTHS)
        self.head = nn.Conv2d(WIDTHS[0], 4, 1)

    def forward(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits and the last features."""
        finest = self.stem(values)
        features = self.go_up([finest, *self.go_down(F.max_pool2d(finest, 2))])
        return F.pixel_shuffle(self.head(features), 2), features


class VesselNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = _HalfSizeUNet()
        nn.init.constant_(self.get_parameter("network.head.bias"), -2)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Return the probability (N, 1, H, W) and the last features (N, 32, H/2, W/2)."""
        logits, features = self.network(normalise(image.float()))
        return logits.sigmoid(), features

    def logits(self, patches: Tensor) -> Tensor:
        """Return the logits of training patches, whose colour runs from 0 to 1."""
        image = torch.cat([patches[:, :3] * 255, patches[:, 3:]], dim=1)
        normalised = normalise(image).contiguous(memory_format=torch.channels_last)
        with mixed_precision(patches.device):
            return self.network(normalised)[0].float()

    def export(self, threshold: float) -> bytes:
        """Return the network as ONNX, with its output `threshold` moved to probability 0.5."""
        moved = copy.deepcopy(self)
        with torch.no_grad():
            moved.get_parameter("network.head.bias").sub_(math.log(threshold / (1 - threshold)))
        example = torch.zeros(1, 4, 8 * STRIDE, 9 * STRIDE, dtype=torch.uint8)
        return to_onnx(moved, {"image": example}, ["probability", "features"], stride=STRIDE)
