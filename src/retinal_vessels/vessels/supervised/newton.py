"""A linear SVM by Newton's method, for strokes and for the polynomial kernel.

`LinearSVC` takes twice as long on painted labels, and over 100 times as long with that kernel,
where it does not converge: see benchmarks/peers.py.
"""

import numpy as np

from retinal_vessels.arrays import AnyArray, Floats, Mask
from retinal_vessels.progress import Progress

_BLOCK = 4096  # rows that are held in double precision at once
_NEWTON_STEPS = 15
_STEP_LENGTHS = (1, 0.5, 0.2, 0.05)


def solve_by_newton(
    rows: Floats, vessel: Mask, weight: Floats, c: float, progress: Progress
) -> AnyArray:
    """Return the weights, then the bias, that minimise the squared hinge loss.

    `rows` end with a 1 for the bias, and are overwritten. Each step is a ridge regression on those
    inside the margin. It updates the last step's normal equations with only the ones that crossed.
    """
    sign = np.where(vessel, 1, -1)
    root = np.sqrt(weight).astype(np.float32)
    rows *= root[:, None]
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
            for some in np.array_split(np.flatnonzero(crossed), 1 + crossed.sum() // _BLOCK):
                part = rows[some].astype(np.float64)
                gram += direction * (part.T @ part)
        inside = now
        change = np.linalg.solve(gram, (target * inside) @ rows) - solution
        moved = rows @ change.astype(np.float32)
        costs = [cost(solution + part * change, output + part * moved) for part in _STEP_LENGTHS]
        length = _STEP_LENGTHS[np.argmin(costs)]
        solution, output = solution + length * change, output + length * moved
    return solution
