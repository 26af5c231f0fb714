"""The one mix of effects that every network trains with. The recipes have their own."""

import numpy as np
import torch
from torch import Tensor

from retinal_vessels.training.augmentation.camera import add_field_stop, recolour, record, relight
from retinal_vessels.training.augmentation.disease import add_lesions, restyle_vessels
from retinal_vessels.training.augmentation.draws import Draws


def vary(
    colour: Tensor, fov: Tensor, rng: np.random.Generator, vessel: Tensor | None = None
) -> Tensor:
    """Return (N, 4, S, S) from 0 to 1: colour and FOV as another camera might show them.

    Given the `vessel` labels, it also adds what could pass for vessels: lesions and a rim.
    """
    draw = Draws(colour, rng)
    if vessel is not None:
        colour = add_lesions(restyle_vessels(colour, fov, vessel, draw), vessel, draw)
    colour = relight(colour, fov, draw)
    if vessel is not None:
        colour, fov = add_field_stop(colour, fov, draw)
    colour = recolour(colour.clamp(0, 1), draw)
    colour = torch.cat([record(part, Draws(part, rng)) for part in colour.chunk(4)])
    return torch.cat([colour, fov], dim=1)


def vary_half(planes: Tensor, rng: np.random.Generator) -> Tensor:
    """`vary` half of a batch (N, 4, S, S), which fine-tunes as well as all of it, and sooner."""
    half = len(planes) // 2
    return torch.cat([vary(planes[:half, :3], planes[:half, 3:], rng), planes[half:]])
