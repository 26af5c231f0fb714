"""How the vessels' pixels cover a region: their density and their box-counting dimension."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.measurement.missing import Missing, Summary, all_missing
from retinal_vessels.measurement.regions import Region

VESSEL, _VISIBLE = 4, 8  # the bits of a pixel, beside those of artery and vein
UNSEEN = "the region is empty or outside the field of view"
_NO_VESSEL = Missing("the region has no vessel")
_BOXES_ACROSS = 128  # of the smallest size, across the field of view
_DOUBLINGS = 4


def box_sizes(diameter: float) -> AnyArray:
    """Return the boxes' sides in pixels: 1/128 to 1/8 of a field's diameter, and at least 1."""
    return max(diameter / _BOXES_ACROSS, 1) * 2.0 ** np.arange(_DOUBLINGS + 1)


def pixel_bits(mask: Mask, labels: Bytes | None) -> Bytes:
    """Pack what is known of each pixel into a byte, so that one pass serves every tree."""
    bits = mask * (np.uint8(VESSEL) if labels is None else labels | VESSEL)
    bits |= _VISIBLE
    return bits


class Cover:
    """The `pixel_bits` of one region, which are counted in boxes of these `sizes`."""

    def __init__(self, bits: Bytes, region: Region, sizes: AnyArray) -> None:
        self.region, self._sizes = region, sizes
        self._bits = bits[region.box] * region.visible

    def summary(self, bit: int) -> Summary:
        """Describe the pixels that have this bit."""
        if not self.region.area:
            return all_missing(("density", "fractal_dimension"), UNSEEN)
        return {
            "density": int(np.count_nonzero(self._bits & bit)) / self.region.area,
            "fractal_dimension": self._dimension(self._boxes & bit > 0),
        }

    def dimension_of_points(self, points: AnyArray) -> float:
        """Return the dimension of those y, x points that lie in the region."""
        points = points.compress(self.region.contains(points), axis=0)
        if not len(points):
            return _NO_VESSEL
        occupied = np.zeros(self._boxes.shape, bool)
        places = (points + 0.5 - self.region.corner) / self._sizes[0]
        rows, columns = places.astype(int).clip(0, np.subtract(occupied.shape, 1)).T
        occupied[rows, columns] = True
        return self._dimension(occupied)

    @cached_property
    def _boxes(self) -> Bytes:
        """The bits that each of the smallest boxes holds."""
        tops, lefts = (
            np.arange(0, side - 1e-6, self._sizes[0]).astype(int) for side in self._bits.shape
        )
        bands = (self._bits[top:bottom] for top, bottom in pairwise([*tops, None]))
        return np.bitwise_or.reduceat([np.bitwise_or.reduce(b) for b in bands], lefts, axis=1)

    def _dimension(self, occupied: Mask) -> float:
        """Boxes count as a share of those that touch the region, so its outline does not enter."""
        if not occupied.any():
            return _NO_VESSEL
        shares = _count_boxes(occupied) / _count_boxes(self._boxes > 0)
        logs = np.log(self._sizes) - np.log(self._sizes).mean()
        return float(2 - logs @ np.log(shares) / (logs @ logs))


def _count_boxes(smallest: Mask) -> AnyArray:
    """Count occupied boxes of each size at every offset of the grid, in steps of the smallest."""
    boxes = np.zeros(np.add(smallest.shape, 2**_DOUBLINGS), bool)
    boxes[: smallest.shape[0], : smallest.shape[1]] = smallest
    counts = [np.count_nonzero(boxes)]
    for doubling in range(_DOUBLINGS):
        step = 2**doubling
        boxes[step:] |= boxes[:-step]
        boxes[:, step:] |= boxes[:, :-step]
        counts.append(np.count_nonzero(boxes))
    return np.array(counts)
