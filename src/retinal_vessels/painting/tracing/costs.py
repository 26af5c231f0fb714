"""What it costs a path to pass each pixel, in each direction."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import AnyArray, Bytes, Floats
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.photograph.resample import resize
from retinal_vessels.photograph.working import WorkingImage
from retinal_vessels.vessels.features.darkness import measure_darkness
from retinal_vessels.vessels.network.model import built_in_network
from retinal_vessels.vessels.network.scale import working_image
from retinal_vessels.vessels.refine.response import to_log_odds

_SMALLEST, _LARGEST = 540, 1024  # FOV diameters of the grid that paths are found on
_OUTSIDE = 100  # the cost of a pixel beyond the FOV
_DEAREST_STRONG = 0.5  # half of what a ridge saves, so that any vessel is cheaper than none


class Weights(NamedTuple):
    """The costs of a pixel of path. `recipes/trace_weights.py` fits them."""

    enough: float  # log-odds from which a vessel is no cheaper, so that faint ones can compete
    faint: float  # for each unit of log-odds below that
    strong: float  # for each unit above both that and the stronger click
    dark_ridge: float  # what a ridge of darkness along the path counts for
    network_ridge: float  # what a ridge of the log-odds counts for
    length: float
    bend: float  # for each squared radian of turn in a pixel


@cache
def fitted_weights() -> Weights:
    return Weights(**json.loads((Path(__file__).parent / "weights.json").read_bytes()))


@dataclass(frozen=True, eq=False)
class Evidence:
    """The network's `log_odds` (h, w) on a `grid`, and two ridge tensors, each (3, h, w).

    `green` is the photograph's own (H, W), with dark vessels, and `diameter` its scale.
    """

    green: Bytes
    diameter: float
    grid: WorkingImage
    log_odds: Floats
    dark_ridges: Floats
    network_ridges: Floats

    def to_grid(self, points: AnyArray) -> AnyArray:
        """Convert y, x of the photograph, along the last axis."""
        return (points - self._corner + 0.5) * self.scale - 0.5

    def from_grid(self, points: AnyArray) -> AnyArray:
        return (points + 0.5) / self.scale - 0.5 + self._corner

    @property
    def scale(self) -> AnyArray:
        """Grid pixels to a pixel of the photograph, down and across."""
        return np.divide(self.grid.fov.shape, [side.stop - side.start for side in self.grid.box])

    @property
    def _corner(self) -> AnyArray:
        return np.array([side.start for side in self.grid.box])


@dataclass(frozen=True, eq=False)
class Costs:
    """The costs for one path. `level` is the log-odds at the stronger of its two clicks."""

    evidence: Evidence
    weights: Weights
    level: float

    def of_places(self, log_odds: Floats, inside: AnyArray) -> Floats:
        """Return the part of the cost that is the same in every direction."""
        weights = self.weights
        faint = np.maximum(weights.enough - log_odds, 0)
        # Between faint ends, a strong vessel is another one, which the path should not go round by.
        strong = weights.strong * (log_odds - max(weights.enough, self.level))
        strong = strong.clip(0, _DEAREST_STRONG if self.level < 0 else 0)
        cost = weights.length + weights.faint * faint + strong
        return np.where(inside, cost, _OUTSIDE)

    def sample(self, points: AnyArray) -> Floats:
        """Return (4, ...) at points (..., 2): the cost of each place, and its ridge tensor."""
        evidence, weights = self.evidence, self.weights
        inside = sample(evidence.grid.fov.view(np.uint8), points) > 0
        places = self.of_places(sample(evidence.log_odds, points), inside)
        ridges = [
            weights.dark_ridge * sample(dark, points) + weights.network_ridge * sample(net, points)
            for dark, net in zip(evidence.dark_ridges, evidence.network_ridges, strict=True)
        ]
        return np.array([places, *ridges], np.float32)


def cost_along(sampled: Floats, down: Floats, across: Floats) -> Floats:
    """Return the cost of a pixel of path in the direction of the unit vector (down, across)."""
    places, yy, xy, xx = sampled
    ridge = across * across * yy - 2 * down * across * xy + down * down * xx
    return places + np.maximum(1 - ridge, 0)


def sample(plane: AnyArray, points: AnyArray) -> Floats:
    """Interpolate a plane at y, x points (..., 2)."""
    places = np.moveaxis(points, -1, 0)
    return ndimage.map_coordinates(plane, places, np.float32, order=1, mode="nearest")


def evidence_of(photograph: Photograph) -> Evidence:
    """Run the built-in network and the ridge filters, once for each photograph."""

    def compute() -> Evidence:
        grid = photograph.working(min(max(photograph.diameter, _SMALLEST), _LARGEST))
        (probability,) = built_in_network().run(working_image(photograph), ["probability"])
        log_odds = resize(to_log_odds(np.ascontiguousarray(probability[..., 0])), grid.fov.shape)
        dark_ridges = _ridges(np.arcsinh(measure_darkness(grid).narrow), 1)
        dark_ridges /= np.median(np.abs(dark_ridges[0][grid.fov])) + 1e-6
        # Compressing sure vessels keeps their one ridge in the middle, but no higher than others.
        compressed = np.where(log_odds > 0, np.arcsinh(log_odds), log_odds)
        green = photograph.pixels[..., 1] if photograph.pixels.ndim == 3 else photograph.pixels
        green = ~green if photograph.bright_vessels else green
        ridges = dark_ridges, _ridges(compressed, 1.5)
        return Evidence(green, photograph.diameter, grid, log_odds, *ridges)

    return photograph.remember("evidence for tracing", compute)


def _ridges(plane: Floats, sigma: float) -> Floats:
    """Return the negated second derivatives: yy, xy and xx."""
    orders = (2, 0), (1, 1), (0, 2)
    return -np.array([ndimage.gaussian_filter(plane, sigma, order) for order in orders])
