"""Checking that a mask shows vessels, and closing the holes that the light reflex leaves."""

from typing import Any

import numpy as np

from retinal_vessels.arrays import Mask
from retinal_vessels.tree.lines import ranges
from retinal_vessels.tree.nodes import linked_groups
from retinal_vessels.tree.skeleton.runs import Runs

_MOST_COVER = 0.8
_LEAST_CORRELATION = 0.1  # noise has 0; even one-pixel lines have about 0.25
_SAMPLE = 50_000  # pixels whose neighbours are looked at
_MOST_PER_ROW = 150  # vessels that a row crosses, on average
_LARGEST_HOLE = 6  # in squared mean widths; larger ones are gaps between two vessels


def why_untraceable(mask: Mask, vessel: Runs, fov_area: int) -> str:
    """Return why a mask with an empty border and these runs has no vessels to trace, or ''."""
    area = vessel.lengths.sum()
    if area == 0:
        return "the mask has no vessel"
    cover = area / fov_area
    if cover > _MOST_COVER:
        return "the mask fills the field of view; vessels must be light on dark"
    every, columns = 1 + area // _SAMPLE, mask.shape[1]
    sample = ranges(vessel.starts[::every], vessel.lengths[::every])
    steps = np.array([[1], [columns - 1], [columns], [columns + 1]])
    touching = np.count_nonzero(mask.take(sample + steps)) / (len(steps) * len(sample))
    if (touching - cover) / (1 - cover) < _LEAST_CORRELATION:
        return "the mask is scattered pixels, not vessels"
    if len(vessel.starts) > _MOST_PER_ROW * len(mask):
        return "the mask is a texture with far more pieces than a retina has vessels"
    return ""


def fill_reflex(mask: Mask, vessel: Runs, hole_width: float) -> float:
    """Fill, in place, small holes that are narrower than `hole_width` mean widths of the vessels.

    The mask has an empty border and these runs. Return that mean width.
    """
    columns, area = mask.shape[1], vessel.lengths.sum()
    width = _width(area, 2 * (len(vessel.starts) + area - vessel.touching_below(columns)[2].sum()))

    # Labelling the background's runs spares a label for every pixel of the frame.
    background = Runs(np.append(0, vessel.stops), np.append(vessel.starts, mask.size))
    upper, lower, contact = background.touching_below(columns)
    hole = linked_groups(len(background.starts), np.column_stack([upper, lower]))
    areas = np.bincount(hole, background.lengths)
    sides = 2 * (np.bincount(hole) + areas - np.bincount(hole[upper], contact, len(areas)))
    fill = _width(areas, sides) < hole_width * width
    fill &= areas <= _LARGEST_HOLE * width**2
    fill[hole[0]] = False  # the surround
    mask.ravel()[ranges(background.starts[fill[hole]], background.lengths[fill[hole]])] = True
    return float(width)


def _width(area: Any, sides: Any) -> Any:
    return 2 * area / (sides * np.pi / 4)  # pixel sides overstate a perimeter by 4/π on average
