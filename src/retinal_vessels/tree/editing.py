"""What a click on a vessel means."""

import numpy as np

from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.errors import InputError
from retinal_vessels.io.trees import ARTERY, BOTH, VEIN
from retinal_vessels.tree.drawing import draw_labels
from retinal_vessels.tree.kinds import UNKNOWN
from retinal_vessels.tree.tree import Tree

Marks = dict[str, list[list[float]]]  # y, x points on vessels, by what a person said of those
_CHOSEN, _OTHER = 1, 2


def segment_at(tree: Tree, point: tuple[float, float]) -> int:
    """Return the segment under or just beside a y, x point."""
    if (segment := tree.segments.nearest(point)) is None:
        raise InputError("There is no vessel at that point. Choose a point on one.")
    return segment


def pixels_of(tree: Tree, segments: list[int], mask: Mask) -> tuple[Mask, Mask]:
    """Return the pixels of `mask` that only these segments cover, and those that they share."""
    sides = np.full(len(tree.parent), _OTHER, np.uint8)
    sides[segments] = _CHOSEN
    by_point: AnyArray = tree.lines.per_point(sides)
    drawn = draw_labels(tree.segments, mask, lambda point, _: by_point[point])
    return drawn == _CHOSEN, drawn == _CHOSEN | _OTHER


def swap_kind(tree: Tree, kinds: Bytes, mask: Mask, point: tuple[float, float]) -> Bytes:
    """Return new labels in which the vessel at `point` has the other kind, out to its tips.

    `tree` must have grown from `mask` and `kinds`. An unlabelled vessel becomes an artery.
    """
    segment = segment_at(tree, point)
    kind = tree.kind[segment]
    branch = [one for one in tree.downstream(segment) if tree.kind[one] in (UNKNOWN, kind)]
    own, shared = pixels_of(tree, branch, mask)
    labels = kinds.copy()
    labels[own] = VEIN if kind == ARTERY else ARTERY
    # Where it crosses another vessel, the two are now alike if they differed, and the reverse.
    labels[shared & (kinds == BOTH)] = VEIN if kind == ARTERY else ARTERY
    labels[shared & (kinds == kind) & (kinds != UNKNOWN)] = BOTH
    return labels


def toggle_mark(tree: Tree, marks: Marks, name: str, point: tuple[float, float]) -> Marks:
    """Mark the vessel at `point`, or unmark it if it has that mark. It loses any other mark."""
    vessel = tree.vessel[segment_at(tree, point)]

    def is_elsewhere(at: list[float]) -> bool:
        segment = tree.segments.nearest((at[0], at[1]))
        return segment is None or tree.vessel[segment] != vessel

    changed = {kind: list(filter(is_elsewhere, points)) for kind, points in marks.items()}
    if changed[name] == marks[name]:
        changed[name].append(np.round(point, 1).tolist())
    return changed
