"""A fitted support vector machine, and prediction with it.

Prediction is our own, in float32 blocks, for speed: ``benchmarks/peers.py`` measures the gain.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from retinal_vessels.arrays import Floats
from retinal_vessels.threads import map_rows
from retinal_vessels.vessels.settings import SvmSettings

_HARD_MARGIN_C = 1e4  # overlapping classes have no true hard margin
_FEWEST_LANDMARKS = 48  # a few strokes need no more, and so redraw quickly
_SHORTEST = 0.005  # of a landmark's own length
_BLOCK_VALUES = 200_000  # kernel values that stay in the processor's cache


class KernelMachine(NamedTuple):
    """The decision function ``kernel(x, landmarks) @ weights + bias``."""

    landmarks: Floats
    weights: Floats
    bias: Floats

    def decide(self, features: Floats, settings: SvmSettings) -> Floats:
        """Return the signed margin of each row: positive for vessel."""
        rows = max(16, _BLOCK_VALUES // len(self.landmarks))
        kernel = kernel_with(self.landmarks, settings)
        return map_rows(lambda part: kernel(part) @ self.weights, features, rows) + self.bias


def kernel_with(landmarks: Floats, settings: SvmSettings) -> Callable[[Floats], Floats]:
    """Return the function from rows of features to the kernel's values, (rows, landmarks)."""
    if settings.kernel == "linear":
        return lambda rows: rows @ landmarks.T
    if settings.kernel == "polynomial":
        scaled = np.float32(settings.poly_scale) * landmarks.T
        return lambda rows: np.square(np.square(rows @ scaled + settings.poly_offset))
    # -gamma·|x - l|² is one product, of rows (x, |x|², 1) and columns (2l, -1, -|l|²).
    right = np.vstack([2 * landmarks.T, -np.ones(len(landmarks)), -np.square(landmarks).sum(1)])
    right = (settings.gamma * right).astype(np.float32)

    def radial(rows: Floats) -> Floats:
        left = np.ones((len(rows), len(right)), np.float32, order="F")
        left[:, :-2], left[:, -2] = rows, np.einsum("ij,ij->i", rows, rows)
        values = (right.T @ left.T).T  # which is quicker with the pixels side by side
        return np.exp(values, out=values)

    return radial


def margin_cost(settings: SvmSettings) -> float:
    """Return the SVM's C."""
    return _HARD_MARGIN_C if settings.margin == "hard" else settings.c


def choose_landmarks(features: Floats, weight: Floats, settings: SvmSettings) -> Floats:
    """Return the rows that stand in for the support vectors. A linear kernel needs only axes."""
    if settings.kernel == "linear":
        return np.eye(features.shape[1], dtype=np.float32)
    count = min(settings.landmarks, _FEWEST_LANDMARKS + int(weight.sum()))
    order = np.random.default_rng(settings.seed).permutation(len(features))
    landmarks = features[order[:count]]
    if settings.kernel == "polynomial":
        # At a pixel's length the fourth power outweighs the others. Shorter landmarks keep them.
        landmarks *= np.geomspace(_SHORTEST, 1, len(landmarks), dtype=np.float32)[:, None]
    return landmarks
