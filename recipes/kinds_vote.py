"""Fit the weights of the vote along the vessels. A step of `kinds.py`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import torch
from scipy.special import expit, logit
from torch import Tensor, nn
from torch.nn import functional as F

from retinal_vessels.anatomy.kinds.links import Links, find_links
from retinal_vessels.anatomy.kinds.pieces import MapReader, cut_pieces
from retinal_vessels.anatomy.kinds.vote import vote
from retinal_vessels.arrays import Bytes, Floats, Mask
from retinal_vessels.photograph.resample import coverage, resize
from retinal_vessels.training.trainer import Schedule, Task, seeded, train
from retinal_vessels.tree.geometry import pixel_values
from retinal_vessels.tree.tracing import trace_segments

WIDTH, OPINIONS = 32, 4
MASK_SIZES = 0.5, 1.1  # of a training image, as small and large photographs have them


@dataclass(frozen=True)
class Lesson:
    """The links of one mask, as tensors, and each piece's length of artery and of vein.

    `paired` is the share of each piece that has an artery on one side and a vein on the other.
    """

    links: Links
    artery: Tensor
    vein: Tensor
    paired: Tensor


def lesson(
    values: Bytes, vessels: Mask, fov: Mask, targets: Bytes, rng: np.random.Generator
) -> Lesson:
    """Vary the scales of the map and the mask, and add mistakes to the map.

    `targets` are in the mask's frame.
    """
    shape = np.rint(np.array(vessels.shape) * rng.uniform(*MASK_SIZES)).astype(int)
    vessels, fov = coverage(vessels, shape) > 100, coverage(fov, shape) > 127
    segments = trace_segments(vessels & fov, fov)
    targets = np.array([resize(plane, shape) for plane in targets[:2]])
    cells = np.rint(np.array(values.shape) * np.exp(rng.uniform(-0.15, 0.25))).astype(int)
    logits = resize(logit((values + np.float32(0.5)) / 256), cells)
    noise = resize(rng.standard_normal(cells // rng.integers(8, 30), np.float32), cells, cubic=True)
    logits = rng.uniform(0.7, 1.3) * logits + rng.uniform(0, 1.2) * noise
    values = np.rint(255 * expit(logits)).astype(np.uint8)
    pieces = cut_pieces(segments, MapReader(values, targets.shape[1:]))
    links, points = find_links(pieces), pieces.lines.points

    def labels_at(places: Floats) -> Floats:
        return np.array([pixel_values(plane, places) for plane in targets]) / 255

    artery, vein = (torch.tensor(pieces.lines.total(x)) for x in labels_at(points))
    left, right = labels_at(points + pieces.across), labels_at(points - pieces.across)
    paired = torch.tensor(pieces.mean((left * right[::-1]).sum(axis=0)))
    tensors = (torch.from_numpy(getattr(links, field.name)) for field in fields(links))
    return Lesson(Links(*tensors), artery.float(), vein.float(), paired.float())


class VoteTask(Task):
    def __init__(self, lessons: Sequence[Lesson], pair_weight: float) -> None:
        self.lessons, self.pair_weight = lessons, pair_weight
        link, end = lessons[0].links.link_features.shape[1], lessons[0].links.end_features.shape[1]
        inputs = {"first": (link, end), "second": (WIDTH + OPINIONS, WIDTH)}
        inputs |= {"early": (WIDTH, WIDTH), "late": (WIDTH, WIDTH)}
        self.module = nn.ModuleDict()
        for name, (link, end) in inputs.items():
            sizes = {"link": (link, WIDTH), "source": (end, WIDTH), "target": (end, WIDTH)}
            if name in ("first", "second"):
                sizes["end"] = end + 2 * WIDTH, WIDTH
            else:
                sizes |= {"coupling": (WIDTH, 1), "trust": (WIDTH, 1)}
            self.module.update({f"{name}_{part}": nn.Linear(*size) for part, size in sizes.items()})
        known = WIDTH + lessons[0].links.pair_features.shape[1] + 1
        self.module.update({"pair_hidden": nn.Linear(known, WIDTH), "pair": nn.Linear(WIDTH, 1)})
        nn.init.zeros_(self.module["pair"].weight)
        nn.init.constant_(self.module["pair"].bias, -4)

    def loss(self, rng: np.random.Generator, fraction: float) -> Tensor:
        taught = self.lessons[rng.integers(len(self.lessons))]
        weights = dict(self.module.named_parameters())
        belief, pair = vote(taught.links, weights, torch, _add_up)
        errors = taught.artery * F.softplus(-belief) + taught.vein * F.softplus(belief)
        length = taught.artery + taught.vein
        if self.pair_weight:
            missed = F.binary_cross_entropy_with_logits(
                pair, taught.paired, length, reduction="none"
            )
            errors = errors + self.pair_weight * missed
        return errors.sum() / length.sum()


def _add_up(values: Tensor, groups: Tensor, count: int) -> Tensor:
    return values.new_zeros(count, *values.shape[1:]).index_add(0, groups, values)


def fit_vote(
    lessons: Sequence[Lesson],
    schedule: Schedule,
    pair_weight: float,
    start: Mapping[str, Any] | None = None,
) -> dict[str, Floats]:
    with seeded(schedule.seed):
        task = VoteTask(lessons, pair_weight)
    if start:
        names = task.module.state_dict()
        task.module.load_state_dict({name: torch.tensor(start[name]) for name in names})
    train(task, schedule)
    return {name: weights.numpy() for name, weights in task.module.state_dict().items()}
