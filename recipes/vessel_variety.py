"""What the vessel network must ignore: things that look like vessels, and the way a file was saved.

Colour is (N, 3, S, S) from 0 to 1. The FOV and the vessels are (N, 1, S, S).
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from retinal_vessels.training.augmentation.camera import blur, recolour, relight, save_as_file
from retinal_vessels.training.augmentation.disease import add_lesions, restyle_vessels
from retinal_vessels.training.augmentation.draws import Draws


def other_eyes(colour: Tensor, fov: Tensor, vessel: Tensor, draw: Draws) -> Tensor:
    """Return (N, 4, S, S): the colour and FOV with disease, shadows and scratches added."""
    colour = add_lesions(restyle_vessels(colour, fov, vessel, draw), vessel, draw)
    colour = relight(_add_choroid(colour, vessel, draw), fov, draw)
    colour, fov = _add_rim(_add_flare(colour, draw), fov, draw)
    colour = recolour(_add_scratch(colour, draw).clamp(0, 1), draw)
    return torch.cat([colour, fov], dim=1)


def two_versions(colour: Tensor, rng: np.random.Generator) -> Tensor:
    """Return (2, 3, S, S): one patch as a camera recorded it, and as it was saved again.

    Both happen on the camera's own grid, which is often coarser than the network's.
    """
    draw = Draws(colour, rng)
    side = draw.side if rng.random() < 0.35 else int(draw.side * rng.uniform(0.45, 0.75))
    shrunk = side / draw.side
    colour = F.interpolate(colour, side, mode="bicubic", antialias=True)
    if rng.random() < 0.25:
        colour = blur(colour, (0.5 + 4 * draw.uniform(0, 1) ** 2.5) * shrunk, 10)
    if shrunk < 1 or rng.random() < 0.3:
        grain = draw.normal(side, 3) + draw.normal(side) * draw.uniform(0, 1)
        grain = blur(grain, draw.uniform(0.2, 0.8), 2)
        colour = colour * (1 + grain * draw.uniform(0, 0.025))
    first = second = save_as_file(colour, draw, 0)

    change = rng.choice(["jpeg", "blur", "exposure", "channels"], p=[0.22, 0.35, 0.35, 0.08])
    if change == "blur":
        second = blur(second, draw.uniform(1.2, 2.5) * shrunk, 7)
    elif change == "exposure":
        noise = draw.normal(side, 3) * draw.uniform(0.5, 3.5) / 255
        second = second * draw.uniform(0.3, 0.7) + noise
    elif change == "channels":
        second = second[:, [2, 1, 0] if rng.random() < 0.5 else [1, 1, 1]]
    second = save_as_file(second, draw, 1 if change == "jpeg" else 0.1)
    return F.interpolate(torch.cat([first, second]), draw.side, mode="bicubic").clamp(0, 1)


def _add_choroid(colour: Tensor, vessel: Tensor, draw: Draws) -> Tensor:
    """Lay other patches' vessels, enlarged and soft, behind these ones, mostly as bright bands."""
    behind = torch.zeros_like(vessel)
    for turn in (1, 2):
        part = int(draw.side / draw.rng.uniform(1.5, 3))
        tree = vessel.roll(turn, 0).rot90(turn, (2, 3))[..., :part, :part]
        behind = torch.maximum(behind, F.interpolate(tree, draw.side, mode="bilinear"))
    behind = blur(behind, draw.uniform(2, 4), 8) * (1 - 0.7 * vessel)
    return colour * (1 + draw.chance(0.25) * draw.uniform(0.03, 0.25) * behind)


def _add_flare(colour: Tensor, draw: Draws) -> Tensor:
    """Veil some patches in bright, soft streaks, as lashes and a lid's reflection do."""
    across = _depth_inside(draw.uniform(300, 1500), draw) + 6 * draw.field(100, 250)
    streaks = sum(torch.sin(across / draw.uniform(5, 16) + draw.uniform(0, 7)) for _ in range(3))
    veil = draw.uniform(0.15, 0.6) * torch.sigmoid(1 - across / 40) * (1 + 0.1 * streaks)
    return torch.lerp(colour, draw.colour(0.8, 0.65, 0.6), draw.chance(0.15) * veil)


def _depth_inside(radius: Tensor, draw: Draws) -> Tensor:
    """Return each pixel's distance inside a circle whose edge crosses the patch."""
    axis = torch.arange(draw.side) - draw.side / 2
    angle, away = draw.uniform(0, 2 * np.pi), radius - draw.uniform(0, draw.side / 2)
    return radius - torch.hypot(axis[:, None] - away * angle.sin(), axis - away * angle.cos())


def _add_rim(colour: Tensor, fov: Tensor, draw: Draws) -> tuple[Tensor, Tensor]:
    """Cut some patches by a rim, with a band of shadow and a crescent of flare along it."""
    depth = _depth_inside(draw.uniform(350, 900), draw) + 1000 * draw.chance(0.7)
    width = 3 + 17 * draw.uniform(0, 1) ** 2
    band = depth - width - 50 * draw.uniform(0, 1) ** 2 + 2 * draw.field(80, 200)
    shadow = draw.chance(0.7) * draw.uniform(0.03, 0.35) * torch.exp(-((band / width) ** 2))
    flare = draw.chance(0.5) * draw.uniform(0, 0.4) * torch.sigmoid(-3 * (band / width + 1))
    glare = draw.uniform(-0.5, 0.5) * torch.exp(-depth.abs() / draw.uniform(2, 25))
    colour = colour * (1 - shadow) * (1 + glare) + flare * draw.colour(0.6, 0.6, 0.6)
    surround = (draw.uniform(0, 1) ** 6).expand_as(colour)
    inside = torch.sigmoid(depth / draw.uniform(0.3, 2.5))
    return torch.lerp(surround, colour, inside), fov * (depth > draw.uniform(-7, 4))


def _add_scratch(colour: Tensor, draw: Draws) -> Tensor:
    """Draw a dead straight line across some patches, as a scratch on film or a mosaic's seam."""
    axis = torch.arange(draw.side) - draw.side / 2
    angle = draw.uniform(0, 4)
    angle = torch.lerp(angle, angle.floor(), draw.chance(0.7)) * np.pi / 2
    across = axis[:, None] * angle.sin() + axis * angle.cos() + draw.uniform(-0.4, 0.4) * draw.side
    line = torch.exp(-((across / draw.uniform(0.8, 2.2)) ** 2))
    step = draw.chance(0.3) * draw.uniform(-1, 1) * across.tanh()
    return colour * (1 - draw.chance(0.15) * draw.uniform(0.015, 0.1) * (line + step))
