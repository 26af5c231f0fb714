"""Scores that compare centrelines, and so do not depend on how wide vessels were drawn."""

from dataclasses import astuple, dataclass
from functools import partial
from itertools import product

import numpy as np

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.threads import parallel_map

_LEAST_OVERLAP, _OVERLAPS_ACROSS = 24, 14


@dataclass(frozen=True)
class CentrelineCounts:
    """Pixel counts behind clDice and the centreline score. They add up over photographs."""

    true: int
    found: int
    true_in_found_mask: int
    found_in_true_mask: int
    true_near_found: int
    found_far_from_true: int

    def __add__(self, other: "CentrelineCounts") -> "CentrelineCounts":
        return CentrelineCounts(*map(sum, zip(astuple(self), astuple(other), strict=True)))


def count_centrelines(mask: Mask, truth: Mask, tolerance: float) -> CentrelineCounts:
    """Thin both masks and match them, allowing `tolerance` pixels of displacement."""
    found, true = centreline_pixels(mask), centreline_pixels(truth)
    count_near = partial(_count_near, mask.shape[1], tolerance)
    true_near, found_near = parallel_map(count_near, [(true, found), (found, true)])
    return CentrelineCounts(
        true=len(true),
        found=len(found),
        true_in_found_mask=int(mask.take(true).sum()),
        found_in_true_mask=int(truth.take(found).sum()),
        true_near_found=true_near,
        found_far_from_true=len(found) - found_near,
    )


def centreline_pixels(mask: Mask) -> AnyArray:
    """Return the flat indices of scikit-image's skeleton.

    It sweeps the whole frame until the widest vessel is thin, so tiles halve its time.
    """
    from skimage.morphology import skeletonize

    height, width = mask.shape
    overlap = max(_LEAST_OVERLAP, max(mask.shape) // 150)  # wider than any vessel's radius
    side = _OVERLAPS_ACROSS * overlap
    skeleton = np.zeros_like(mask)

    def thin_tile(corner: tuple[int, int]) -> None:
        y, x = corner
        tile = np.s_[y : y + side, x : x + side]
        if mask[tile].any():
            above, before = min(y, overlap), min(x, overlap)
            around = mask[y - above : y + side + overlap, x - before : x + side + overlap]
            skeleton[tile] = skeletonize(around)[above : above + side, before : before + side]

    parallel_map(thin_tile, product(range(0, height, side), range(0, width, side)))
    return np.flatnonzero(skeleton)


def _count_near(width: int, tolerance: float, lines: tuple[AnyArray, AnyArray]) -> int:
    """Count the first line's pixels that lie within `tolerance` of the second's."""
    from scipy.spatial import KDTree

    points, others = (np.column_stack(np.divmod(pixels, width)) for pixels in lines)
    tree = KDTree(others, balanced_tree=False, compact_nodes=False)
    distances, _ = tree.query(points, distance_upper_bound=tolerance + 1e-9)
    return int(np.isfinite(distances).sum())
