"""Telling arteries from veins by the user's labels."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from retinal_vessels.arrays import AnyArray
from retinal_vessels.errors import InputError, require_size
from retinal_vessels.measurement.lines import pixel_values
from retinal_vessels.measurement.vessels import Vessels

UNKNOWN, ARTERY, VEIN = 0, 1, 2
KIND_NAMES = ("unknown", "artery", "vein")
_MOST_VOTERS = 50_000


def as_kinds(kinds: ArrayLike, shape: tuple[int, ...]) -> AnyArray:
    """Check artery and vein labels given by the user."""
    labels = np.asarray(kinds)
    require_size("the artery and vein labels", labels, shape)
    if labels.dtype.kind not in "iu" or labels.min() < UNKNOWN or labels.max() > VEIN:
        raise InputError("Artery and vein labels must be integers: 0 unknown, 1 artery, 2 vein.")
    return labels


def segment_kinds(vessels: Vessels, labels: AnyArray | None) -> AnyArray:
    """Return the label that covers more of each segment, or `UNKNOWN` for none or a tie."""
    lines = vessels.lines
    if labels is None or not len(lines):
        return np.full(len(lines), UNKNOWN)
    painted = np.flatnonzero(labels)
    painted = painted[:: len(painted) // _MOST_VOTERS + 1]
    radii = np.nan_to_num(vessels.calibre) / 2 + 1
    places = np.column_stack(np.divmod(painted, labels.shape[1]))
    found = KDTree(lines.points).query(places, distance_upper_bound=radii.max())
    distance, nearest = map(np.asarray, found)
    near = np.isfinite(distance)
    owner = lines.owner[nearest[near]]
    on_vessel = distance[near] <= radii[owner]
    # The centreline votes too, so that a dab still counts where the labels were thinned out.
    # It abstains in junctions, where the label may be a neighbour's.
    clear = ~np.isnan(vessels.profile)
    voters = np.concatenate([owner[on_vessel], lines.owner[clear]])
    votes = np.concatenate(
        [labels.ravel()[painted[near][on_vessel]], pixel_values(labels, lines.points[clear])]
    )
    arteries, veins = (
        np.bincount(voters[votes == kind], minlength=len(lines)) for kind in (ARTERY, VEIN)
    )
    return np.select([arteries > veins, veins > arteries], [ARTERY, VEIN], UNKNOWN)
