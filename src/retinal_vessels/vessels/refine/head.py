"""The part of a correction that holds everywhere: a linear change on the network's features.

It is one Newton step of a logistic fit to the strokes and to the network's own answer on all other
pixels. Those pixels outweigh the strokes, which keeps the step small even when every stroke lies on
an error. A stroke's pixels are much alike, so the step is also bounded by the number of strokes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import expit

from retinal_vessels.arrays import AnyArray, Floats, Mask
from retinal_vessels.vessels.refine.response import Response

_ANCHORS = 8000
_RIDGE = 1.4  # of the mean curvature
_LARGEST_CHANGE = 0.7  # root mean square, in log-odds, over the pixels that could flip
_ENOUGH_STROKES = 15  # for the largest change
_SURPRISE = 0.1  # a painted class that was less likely than this counts for less
_SURE, _AROUND_SURE = 4.5, 21  # log-odds, and the side of a square in grid pixels


class Evidence(NamedTuple):
    """What strokes say about the head. Each field adds up over photographs."""

    anchor: AnyArray  # the curvature over the whole FOV
    curvature: AnyArray
    gradient: AnyArray
    strokes: float


def gather_evidence(
    response: Response, vessel: Mask, background: Mask, *, complete: bool
) -> Evidence:
    """Weigh one photograph's labels, on the response's grid."""
    strokes = _ENOUGH_STROKES
    if not complete:
        strokes = sum(ndimage.label(mask, np.ones((3, 3)))[1] for mask in (vessel, background))
        # The network cannot tell what it is sure of, such as a dark rim, from a true vessel. To
        # learn against that everywhere would only make all vessels thinner.
        if (sure := background & (response.log_odds > _SURE)).any():
            background = background & ~ndimage.maximum_filter(sure, _AROUND_SURE)
    _, anchor = _derivatives(response, response.grid.fov, vessel)
    gradient, curvature = _derivatives(response, vessel | background, vessel)
    return Evidence(anchor, curvature, gradient, strokes)


def solve_head(evidence: Sequence[Evidence], strength: float) -> Floats:
    """Return the weights on the features, then the bias."""
    anchor, curvature, gradient, strokes = (
        np.sum(parts, 0) for parts in zip(*evidence, strict=True)
    )
    ridge = (_RIDGE * np.diag(anchor).mean() + 1e-6) * np.eye(len(anchor))
    step = np.linalg.solve(anchor + strength * curvature + ridge, strength * gradient)
    change = np.sqrt(step @ anchor @ step / (anchor[-1, -1] + 1e-9))
    largest = _LARGEST_CHANGE * np.clip(strokes, 1, _ENOUGH_STROKES) / _ENOUGH_STROKES
    return (step / max(1, change / largest)).astype(np.float32)


def _derivatives(response: Response, where: Mask, vessel: Mask) -> tuple[AnyArray, AnyArray]:
    rows = np.flatnonzero(where)
    step = max(1, len(rows) // _ANCHORS)
    rows = rows[::step]
    features = response.features.reshape(where.size, -1)[rows]
    design = np.column_stack([features, np.ones(len(rows))])
    probability = expit(response.log_odds.ravel()[rows])
    error = vessel.ravel()[rows] - probability
    gradient = (error * np.minimum(1, (1 - np.abs(error)) / _SURPRISE)) @ design
    return step * gradient, step * (design.T * probability * (1 - probability)) @ design
