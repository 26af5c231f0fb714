"""What the two networks learn. Each loss counts only where an eye has that label."""

import hashlib
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from retinal_vessels.anatomy.landmarks.crops import CELL, SIZE_UNIT, Crop, absence, covers
from retinal_vessels.arrays import AnyArray, Bytes
from retinal_vessels.training.augmentation.mix import vary_half
from retinal_vessels.training.landmarks.eyes import Eye
from retinal_vessels.training.landmarks.framing import frame_close, frame_wide
from retinal_vessels.training.trainer import MuonTask, best_device

BATCH = 16
_UNKNOWN = -1.0  # a target that no loss counts
_LEAST_SHOWN = 0.4  # of a disc that counts as in the crop
_SIGMA = 0.75  # of a landmark's target, in cells
_RING = np.array([(np.sin(turn), np.cos(turn)) for turn in np.arange(16) * np.pi / 8])


class EyeTask(MuonTask):
    """Learns from eyes that are drawn evenly."""

    def __init__(self, module: nn.Module, eyes: Sequence[Eye]) -> None:
        self.device = best_device()
        self.module = module.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.eyes = eyes
        digest = hashlib.sha256()
        for eye in eyes:
            digest.update(eye.pixels[::8, ::8].tobytes())
            digest.update(str((eye.disc, eye.radius, eye.fovea, eye.side)).encode())
        self.identity = digest.hexdigest()

    def draw(self, rng: np.random.Generator) -> list[Eye]:
        return [self.eyes[index] for index in rng.choice(len(self.eyes), BATCH)]

    def vary(self, planes: Tensor, rng: np.random.Generator) -> Tensor:
        """Give another look to (N, 4, S, S) of colour and FOV, from 0 to 255."""
        return 255 * vary_half(planes / 255, rng)

    def tensor(self, values: Sequence[AnyArray | Sequence[float]]) -> Tensor:
        return torch.from_numpy(np.array(values, np.float32)).to(self.device)


class Locating(EyeTask):
    def loss(self, rng: np.random.Generator, fraction: float) -> Tensor:
        framed = [(eye, *frame_wide(eye, rng)) for eye in self.draw(rng)]
        images = self.tensor([planes for _, _, planes in framed])
        maps, facts = self.module(self.vary(images, rng))
        targets = self.tensor([_wide_targets(*sample) for sample in framed])
        disc, fovea, size, left = targets.split([3, 3, 1, 1], dim=1)
        disc_loss, on_disc = _landmark_loss(maps[:, 0], facts[:, 0], disc)
        fovea_loss, _ = _landmark_loss(maps[:, 1], facts[:, 1], fovea)
        log_radius = (size.clamp(min=1) / SIZE_UNIT).log()
        size_error = (maps[:, 2] / 10 - log_radius[..., None]).abs()
        has_size = size[:, 0] > 0
        size_loss = ((size_error * on_disc).sum((1, 2)) * has_size).mean()
        return disc_loss + 1.5 * fovea_loss + 3 * size_loss + _fact_loss(facts[:, 2], left[:, 0])


class Outlining(EyeTask):
    def loss(self, rng: np.random.Generator, fraction: float) -> Tensor:
        images, masks, truths = [], [], []
        for eye in self.draw(rng):
            crop, planes, on_disc = frame_close(eye, rng)
            images.append(planes)
            if on_disc and eye.disc_mask is not None:
                masks.append(np.stack([crop.cut(eye.disc_mask), crop.cut(eye.fov)]))
            else:
                masks.append(np.zeros_like(planes[:2]))
            truths.append([on_disc, _left(eye, crop) if on_disc else _UNKNOWN])
        maps, facts = self.module(self.vary(self.tensor(images), rng))
        disc, known = F.avg_pool2d(self.tensor(masks) / 255, 2).split(1, dim=1)
        entropy = F.binary_cross_entropy_with_logits(maps, disc, known)
        found, disc = maps.sigmoid() * known, disc * known
        overlap, total = (found * disc).sum((1, 2, 3)), (found + disc).sum((1, 2, 3))
        dice = (2 * overlap + 1) / (total + 1)
        return 2 * entropy + (1 - dice).mean() + 0.4 * _fact_loss(facts, self.tensor(truths))


def _wide_targets(eye: Eye, crop: Crop, planes: Bytes) -> list[float]:
    """Return (in_crop, y, x) of the disc and of the fovea, the disc's radius, and the side."""
    fov = planes[3] > 127
    disc = [_UNKNOWN if eye.disc_mask is None else 0.0, 0.0, 0.0]
    fovea = [_UNKNOWN, 0.0, 0.0]
    radius = left = _UNKNOWN
    if eye.disc is not None:
        centre = crop.from_photograph(eye.disc)
        share = covers(fov, centre + _RING * 0.7 * eye.radius / crop.step).mean()
        if share > _LEAST_SHOWN:
            in_crop, left = 1.0, _left(eye, crop)
            radius = _UNKNOWN if eye.disc_mask is None else eye.radius / crop.step
        elif share > 0:  # a sliver of a disc may be found or missed
            in_crop = _UNKNOWN
        else:
            in_crop = 0.0
        disc = [in_crop, *centre]
    if eye.fovea is not None:
        place = crop.from_photograph(eye.fovea)
        fovea = [float(covers(fov, place)), *place]
    return [*disc, *fovea, radius, left]


def _left(eye: Eye, crop: Crop) -> float:
    """Return 1 if the crop looks like a left eye, 0 if a right one, and between if it is turned."""
    if not eye.side:
        return _UNKNOWN
    temporal = np.linalg.solve(crop.axes, [0, eye.side])
    return float(np.clip(0.5 + 0.7 * temporal[1] / np.hypot(*temporal), 0, 1))


def _landmark_loss(logits: Tensor, absent: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """Score a choice among the cells and "absent". Also return the wanted map, which sums to 1."""
    is_present, is_absent = target[:, 0] == 1, target[:, 0] == 0
    place = (target[:, 1:] + 0.5) / CELL - 0.5
    cells = torch.arange(logits.shape[-1], device=logits.device)
    down, across = cells[:, None] - place[:, :1, None], cells - place[:, 1:, None]
    squared_distance = (down**2 + across**2).flatten(1)

    wanted = torch.softmax(-squared_distance / (2 * _SIGMA**2), dim=1) * is_present[:, None]
    wanted_choice = torch.cat([wanted, is_absent[:, None]], dim=1)
    choices = torch.cat([logits.flatten(1), absence(absent[:, None])], dim=1)
    entropy = -(wanted_choice * choices.log_softmax(dim=1)).sum(dim=1)

    # For a place finer than a cell: how far the map's centre, within three cells, is off.
    beyond_three_cells = (squared_distance - 9).clamp(min=0)
    near = torch.softmax(logits.flatten(1) - beyond_three_cells, dim=1).view_as(logits)
    squared_offset = (near * down).sum((1, 2)) ** 2 + (near * across).sum((1, 2)) ** 2
    miss = (squared_offset + 0.01).sqrt().clamp(max=3) * is_present
    return (entropy + miss).mean(), wanted.view_as(logits)


def _fact_loss(logits: Tensor, truth: Tensor) -> Tensor:
    known = (truth != _UNKNOWN).float()
    return F.binary_cross_entropy_with_logits(logits, truth.clamp(min=0), known)
