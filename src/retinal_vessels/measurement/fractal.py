"""The box-counting dimension."""

import numpy as np

from retinal_vessels.arrays import AnyArray, Bytes
from retinal_vessels.measurement.regions import Region

_BOXES_ACROSS = 128  # of the smallest size, across the field of view
_DOUBLINGS = 4
_VISIBLE = 128  # the bit that marks the region among the others


def box_sizes(diameter: float) -> AnyArray:
    """Return the boxes' sides in pixels: 1/128 to 1/8 of a field's diameter, and at least 1."""
    return max(diameter / _BOXES_ACROSS, 1) * 2.0 ** np.arange(_DOUBLINGS + 1)


class Boxes:
    """The smallest boxes over a region, with the bits of `marks` that each holds.

    `marks` covers the region's box, and is 0 outside the region.
    """

    def __init__(self, marks: Bytes, region: Region, sizes: AnyArray) -> None:
        self._sizes, self._corner = sizes, [side.start for side in region.box]
        marks = marks | region.visible * np.uint8(_VISIBLE)
        rows, columns = (np.arange(0, size - 1e-6, sizes[0]).astype(int) for size in marks.shape)
        bands = np.array([np.bitwise_or.reduce(band) for band in np.split(marks, rows[1:])])
        self._held = np.bitwise_or.reduceat(bands, columns, axis=1)
        self._touching = _count_boxes(self._held >= _VISIBLE)

    def dimension(self, bit: int) -> float:
        """Return the dimension of the pixels that have this bit, or NaN if none has."""
        return self._slope(self._held & bit > 0)

    def dimension_of_points(self, points: AnyArray) -> float:
        """Return the dimension of y, x points in the region, or NaN if there are none."""
        held = np.zeros(self._held.shape, bool)
        places = (points + 0.5 - self._corner) / self._sizes[0]
        held[tuple(places.astype(int).clip(0, np.subtract(held.shape, 1)).T)] = True
        return self._slope(held)

    def _slope(self, held: AnyArray) -> float:
        """Boxes count as a share of those that touch the region, so its outline does not enter."""
        if not held.any():
            return np.nan
        logs = np.log(self._sizes) - np.log(self._sizes).mean()
        return float(2 - logs @ np.log(_count_boxes(held) / self._touching) / (logs @ logs))


def _count_boxes(smallest: AnyArray) -> AnyArray:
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
