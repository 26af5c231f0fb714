"""The box-counting dimension."""

import numpy as np

from retinal_vessels.arrays import AnyArray, Mask

_BOXES_ACROSS = 128  # of the smallest size, across the field of view
_DOUBLINGS = 4


def box_sizes(fov_area: int) -> AnyArray:
    """Return the boxes' sides in pixels: 1/128 to 1/8 of the FOV's diameter, and at least 1."""
    diameter = 2 * np.sqrt(fov_area / np.pi)
    return max(diameter / _BOXES_ACROSS, 1) * 2.0 ** np.arange(_DOUBLINGS + 1)


def fractal_dimension(mask: Mask, region: Mask, sizes: AnyArray) -> float:
    """Return the dimension of a non-empty mask that lies within `region`.

    Boxes that hold vessel are counted as a share of those that touch the region, so that the
    region's outline does not enter into the slope.
    """
    shares = _count_boxes(mask, sizes[0]) / _count_boxes(region, sizes[0])
    return float(2 - np.polyfit(np.log(sizes), np.log(shares), 1)[0])


def _count_boxes(mask: Mask, smallest: float) -> AnyArray:
    """Count occupied boxes of each size at every offset of the grid, in steps of `smallest`."""
    for _ in range(2):
        edges = np.arange(smallest, len(mask) - 1e-6, smallest).astype(int)
        mask = np.array([band.any(axis=0) for band in np.split(mask, edges)]).T
    boxes = np.pad(mask, (0, 2**_DOUBLINGS))
    counts = [np.count_nonzero(boxes)]
    for doubling in range(_DOUBLINGS):
        for axis in (0, 1):
            boxes = boxes | np.roll(boxes, 2**doubling, axis)
        counts.append(np.count_nonzero(boxes))
    return np.array(counts)
