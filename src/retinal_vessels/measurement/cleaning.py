"""Checking that a mask shows vessels, and closing the holes that the light reflex leaves."""

from typing import Any

import numpy as np
from skimage.measure import label

from retinal_vessels.arrays import Mask

_MOST_COVER = 0.8
_LEAST_CORRELATION = 0.1  # noise has 0; even one-pixel lines have about 0.25
_MOST_PER_ROW = 150  # vessels that a row crosses, on average
_LARGEST_HOLE = 6  # in squared mean widths; larger ones are gaps between two vessels


def why_untraceable(mask: Mask, fov: Mask) -> str:
    """Say why a mask, zero outside the FOV, has no vessels to trace, or return ''."""
    area = np.count_nonzero(mask)
    if area == 0:
        return "the mask has no vessel"
    cover = area / np.count_nonzero(fov)
    if cover > _MOST_COVER:
        return "the mask fills the field of view; vessels must be light on dark"
    touching = sum(np.count_nonzero(a & b) for a, b in _neighbours(mask)) / (4 * area)
    if (touching - cover) / (1 - cover) < _LEAST_CORRELATION:
        return "the mask is scattered pixels, not vessels"
    if np.count_nonzero(mask[:, 1:] > mask[:, :-1]) > _MOST_PER_ROW * len(mask):
        return "the mask is a texture with far more pieces than a retina has vessels"
    return ""


def mean_width(mask: Mask) -> float:
    """Return twice the area over the perimeter, for a non-empty mask with an empty border."""
    sides = sum(np.count_nonzero(a != b) for a, b in _neighbours(mask)[:2])
    return float(_width(np.count_nonzero(mask), sides))


def fill_reflex(mask: Mask, hole_width: float) -> Mask:
    """Fill small holes narrower than `hole_width` mean widths, in a mask with an empty border."""
    width = mean_width(mask)
    holes = label(~mask, connectivity=1).ravel()
    flat = mask.ravel()
    sides, areas = np.zeros((2, holes.max() + 1))
    for step in (mask.shape[1], 1):
        edges = np.flatnonzero(flat[step:] != flat[:-step])
        sides += np.bincount(holes[edges] + holes[edges + step], minlength=len(sides))
    # The background's runs along the rows lie between the edges that were found last.
    starts, lengths = edges[1:-1:2] + 1, np.diff(edges)[1::2]
    owners = holes[starts]
    areas += np.bincount(owners, lengths, len(areas))
    fill = (_width(areas, np.maximum(sides, 1)) < hole_width * width) & (
        areas <= _LARGEST_HOLE * width**2
    )
    fill[holes[0]] = False
    starts, lengths = starts[fill[owners]], lengths[fill[owners]]
    filled = mask.copy()
    before = np.cumsum(lengths) - lengths
    filled.ravel()[np.repeat(starts - before, lengths) + np.arange(lengths.sum())] = True
    return filled


def _width(area: Any, sides: Any) -> Any:
    return 2 * area / (sides * np.pi / 4)  # pixel sides overstate a perimeter by 4/π on average


def _neighbours(mask: Mask) -> list[tuple[Mask, Mask]]:
    return [
        (mask[1:], mask[:-1]),
        (mask[:, 1:], mask[:, :-1]),
        (mask[1:, 1:], mask[:-1, :-1]),
        (mask[1:, :-1], mask[:-1, 1:]),
    ]
