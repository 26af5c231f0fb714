"""The support vector machine: exact, or on a few landmarks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from retinal_vessels.arrays import AnyArray, Floats, Mask
from retinal_vessels.methods.settings import SvmSettings
from retinal_vessels.progress import Progress
from retinal_vessels.threads import map_rows

_HARD_MARGIN_C = 1e4  # overlapping classes have no true hard margin
_EXACT_ITERATIONS = 5 * 10**6
_FEWEST_LANDMARKS = 80  # a few strokes need no more, and so redraw quickly
_SHORTEST = 0.005  # of a landmark's own length
_NEWTON_STEPS = 15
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
        left = np.ones((len(rows), len(right)), np.float32)
        left[:, :-2], left[:, -2] = rows, np.einsum("ij,ij->i", rows, rows)
        values = left @ right
        return np.exp(values, out=values)

    return radial


def fit_machine(
    features: Floats, vessel: Mask, weight: Floats, settings: SvmSettings, progress: Progress
) -> KernelMachine:
    """Fit to rows of features, each weighted by `weight`."""
    c = _HARD_MARGIN_C if settings.margin == "hard" else settings.c
    if settings.exact:
        return _fit_exact(features, vessel, weight, c, settings)
    if settings.kernel == "linear":
        landmarks = np.eye(features.shape[1], dtype=np.float32)
    else:
        order = np.random.default_rng(settings.seed).permutation(len(features))
        landmarks = features[
            order[: min(settings.landmarks, _FEWEST_LANDMARKS + int(weight.sum()))]
        ]
    if settings.kernel == "polynomial":
        # At a pixel's length the fourth power drowns the lower ones. Shorter landmarks keep them.
        landmarks = (
            landmarks * np.geomspace(_SHORTEST, 1, len(landmarks), dtype=np.float32)[:, None]
        )
    # Nyström's map: in these coordinates the kernel machine is a linear one.
    kernel = kernel_with(landmarks, settings)
    gram = kernel(landmarks).astype(np.float64)
    sizes = np.sqrt(np.diag(gram))[:, None] + 1e-30
    power, vectors = np.linalg.eigh(gram / sizes / sizes.T)
    kept = power > 1e-6 * power.max()
    whiten = (vectors[:, kept] / np.sqrt(power[kept]) / sizes).astype(np.float32)
    mapped = map_rows(lambda part: kernel(part) @ whiten, features, 1024)
    solution = _solve_squared_hinge(mapped, np.where(vessel, 1, -1), weight, c, progress)
    weights = (whiten @ solution[:-1]).astype(np.float32)
    return KernelMachine(landmarks, weights, solution[-1:].astype(np.float32))


def _fit_exact(
    features: Floats, vessel: Mask, weight: Floats, c: float, settings: SvmSettings
) -> KernelMachine:
    from sklearn.svm import SVC

    polynomial = settings.kernel == "polynomial"
    svc = SVC(
        C=c,
        kernel="poly" if polynomial else settings.kernel,
        gamma=settings.poly_scale if polynomial else settings.gamma,
        degree=4,
        coef0=settings.poly_offset,
        max_iter=_EXACT_ITERATIONS,
        random_state=settings.seed,
    ).fit(features, vessel, weight)
    fitted = svc.support_vectors_, svc.dual_coef_[0], svc.intercept_
    return KernelMachine(*(array.astype(np.float32) for array in fitted))


def _solve_squared_hinge(
    rows: Floats, sign: AnyArray, weight: Floats, c: float, progress: Progress
) -> AnyArray:
    """Return the weights, then the bias, of a linear SVM, by Newton's method in the primal.

    Each step is a ridge regression on the rows inside the margin. It updates the last step's
    normal equations with only the rows that crossed, which is why liblinear is not used.
    """
    root = np.sqrt(weight).astype(np.float32)
    rows, target = np.column_stack([rows * root[:, None], root]), (sign * root).astype(np.float32)
    ridge = np.append(np.ones(rows.shape[1] - 1), 1e-6) / (2 * c)
    solution, output = np.zeros(rows.shape[1]), np.zeros(len(rows), np.float32)
    gram, inside = np.diag(ridge), np.zeros(len(rows), bool)

    def cost(solution: AnyArray, output: AnyArray) -> float:
        return ridge @ solution**2 + np.square((root - sign * output).clip(0)).sum()

    for step in range(_NEWTON_STEPS):
        progress(step / _NEWTON_STEPS, "Fitting the SVM")
        now = sign * output < root
        if (now != inside).sum() <= len(rows) // 500:
            break
        for crossed, direction in ((now & ~inside, 1), (inside & ~now, -1)):
            part = rows[crossed].astype(np.float64)
            gram += direction * (part.T @ part)
        inside = now
        change = np.linalg.solve(gram, (target * inside) @ rows) - solution
        moved = rows @ change.astype(np.float32)
        length = min(
            (1, 0.5, 0.2, 0.05), key=lambda t: cost(solution + t * change, output + t * moved)
        )
        solution, output = solution + length * change, output + length * moved
    return solution
