"""Making patches look like other eyes and other cameras.

Colour is (N, 3, S, S) from 0 to 1. The effects follow the light: the retina and its lesions, the
optics and the field stop, then the sensor and the file.
"""

import numpy as np
import torch
from scipy.fft import dct
from torch import Tensor
from torch.nn import functional as F

from retinal_vessels.methods.network.draws import Draws


def vary(colour: Tensor, fov: Tensor, vessel: Tensor, rng: np.random.Generator) -> Tensor:
    """Return (N, 4, S, S): the colour and FOV as another eye and camera might show them."""
    draw = Draws(colour, rng)
    colour = _restyle_vessels(colour, fov, vessel, draw)
    colour = _add_lesions(colour, vessel, draw)
    colour = _relight(colour, fov, draw)
    colour, fov = _add_field_stop(colour, fov, draw)
    colour = _recolour(colour.clamp(0, 1), draw)
    colour = torch.cat([_record(part, Draws(part, rng)) for part in colour.chunk(4)])
    return torch.cat([colour, fov], dim=1)


def _blur(values: Tensor, sigma: Tensor, radius: int) -> Tensor:
    count, channels, height, width = values.shape
    offsets = torch.arange(-radius, radius + 1, device=values.device)
    kernel = torch.softmax(-0.5 * (offsets / sigma.reshape(-1, 1)) ** 2, dim=1)
    kernel = kernel.repeat_interleave(channels, dim=0)[:, None, None]
    planes = F.pad(values, (radius,) * 4, mode="replicate").flatten(0, 1)[None]
    for weights in (kernel, kernel.transpose(2, 3)):
        planes = F.conv2d(planes, weights, groups=count * channels)
    return planes.reshape(count, channels, height, width)


def _background(colour: Tensor, weight: Tensor) -> Tensor:
    pooled = F.avg_pool2d(F.avg_pool2d(torch.cat([colour * weight, weight], 1), 8), 5, 1, 2)
    return F.interpolate(pooled[:, :3] / (pooled[:, 3:] + 1e-4), scale_factor=8, mode="bilinear")


def _restyle_vessels(colour: Tensor, fov: Tensor, vessel: Tensor, draw: Draws) -> Tensor:
    """Fade vessels in places, and give wide ones a light reflex along the middle."""
    behind = _background(colour, fov * (1 - vessel))
    soft = _blur(vessel, draw.uniform(2, 3.5), 7)
    fading = draw.chance(0.3) * (0.3 + 0.25 * draw.field(40, 120)).clamp(0, 0.65)
    reflex = draw.chance(0.2) * draw.uniform(0.3, 1) * ((soft - 0.8) * 5).clamp(0, 1)
    reflex = reflex * (0.7 + 0.4 * draw.field(30, 90)).clamp(0, 1)
    return torch.lerp(colour, behind, (fading * (3 * soft).clamp(0, 1) + reflex).clamp(0, 1) * fov)


def _add_lesions(colour: Tensor, vessel: Tensor, draw: Draws) -> Tensor:
    def blobs(finest: float, coarsest: float, rarity: Tensor) -> Tensor:
        shape = draw.field(finest, coarsest) + draw.uniform(0.05, 0.4) * draw.field(3, 7)
        where = shape + 0.6 * draw.field(60, 160) - rarity
        return (where * draw.uniform(0.8, 4)).clamp(0, 1)

    clear = 1 - vessel * draw.uniform(0.5, 1)
    choroid = torch.exp(-((draw.field(22, 60) * draw.uniform(2, 5)) ** 2))
    choroid = draw.chance(0.2) * draw.uniform(0.03, 0.22) * choroid * clear
    colour = colour * (1 + choroid * draw.colour(1.2, 0.7, 0.5))
    mottling = draw.chance(0.25) * draw.uniform(0, 0.05) * draw.field(4, 16)
    colour = colour * (1 + mottling * draw.colour(1, 1, 0.7))

    for finest, coarsest in ((5, 14), (14, 60)):
        bleeding = draw.chance(0.25) * draw.uniform(0.1, 0.5) * (1 - 0.6 * vessel)
        bleeding = bleeding * blobs(finest, coarsest, draw.uniform(1.3, 2.8))
        colour = colour * (1 - bleeding * draw.colour(0.45, 1, 0.7))
        exudate = draw.chance(0.25) * draw.uniform(0.1, 1) * clear
        exudate = exudate * blobs(finest, coarsest, draw.uniform(0.5, 2.5))
        colour = colour * (1 + exudate * draw.colour(0.45, 1, 0.6))
    return colour


def _relight(colour: Tensor, fov: Tensor, draw: Draws) -> Tensor:
    """Shade unevenly, and add the haze of a cataract."""
    area = fov.mean((2, 3), keepdim=True) + 1e-4
    mean = (colour * fov).mean((2, 3), keepdim=True) / area
    haze = draw.chance(0.35) * (draw.uniform(0, 0.7) + 0.08 * draw.field(80, 250)).clamp(0, 0.8)
    colour = torch.lerp(colour, mean * draw.uniform(0.8, 1.4, 3), haze * fov)
    return colour * torch.exp(draw.uniform(0, 0.2) * draw.field(120, 400))


def _add_field_stop(colour: Tensor, fov: Tensor, draw: Draws) -> tuple[Tensor, Tensor]:
    """Cut the patch by a rim, with a FOV mask that misses it by a few pixels."""
    axis = torch.arange(draw.side, device=draw.device) - draw.side / 2
    radius, angle = draw.uniform(350, 900), draw.uniform(0, 2 * np.pi)
    away = radius - draw.uniform(0, draw.side / 2)
    depth = radius - torch.hypot(axis[:, None] - away * angle.sin(), axis - away * angle.cos())
    depth = depth + 1000 * draw.chance(0.85)
    glare = draw.uniform(-0.5, 0.6) * torch.exp(-depth.abs() / draw.uniform(2, 25))
    surround = (draw.uniform(0, 1) ** 6).expand_as(colour)
    inside = torch.sigmoid(depth / draw.uniform(0.3, 2))
    return torch.lerp(surround, colour * (1 + glare), inside), fov * (depth > draw.uniform(-7, 4))


def _recolour(colour: Tensor, draw: Draws) -> Tensor:
    """Change gamma, white balance and exposure, and make some patches grey or red-free."""
    colour = colour ** torch.exp(draw.uniform(-0.35, 0.35) + draw.uniform(-0.15, 0.15, 3))
    colour = colour * torch.exp(draw.uniform(-0.6, 0.3) + draw.uniform(-0.3, 0.3, 3))
    colour = colour * (1 - draw.chance(0.08) * draw.uniform(0.4, 0.75))
    red, green, blue = colour.clamp(0, 1).split(1, dim=1)
    red = torch.lerp(red, green * draw.uniform(0.8, 2), draw.chance(0.3) * draw.uniform(0, 0.7))
    blue = torch.lerp(blue, green * draw.uniform(0.2, 1), draw.chance(0.3) * draw.uniform(0, 1))
    colour = torch.cat([red * draw.chance(0.95), green, blue * draw.chance(0.9)], dim=1)
    grey = torch.lerp(green, red, draw.chance(0.5) * draw.uniform(0, 0.5))
    return torch.lerp(colour, grey.expand_as(colour), draw.chance(0.15)).clamp(0, 1)


def _record(colour: Tensor, draw: Draws) -> Tensor:
    """Defocus, sample on a coarser sensor, add its noise, sharpen, compress, and enlarge again."""
    colour = _blur(colour, 0.2 + draw.chance(0.35) * 2.8 * draw.uniform(0, 1) ** 2, 7)
    side = draw.side if draw.rng.random() < 0.35 else int(draw.side * draw.rng.uniform(0.4, 0.8))
    colour = F.interpolate(colour, side - side % 8, mode="bicubic", antialias=True)
    side = colour.shape[-1]
    noise = draw.normal(side, 3) * draw.uniform(0.3, 1, 3) + draw.normal(side) * draw.uniform(0, 1)
    level = colour.mean((1, 2, 3), keepdim=True).clamp(min=0).sqrt()
    colour = colour + noise * level * draw.chance(0.7) * 0.025 * draw.uniform(0, 1) ** 2
    detail = colour - _blur(colour, draw.uniform(0.7, 2), 4)
    colour = colour + draw.chance(0.2) * draw.uniform(0, 1.5) * detail
    colour = torch.lerp(colour, _jpeg(colour, draw), draw.chance(0.3))
    colour = (colour.clamp(0, 1) * 255).round() / 255
    return F.interpolate(colour, draw.side, mode="bicubic").clamp(0, 1)


def _jpeg(colour: Tensor, draw: Draws) -> Tensor:
    """Quantise 8x8 cosine blocks of luminance, and more coarsely of chrominance."""
    basis = torch.tensor(dct(np.eye(8, dtype=np.float32), norm="ortho", axis=0), device=draw.device)
    frequency = torch.arange(8, device=draw.device)
    table = (10 + 6 * (frequency[:, None] + frequency)) / 255
    step = table * (0.1 + 1.1 * draw.uniform(0, 1) ** 2)[..., None, None]

    def quantised(planes: Tensor, step: Tensor) -> Tensor:
        blocks = planes.unfold(2, 8, 8).unfold(3, 8, 8)
        blocks = basis.T @ (((basis @ blocks @ basis.T) / step).round() * step) @ basis
        return blocks.transpose(3, 4).reshape(planes.shape)

    luma = 0.3 * colour[:, :1] + 0.59 * colour[:, 1:2] + 0.11 * colour[:, 2:]
    return quantised(luma, step) + quantised(colour - luma, 1.5 * step)
