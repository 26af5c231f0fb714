"""How well the direct tools finish an annotation."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from common import Row, cases, centreline_f1
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.draw import line
from skimage.morphology import skeletonize

import retinal_vessels as rv
from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.evaluation.centrelines import CentrelineCounts, count_centrelines
from retinal_vessels.io.datasets import Case
from retinal_vessels.painting.deleting import branch_at
from retinal_vessels.tree.tracing import trace_segments
from retinal_vessels.tree.tree import grow_tree

_AROUND = np.ones((3, 3), np.uint8)
_TOLERANCE = 2  # pixels
_USES = (0, 10, 20, 40)


class Piece(NamedTuple):
    """An unbranched stretch of centreline: its pixels (n, 2), and its two ends."""

    pixels: AnyArray
    ends: AnyArray


def pieces_of(skeleton: Mask, shortest: int) -> Iterator[Piece]:
    unbranched = skeleton & (_neighbours(skeleton) <= 2)
    labels, _ = ndimage.label(unbranched, _AROUND)
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        own, corner = labels[box] == label, [side.start for side in box]
        if own.sum() >= shortest and len(ends := np.argwhere(own & (_neighbours(own) == 1))) == 2:
            yield Piece(np.argwhere(own) + corner, ends + corner)


def missed_pieces(truth: Mask, mask: Mask) -> list[Piece]:
    """Return the expert's pieces of 20 pixels or more that lie over 2 pixels from the mask."""
    return list(pieces_of(skeletonize(truth) & (ndimage.distance_transform_edt(~mask) > 2), 20))


def overlap(found: AnyArray, piece: AnyArray) -> float:
    """Return the lesser of each line's shares within 2 pixels of the other. Right is 0.9."""
    pairs = (found, piece), (piece, found)
    return min(float((KDTree(one).query(other)[0] <= 2).mean()) for one, other in pairs)


def traces() -> Iterator[Row]:
    """Click the two ends of each piece that the built-in network missed."""
    for name, chosen in _sets().items():
        right, straight = [], []
        for case in chosen:
            photograph = rv.Photograph(case.image)
            for piece in missed_pieces(np.asarray(case.labels), rv.segment(photograph).mask):
                traced = np.zeros((0, 2))
                with suppress(rv.InputError):  # an end lies outside the FOV that was found
                    traced = np.argwhere(skeletonize(rv.trace(photograph, piece.ends)))
                right.append(len(traced) > 0 and overlap(traced, piece.pixels) >= 0.9)
                straight.append(
                    overlap(np.transpose(line(*piece.ends.ravel())), piece.pixels) >= 0.9
                )
        yield {
            "Set": name,
            "Missed pieces": len(right),
            "Two-click traces that are right": f"{np.mean(right):.1%}",
            "Straight lines that are": f"{np.mean(straight):.1%}",
        }


def annotator(name: str = "DRIVE/test") -> Iterator[Row]:
    counts = zip(*map(_annotate, cases(name)), strict=True)
    for uses, pooled in zip(_USES, counts, strict=True):
        scores = dict(zip(("Precision", "Recall", "F1"), centreline_f1(pooled), strict=True))
        yield {"Uses": uses} | {score: f"{value:.3f}" for score, value in scores.items()}


def _sets() -> dict[str, list[Case]]:
    test = cases("DRIVE/test")
    return {"DRIVE test": test, "DRIVE test 01-10": test[:10], "STARE": cases("STARE")}


def _annotate(case: Case) -> list[CentrelineCounts]:
    """Simulate a person who sees the expert's mask, and mends the largest error each time.

    A missed piece gets a two-click trace, and a false one a click of Delete. A use that lowers the
    score is undone, and still counts. No error is tried twice.
    """
    photograph = rv.Photograph(case.image)
    fov = np.asarray(case.fov)
    mask, truth = rv.segment(photograph).mask & fov, np.asarray(case.labels) & fov
    counts, tried = [count_centrelines(mask, truth, _TOLERANCE)], np.zeros_like(mask)
    for _ in range(_USES[-1]):
        is_missed, piece = _largest_error(mask, truth, tried)
        tried[tuple(piece.pixels.T)] = True
        edited = mask.copy()
        with suppress(rv.InputError):
            if is_missed:
                edited |= rv.trace(photograph, piece.ends) & fov
            else:
                tree = grow_tree(trace_segments(mask, fov))
                edited[branch_at(mask, tree, tuple(piece.pixels[len(piece.pixels) // 2]))] = False
        after = count_centrelines(edited, truth, _TOLERANCE)
        if centreline_f1([after])[2] > centreline_f1(counts[-1:])[2]:
            mask = edited
        else:
            after = counts[-1]
        counts.append(after)
    return [counts[uses] for uses in _USES]


def _largest_error(mask: Mask, truth: Mask, tried: Mask) -> tuple[bool, Piece]:
    """Say whether the longest wrong piece of centreline is a missed one, and return it."""
    ours, theirs = skeletonize(mask), skeletonize(truth)
    errors = []
    for is_missed, own, other in ((True, theirs, ours), (False, ours, theirs)):
        wrong = own & ~tried & (ndimage.distance_transform_edt(~other) > _TOLERANCE)
        errors += [(is_missed, piece) for piece in pieces_of(wrong, 2)]
    return max(errors, key=lambda error: len(error[1].pixels))


def _neighbours(mask: Mask) -> AnyArray:
    return ndimage.convolve(mask.astype(np.uint8), _AROUND, mode="constant") - mask
