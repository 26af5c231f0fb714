"""The part of a correction that holds everywhere: a linear change on the network's features.

It is one Newton step of a logistic fit to the strokes and to the network's own answer on all other
pixels. Those pixels outweigh the strokes, which keeps the step small even when every stroke lies on
an error.
"""

import numpy as np
from scipy.special import expit

from retinal_vessels.arrays import AnyArray, Floats, Mask
from retinal_vessels.methods.refine.view import View

_ANCHORS = 8000
_RIDGE = 1.4  # of the mean curvature
_LARGEST_CHANGE = 0.7  # root mean square, in log-odds, over the pixels that could flip


def head_statistics(view: View, vessel: Mask, background: Mask) -> AnyArray:
    """Return (3, d, d) that add up over photographs.

    They are the curvature over the whole FOV, the curvature over the strokes, and a matrix whose
    first row is the strokes' gradient.
    """
    _, anchor = _derivatives(view, view.grid.fov, vessel)
    gradient, curvature = _derivatives(view, vessel | background, vessel)
    return np.array([anchor, curvature, np.outer(np.arange(len(gradient)) == 0, gradient)])


def solve_head(statistics: AnyArray, strength: float) -> Floats:
    """Return the weights on the features, then the bias."""
    anchor, curvature, (gradient, *_) = statistics
    ridge = (_RIDGE * np.diag(anchor).mean() + 1e-6) * np.eye(len(anchor))
    step = np.linalg.solve(anchor + strength * curvature + ridge, strength * gradient)
    change = np.sqrt(step @ anchor @ step / (anchor[-1, -1] + 1e-9))
    return (step / max(1, change / _LARGEST_CHANGE)).astype(np.float32)


def _derivatives(view: View, where: Mask, vessel: Mask) -> tuple[AnyArray, AnyArray]:
    rows = np.flatnonzero(where)
    step = max(1, len(rows) // _ANCHORS)
    rows = rows[::step]
    features = view.features.reshape(where.size, -1)[rows]
    design = np.column_stack([features, np.ones(len(rows))])
    probability = expit(view.log_odds.ravel()[rows])
    gradient = (vessel.ravel()[rows] - probability) @ design
    return step * gradient, step * (design.T * probability * (1 - probability)) @ design
