"""Giving each segment its kind, from labels that are a full map or a few dabs."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.io.trees import ARTERY, VEIN
from retinal_vessels.tree.geometry import pixel_values
from retinal_vessels.tree.segments import Segments

UNKNOWN = 0
KIND_NAMES = ("unknown", "artery", "vein")
TREES = {"artery": ARTERY, "vein": VEIN}
_ACROSS = np.array([-0.3, 0, 0.3])  # where labels are read, in widths from the centreline
_MOST_VOTERS = 50_000
_FULL_MAP = 0.5  # the share of the centrelines under a label, below which labels are dabs


@dataclass(frozen=True, eq=False)
class Kinds:
    """Each segment's `kind`, and the share of its labels that are in `agreement` with that.

    `mixed` are the points that have one kind on one side and another on the other.
    """

    kind: AnyArray
    agreement: AnyArray
    mixed: Mask
    from_dabs: bool = False


def labels_across(segments: Segments, labels: Bytes) -> Bytes:
    """Return the labels on one side of each point, under it, and on the other side, as (3, n)."""
    lines = segments.lines
    steps = lines.normals * lines.per_point(segments.widths)[:, None]
    return pixel_values(labels, lines.points + _ACROSS[:, None, None] * steps)


def segment_kinds(segments: Segments, labels: Bytes | None) -> Kinds:
    """Give each segment the label that covers more of it, or `UNKNOWN` for none or a tie."""
    lines = segments.lines
    if labels is None or not len(lines):
        unknown = np.full(len(lines), UNKNOWN)
        return Kinds(unknown, np.zeros(len(lines)), np.zeros(len(lines.owner), bool))
    seen = labels_across(segments, labels)
    from_dabs = bool(np.mean(seen[1] > UNKNOWN) <= _FULL_MAP)
    # In a junction the label may be a neighbour's, so it counts only where nothing else does.
    counted = ~np.isnan(segments.point_widths)
    if not from_dabs:
        counted |= lines.per_point(lines.total(counted) == 0)
    arteries, veins = (lines.total((seen == kind).sum(axis=0) * counted) for kind in (ARTERY, VEIN))
    if from_dabs:
        dabbed, dabs = _dabs(segments, labels)
        arteries += np.bincount(dabbed[dabs == ARTERY], minlength=len(lines))
        veins += np.bincount(dabbed[dabs == VEIN], minlength=len(lines))
    kind = np.select([arteries > veins, veins > arteries], [ARTERY, VEIN], UNKNOWN)
    agreement = np.maximum(arteries, veins) / np.maximum(arteries + veins, 1)
    left, _, right = seen
    mixed = (left != right) & (left > UNKNOWN) & (right > UNKNOWN)
    return Kinds(kind, np.where(kind == UNKNOWN, 0, agreement), mixed, from_dabs)


def confidences(
    segments: Segments, kinds: Kinds, artery_map: Bytes | None, shape: tuple[int, ...]
) -> AnyArray:
    """Return the probability of its kind at each point, or with no map its labels' agreement."""
    lines = segments.lines
    if artery_map is None:
        return lines.per_point(kinds.agreement)
    places = (lines.points + 0.5) * np.divide(artery_map.shape, shape) - 0.5
    artery, kind = pixel_values(artery_map, places) / 255, lines.per_point(kinds.kind)
    return np.select([kind == ARTERY, kind == VEIN], [artery, 1 - artery], 0.0)


def _dabs(segments: Segments, labels: Bytes) -> tuple[AnyArray, AnyArray]:
    """Return the segment under each painted pixel that is on a vessel, and its label."""
    painted = np.flatnonzero(labels)
    painted = painted[:: len(painted) // _MOST_VOTERS + 1]
    radii = segments.widths / 2 + segments.spacing
    places = np.column_stack(np.divmod(painted, labels.shape[1]))
    found = KDTree(segments.lines.points).query(places, distance_upper_bound=radii.max())
    distance, nearest = map(np.asarray, found)
    near = np.isfinite(distance)
    owner = segments.lines.owner[nearest[near]]
    on_vessel = distance[near] <= radii[owner]
    return owner[on_vessel], labels.ravel()[painted[near][on_vessel]]
