"""The part of a correction that holds near its stroke.

Each pixel takes on the change that its nearest painted pixel needs, less with distance and less the
more unlike the two look.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import Floats, Mask, bounding_box
from retinal_vessels.io.labels import BACKGROUND, VESSEL
from retinal_vessels.methods.refine.view import View

_FAR = 10  # grid pixels over which the last of a change fades
_NEAR_EDGE = 2


class Spread(NamedTuple):
    """How one kind of correction spreads."""

    margin: float  # log-odds by which the painted pixel is lifted past the threshold
    near: float  # grid pixels over which most of the change fades
    far_share: float  # the share that fades slowly
    darkness: float  # cost of being paler than a vessel stroke, or darker than a background one
    likeness: float  # cost of differing in the network's features


# For each class: a stroke in the open, and one that only moves the edge of a found vessel. The
# values were chosen on DRIVE training, CHASE_DB1 and FIVES.
RULES = {
    VESSEL: (Spread(0.25, 1.3, 0.04, 0.4, 1.7), Spread(0.4, 1.2, 0.25, 0.6, 0.3)),
    BACKGROUND: (Spread(2.9, 1.25, 0.45, 0.1, 6.4), Spread(1, 1.4, 0.37, 0.4, 2.8)),
}


def spread(view: View, log_odds: Floats, painted: Mask, label: int, reach: float) -> Floats:
    """Return the (h, w) change in log-odds that one class's strokes ask for."""
    sign = 1 if label == VESSEL else -1
    change = np.zeros_like(log_odds)
    wrong = painted & (sign * log_odds < 0)
    if not wrong.any():
        return change
    limit = 2 * reach * _FAR
    box = tuple(
        slice(max(0, side.start - int(limit)), side.stop + int(limit))
        for side in bounding_box(wrong)
    )
    nearest = ndimage.distance_transform_edt(
        ~painted[box], return_distances=False, return_indices=True
    )
    y, x = np.nonzero(wrong[box][nearest[0], nearest[1]])
    distance = np.hypot(y - nearest[0, y, x], x - nearest[1, y, x]).astype(np.float32)
    y, x, distance = (values[distance <= limit] for values in (y, x, distance))
    own, source = (y, x), (nearest[0, y, x], nearest[1, y, x])

    before = log_odds[box][source]
    around = np.arange(-_NEAR_EDGE, _NEAR_EDGE + 1)[:, None]
    ys, xs = (
        (at + around).clip(0, side - 1)
        for at, side in zip(np.nonzero(wrong), wrong.shape, strict=True)
    )
    at_edge = np.zeros(wrong.shape, np.intp)
    at_edge[wrong] = log_odds[ys[:, None], xs].max(axis=(0, 1)) > log_odds[wrong].clip(0) + 2
    rule = Spread(*np.array(RULES[label], np.float32)[at_edge[box][source]].T)

    features, dark = view.features[box], view.darkness[box]
    ours, theirs = features[own], features[source]
    size = np.einsum("ij,ij->i", ours, ours) + np.einsum("ij,ij->i", theirs, theirs) + 1e-6
    unlike = 1 - 2 * np.einsum("ij,ij->i", ours, theirs) / size
    paler = (sign * (dark[source] - dark[own])).clip(0)
    fading = (1 - rule.far_share) * np.exp(-((distance / (reach * rule.near)) ** 2))
    fading += rule.far_share * np.exp(-((distance / (reach * _FAR)) ** 2))
    needed = sign * rule.margin - before
    change[box][own] = needed * fading * np.exp(-rule.darkness * paler - rule.likeness * unlike)
    return change
