"""A fitted support vector machine, and prediction with it.

Prediction is our own, in float32 blocks, for speed: ``benchmarks/peers.py`` measures the gain.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from retinal_vessels.arrays import Floats
from retinal_vessels.threads import map_rows
from retinal_vessels.vessels.settings import SvmSettings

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
