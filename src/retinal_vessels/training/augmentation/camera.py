"""Making patches look as if another camera took them.

Colour is (N, 3, S, S) from 0 to 1, and a FOV is (N, 1, S, S). The effects follow the light: the
optics and the field stop, then the sensor and the file.
"""

from io import BytesIO

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from retinal_vessels.training.augmentation.draws import Draws
from retinal_vessels.training.layers import fov_mean


def relight(colour: Tensor, fov: Tensor, draw: Draws) -> Tensor:
    """Shade unevenly, and add the haze of a cataract."""
    haze = draw.chance(0.35) * (draw.uniform(0, 0.7) + 0.08 * draw.field(80, 250)).clamp(0, 0.8)
    colour = torch.lerp(colour, fov_mean(colour, fov) * draw.uniform(0.8, 1.4, 3), haze * fov)
    return colour * torch.exp(draw.uniform(0, 0.2) * draw.field(120, 400))


def add_field_stop(colour: Tensor, fov: Tensor, draw: Draws) -> tuple[Tensor, Tensor]:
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


def recolour(colour: Tensor, draw: Draws) -> Tensor:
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


def record(colour: Tensor, draw: Draws) -> Tensor:
    """Defocus, sample on a coarser sensor, add its noise, sharpen, compress, and enlarge again."""
    colour = blur(colour, 0.2 + draw.chance(0.35) * 2.8 * draw.uniform(0, 1) ** 2, 7)
    side = draw.side if draw.rng.random() < 0.35 else int(draw.side * draw.rng.uniform(0.4, 0.8))
    colour = F.interpolate(colour, side - side % 8, mode="bicubic", antialias=True)
    side = colour.shape[-1]
    noise = draw.normal(side, 3) * draw.uniform(0.3, 1, 3) + draw.normal(side) * draw.uniform(0, 1)
    level = colour.mean((1, 2, 3), keepdim=True).clamp(min=0).sqrt()
    colour = colour + noise * level * draw.chance(0.7) * 0.025 * draw.uniform(0, 1) ** 2
    detail = colour - blur(colour, draw.uniform(0.7, 2), 4)
    colour = colour + draw.chance(0.2) * draw.uniform(0, 1.5) * detail
    colour = save_as_file(colour, draw, 0.4)
    return F.interpolate(colour, draw.side, mode="bicubic").clamp(0, 1)


def save_as_file(colour: Tensor, draw: Draws, chance: float) -> Tensor:
    """Round to 8 bits, and pass a share `chance` of the patches through a real JPEG encoder."""
    patches = (colour.clamp(0, 1) * 255).round().byte().permute(0, 2, 3, 1).cpu().numpy()
    for patch in patches:
        if draw.rng.random() < chance:
            quality = round(98 - 50 * draw.rng.random() ** 1.5)
            subsampling = "4:2:0" if draw.rng.random() < 0.8 else "4:4:4"
            stream = BytesIO()
            Image.fromarray(patch).save(stream, "JPEG", quality=quality, subsampling=subsampling)
            patch[:] = np.asarray(Image.open(stream))
    return torch.from_numpy(patches).to(draw.device).permute(0, 3, 1, 2) / 255


def blur(values: Tensor, sigma: Tensor, radius: int) -> Tensor:
    """Blur each patch by a Gaussian of its own `sigma`."""
    count, channels, height, width = values.shape
    offsets = torch.arange(-radius, radius + 1, device=values.device)
    kernel = torch.softmax(-0.5 * (offsets / sigma.reshape(-1, 1)) ** 2, dim=1)
    kernel = kernel.repeat_interleave(channels, dim=0)[:, None, None]
    planes = F.pad(values, (radius,) * 4, mode="replicate").flatten(0, 1)[None]
    for weights in (kernel, kernel.transpose(2, 3)):
        planes = F.conv2d(planes, weights, groups=count * channels)
    return planes.reshape(count, channels, height, width)
