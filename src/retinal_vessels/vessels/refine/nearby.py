"""The part of a correction that holds near its stroke.

Each pixel takes on the change that its nearest painted pixel needs, less with distance and less the
more unlike the two look.
"""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import AnyArray, Floats, Mask, bounding_box
from retinal_vessels.vessels.refine.response import Response

SIGNS = (1, -1)  # of the change that vessel strokes and background strokes ask for
_FAR = 10  # grid pixels over which the last of a change fades
_NEAR_EDGE = 2
_FITTED = Path(__file__).parent / "rules.json"  # made by recipes/refine_rules.py


class Rule(NamedTuple):
    """How one kind of correction spreads."""

    margin: Floats  # log-odds by which the painted pixel is lifted past the threshold
    near: Floats  # grid pixels over which most of the change fades
    far_share: Floats  # the share that fades slowly
    darkness: Floats  # cost of being paler than a vessel stroke, or darker than a background one
    likeness: Floats  # cost of differing in the network's features


class Neighbours(NamedTuple):
    """The pixels near strokes that contradict the result, each beside its nearest painted pixel."""

    pixels: AnyArray  # flat numbers on the grid
    distance: Floats
    painted_log_odds: Floats
    at_edge: AnyArray  # 1 where the stroke only moves the edge of a found vessel, and else 0
    paler: Floats
    unlike: Floats

    def changes(self, rules: Floats, sign: int, reach: float) -> Floats:
        """Return each pixel's change in log-odds, under one class's two rules."""
        rule = Rule(*rules[self.at_edge].T)
        fading = (1 - rule.far_share) * np.exp(-((self.distance / (reach * rule.near)) ** 2))
        fading += rule.far_share * np.exp(-((self.distance / (reach * _FAR)) ** 2))
        needed = sign * rule.margin - self.painted_log_odds
        return needed * fading * np.exp(-rule.darkness * self.paler - rule.likeness * self.unlike)


def fitted_rules() -> Floats:
    """Return (2, 2, 5): for each class, a `Rule` for a stroke in the open and one at an edge."""
    return np.array(json.loads(_FITTED.read_text("utf-8")), np.float32)


def find_neighbours(
    response: Response, log_odds: Floats, painted: Mask, sign: int, reach: float
) -> Neighbours | None:
    """Look round one class's strokes. None if they all agree with the result."""
    wrong = painted & (sign * log_odds < 0)
    if not wrong.any():
        return None
    limit = 2 * reach * _FAR
    rows, columns = box = tuple(
        slice(max(0, side.start - int(limit)), side.stop + int(limit))
        for side in bounding_box(wrong)
    )
    nearest = ndimage.distance_transform_edt(
        ~painted[box], return_distances=False, return_indices=True
    )
    y, x = np.nonzero(wrong[box][nearest[0], nearest[1]])
    distance = np.hypot(y - nearest[0, y, x], x - nearest[1, y, x]).astype(np.float32)
    y, x, distance = (values[distance <= limit] for values in (y, x, distance))
    own = y + rows.start, x + columns.start
    source = nearest[0, y, x] + rows.start, nearest[1, y, x] + columns.start

    ours, theirs = response.features[own], response.features[source]
    size = np.einsum("ij,ij->i", ours, ours) + np.einsum("ij,ij->i", theirs, theirs) + 1e-6
    return Neighbours(
        pixels=np.ravel_multi_index(own, wrong.shape),
        distance=distance,
        painted_log_odds=log_odds[source],
        at_edge=_at_edge(log_odds, wrong)[source],
        paler=(sign * (response.darkness[source] - response.darkness[own])).clip(0),
        unlike=1 - 2 * np.einsum("ij,ij->i", ours, theirs) / size,
    )


def _at_edge(log_odds: Floats, wrong: Mask) -> AnyArray:
    """Mark with 1 the `wrong` pixels that have a much surer vessel pixel close by."""
    around = np.arange(-_NEAR_EDGE, _NEAR_EDGE + 1)[:, None]
    ys, xs = (
        (at + around).clip(0, side - 1)
        for at, side in zip(np.nonzero(wrong), wrong.shape, strict=True)
    )
    at_edge = np.zeros(wrong.shape, np.intp)
    at_edge[wrong] = log_odds[ys[:, None], xs].max(axis=(0, 1)) > log_odds[wrong].clip(0) + 2
    return at_edge
