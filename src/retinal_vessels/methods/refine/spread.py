"""The part of a correction that holds near its stroke.

Each pixel takes on the change that its nearest painted pixel needs, less with distance and less the
more unlike the two look.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import Floats, Mask, bounding_box
from retinal_vessels.methods.refine.view import View


@dataclass(frozen=True)
class Spread:
    """How one class spreads. The values were chosen on DRIVE training and CHASE_DB1."""

    sign: int
    margin: float  # log-odds by which a painted pixel should clear the threshold
    near: float  # grid pixels over which most of the change fades
    far: float  # and over which the rest does
    far_share: float
    darkness: float  # cost of being paler than a vessel stroke, or darker than a background one
    likeness: float  # cost of differing in the network's features


VESSEL = Spread(1, margin=1.5, near=1.8, far=10, far_share=0.15, darkness=1, likeness=0.5)
BACKGROUND = Spread(-1, margin=2, near=3, far=10, far_share=0.15, darkness=0.5, likeness=0.5)


def spread(view: View, log_odds: Floats, painted: Mask, rule: Spread, reach: float) -> Floats:
    """Return the (h, w) change in log-odds that one class's strokes ask for."""
    change = np.zeros_like(log_odds)
    wrong = painted & (rule.sign * log_odds < 0)
    if not wrong.any():
        return change
    limit = 2 * reach * rule.far
    box = tuple(
        slice(max(0, side.start - int(limit)), side.stop + int(limit)) for side in bounding_box(wrong)
    )
    nearest = ndimage.distance_transform_edt(
        ~painted[box], return_distances=False, return_indices=True
    )
    y, x = np.nonzero(wrong[box][nearest[0], nearest[1]])
    distance = np.hypot(y - nearest[0, y, x], x - nearest[1, y, x]).astype(np.float32)
    y, x, distance = (values[distance <= limit] for values in (y, x, distance))
    own, source = (y, x), (nearest[0, y, x], nearest[1, y, x])

    features, dark = view.features[box], view.darkness[box]
    ours, theirs = features[own], features[source]
    size = np.einsum("ij,ij->i", ours, ours) + np.einsum("ij,ij->i", theirs, theirs) + 1e-6
    unlike = 1 - 2 * np.einsum("ij,ij->i", ours, theirs) / size
    paler = (rule.sign * (dark[source] - dark[own])).clip(0)
    fading = (1 - rule.far_share) * np.exp(-((distance / (reach * rule.near)) ** 2))
    fading += rule.far_share * np.exp(-((distance / (reach * rule.far)) ** 2))
    needed = rule.sign * rule.margin - log_odds[box][source]
    change[box][own] = needed * fading * np.exp(-rule.darkness * paler - rule.likeness * unlike)
    return change
