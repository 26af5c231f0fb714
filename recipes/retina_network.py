"""The network: fixed ImageNet features, and the heads that learn from simulated pictures."""

from collections.abc import Mapping
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from retinal_vessels.training.layers import block, convolution

Weights = Mapping[str, Tensor]

_BLOCKS = (1, 2, 3, 2, 3)  # in each stage of MobileNetV3-Small
_STRIDES = (2, 2, 2, 1, 2)
_MEAN, _SPREAD = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)  # of ImageNet's colours


def _fixed(weights: Weights, name: str, norm: str = "", stride: int = 1) -> nn.Conv2d:
    """Return one of timm's convolutions, with the normalisation that follows it folded in."""
    kernel, bias = weights[f"{name}.weight"], weights.get(f"{name}.bias")
    if norm:
        gain = weights[f"{norm}.weight"] / (weights[f"{norm}.running_var"] + 1e-5).sqrt()
        kernel = kernel * gain[:, None, None, None]
        bias = weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]
    outputs, inputs, size, _ = kernel.shape
    groups = outputs if inputs == 1 else 1
    conv = nn.Conv2d(inputs * groups, outputs, size, stride, size // 2, groups=groups)
    conv.load_state_dict({"weight": kernel.half(), "bias": bias.half()})
    return conv.requires_grad_(False)


class _Bottleneck(nn.Module):
    def __init__(self, weights: Weights, stage: int, index: int) -> None:
        super().__init__()
        name, stride = f"blocks.{stage}.{index}.", 1 if index else _STRIDES[stage]
        own = {key.removeprefix(name): weights[key] for key in weights if key.startswith(name)}
        activation = nn.ReLU() if stage < 2 else nn.Hardswish()
        if stage:
            widen, spread = _fixed(own, "conv_pw", "bn1"), _fixed(own, "conv_dw", "bn2", stride)
            self.expand = nn.Sequential(widen, activation, spread, activation)
            self.project = _fixed(own, "conv_pwl", "bn3")
        else:
            self.expand = nn.Sequential(_fixed(own, "conv_dw", "bn1", stride), activation)
            self.project = _fixed(own, "conv_pw", "bn2")
        self.gate, self.residual = None, index > 0
        if stage != 1:
            squeeze, excite = _fixed(own, "se.conv_reduce"), _fixed(own, "se.conv_expand")
            self.gate = nn.Sequential(squeeze, nn.ReLU(), excite, nn.Hardsigmoid())

    def forward(self, values: Tensor) -> Tensor:
        wide = self.expand(values)
        if self.gate:
            wide = wide * self.gate(wide.mean((2, 3), keepdim=True))
        return self.project(wide) + values if self.residual else self.project(wide)


class Features(nn.Module):
    """MobileNetV3-Small without its classifier. timm's own class would need torchvision."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.stem = nn.Sequential(_fixed(weights, "conv_stem", "bn1", 2), nn.Hardswish())
        self.stages = nn.ModuleList(
            nn.Sequential(*(_Bottleneck(weights, stage, index) for index in range(count)))
            for stage, count in enumerate(_BLOCKS)
        )
        self.last = nn.Sequential(
            _fixed(weights, "blocks.5.0.conv", "blocks.5.0.bn1"), nn.Hardswish()
        )
        self.register_buffer("mean", torch.tensor(_MEAN)[:, None, None])
        self.register_buffer("spread", torch.tensor(_SPREAD)[:, None, None])

    def forward(self, pictures: Tensor) -> list[Tensor]:
        """Return the features of (N, 3, H, W) from 0 to 255, at 1/4, 1/8, 1/16 and 1/32 size."""
        levels = [self.stem((pictures - self.mean) / self.spread)]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        return [levels[1], levels[2], levels[4], self.last(levels[5])]


class Mapper(nn.Module):
    """Draws the field, what hides it and any text at half size, and estimates the scale."""

    def __init__(self) -> None:
        super().__init__()
        widths = (48, 40, 24, 16)
        self.detail = nn.Sequential(convolution(3, 8, 4, 2), convolution(8, 16, 4, 2))
        self.entries = nn.ModuleList(
            convolution(*pair, 1) for pair in zip((576, 48, 24, 16), widths, strict=True)
        )
        self.narrow = nn.ModuleList(nn.Conv2d(*pair, 1) for pair in pairwise(widths))
        self.blocks = nn.ModuleList(block(width, width) for width in widths)
        self.maps = nn.Conv2d(widths[-1], 4 * 3, 1)
        self.cues = nn.Sequential(convolution(24, 32, 3, 2), nn.Conv2d(32, 33, 1))
        self.scale = nn.Sequential(nn.Linear(32 + 48, 48), nn.ReLU(), nn.Linear(48, 2))

    def forward(self, pictures: Tensor, features: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Return logits (N, 3, H/2, W/2), and the logarithms (N, 2) of the scale and its error."""
        entering = [entry(level) for entry, level in zip(self.entries, features[::-1], strict=True)]
        entering[-1] = entering[-1] + self.detail((pictures + 2).sqrt() / 4 - 2)  # shows dark rims
        levels = [self.blocks[0](entering[0])]
        for narrow, up, skip in zip(self.narrow, self.blocks[1:], entering[1:], strict=True):
            coarse = F.interpolate(narrow(levels[-1]), scale_factor=2, mode="bilinear")
            levels.append(up(skip + coarse))
        cues = self.cues(levels[2]).flatten(2)
        attended = (cues[:, 1:] * cues[:, :1].softmax(2)).sum(2)
        scale = self.scale(torch.cat([attended, levels[0].mean((2, 3))], dim=1))
        return F.pixel_shuffle(self.maps(levels[-1]), 2), scale
