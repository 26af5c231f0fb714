"""Fitting the SVM by Newton's method, where scikit-learn's solver will not do.

It solves the same problem as `svm.py`. On strokes that takes several times as long, which would
delay every stroke: ``benchmarks/peers.py`` measures both. On an imported mask it also holds the
window for a second. With the paper's polynomial kernel it has
not converged after 1,000 iterations, or 50 s on 15,000 pixels.
"""

import numpy as np

from retinal_vessels.arrays import AnyArray, Floats, Mask
from retinal_vessels.progress import Progress
from retinal_vessels.threads import map_rows
from retinal_vessels.vessels.settings import SvmSettings
from retinal_vessels.vessels.supervised.kernel_machine import (
    KernelMachine,
    choose_landmarks,
    kernel_with,
    margin_cost,
)

_NEWTON_STEPS = 15
_STEP_LENGTHS = (1, 0.5, 0.2, 0.05)


def fit_newton_svm(
    features: Floats, vessel: Mask, weight: Floats, settings: SvmSettings, progress: Progress
) -> KernelMachine:
    """Fit to rows of features, each weighted by `weight`."""
    landmarks = choose_landmarks(features, weight, settings)
    kernel = kernel_with(landmarks, settings)
    whiten = _nystroem_map(kernel(landmarks).astype(np.float64))
    mapped = map_rows(lambda part: kernel(part) @ whiten, features, 1024)
    sign = np.where(vessel, 1, -1)
    solution = _solve_squared_hinge(mapped, sign, weight, margin_cost(settings), progress)
    weights = (whiten @ solution[:-1]).astype(np.float32)
    return KernelMachine(landmarks, weights, solution[-1:].astype(np.float32))


def _nystroem_map(gram: AnyArray) -> Floats:
    """Return the map from kernel values to coordinates in which the machine is a linear one."""
    sizes = np.sqrt(np.diag(gram))[:, None] + 1e-30
    power, vectors = np.linalg.eigh(gram / sizes / sizes.T)
    kept = power > 1e-6 * power.max()
    return (vectors[:, kept] / np.sqrt(power[kept]) / sizes).astype(np.float32)


def _solve_squared_hinge(
    rows: Floats, sign: AnyArray, weight: Floats, c: float, progress: Progress
) -> AnyArray:
    """Return the weights, then the bias, of a linear SVM, by Newton's method in the primal.

    Each step is a ridge regression on the rows inside the margin. It updates the last step's
    normal equations with only the rows that crossed.
    """
    root = np.sqrt(weight).astype(np.float32)
    rows = np.column_stack([rows * root[:, None], root])  # the last column is the bias's
    target = (sign * root).astype(np.float32)
    ridge = np.append(np.ones(rows.shape[1] - 1), 1e-6) / (2 * c)  # which leaves the bias free
    solution = np.zeros(rows.shape[1])
    output: AnyArray = np.zeros(len(rows), np.float32)
    gram, inside = np.diag(ridge), np.zeros(len(rows), bool)

    def cost(solution: AnyArray, output: AnyArray) -> float:
        short_of_margin = (root - sign * output).clip(0)
        return ridge @ solution**2 + np.square(short_of_margin).sum()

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
        costs = [cost(solution + part * change, output + part * moved) for part in _STEP_LENGTHS]
        length = _STEP_LENGTHS[np.argmin(costs)]
        solution, output = solution + length * change, output + length * moved
    return solution
