"""The change in arc over chord, along the stretches of vessel that both photographs show."""

from typing import NamedTuple

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.change.registration import Transform, find_partners
from retinal_vessels.change.vessels import Vessels
from retinal_vessels.measurement.tortuosity import arc_over_chord
from retinal_vessels.tree.lines import Polylines

# Lengths are shares of a 45° field's width.
_SPACING = 1 / 500
_TOLERANCE = 1 / 100  # a vessel that winds more has moved
_JUMP = 1 / 400  # sideways from one point to the next, which only another vessel explains
_SHORTEST = 20  # points
_SMOOTHING = 2.5  # points; a sharper photograph would otherwise show more small bends


class Stretches(NamedTuple):
    """Each stretch's `vessel`, its `length` in points, and its arc over chord at each visit."""

    vessel: AnyArray
    length: AnyArray
    first: AnyArray
    second: AnyArray


def matched_stretches(first: Vessels, second: Vessels, transform: Transform) -> Stretches:
    """Measure both centrelines in the second's frame, so that the gaze bends them alike."""
    points = first.spaced(_SPACING)
    landed, partner, miss, found = find_partners(
        first, second, transform, points, _TOLERANCE * second.diameter
    )
    shift = miss[:, None] * second.lines.normals[partner]
    jumps = np.hypot(*np.diff(shift, axis=0).T) > _JUMP * second.diameter
    breaks = jumps | (np.diff(first.lines.owner[points]) > 0) | ~found[1:] | ~found[:-1]
    stretch = np.cumsum(np.append(0, breaks))
    long = np.bincount(stretch) >= _SHORTEST
    if not long.any():
        return Stretches(*np.empty((4, 0), int))
    before, after = (Polylines(places, stretch).only(long) for places in (landed, landed + shift))
    smoothing = np.full(len(before), _SMOOTHING)
    return Stretches(
        first.vessel[points[long[stretch]]][before.ends[:, 0]],
        before.sizes,
        arc_over_chord(before.smoothed(smoothing)),
        arc_over_chord(after.smoothed(smoothing)),
    )
