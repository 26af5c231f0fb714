"""How well the direct tools finish an annotation."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.morphology import skeletonize

from retinal_vessels.arrays import AnyArray, Mask

_AROUND = np.ones((3, 3), np.uint8)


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


def _neighbours(mask: Mask) -> AnyArray:
    return ndimage.convolve(mask.astype(np.uint8), _AROUND, mode="constant") - mask
