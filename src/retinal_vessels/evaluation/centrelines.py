"""Scores that compare centrelines, and so do not depend on how wide vessels were drawn."""

from dataclasses import astuple, dataclass

import numpy as np

from retinal_vessels.arrays import Mask
from retinal_vessels.threads import parallel_map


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
    from scipy.spatial import KDTree
    from skimage.morphology import skeletonize

    found_line, true_line = parallel_map(skeletonize, (mask, truth))
    found, true = np.argwhere(found_line), np.argwhere(true_line)
    true_near, found_near = (
        int(
            np.isfinite(
                KDTree(others).query(points, distance_upper_bound=tolerance + 1e-9)[0]
            ).sum()
        )
        for points, others in ((true, found), (found, true))
    )
    return CentrelineCounts(
        true=len(true),
        found=len(found),
        true_in_found_mask=int(mask[true_line].sum()),
        found_in_true_mask=int(truth[found_line].sum()),
        true_near_found=true_near,
        found_far_from_true=len(found) - found_near,
    )
