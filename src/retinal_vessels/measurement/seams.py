"""Parting an artery and a vein that touch side by side."""

import numpy as np
from scipy.spatial import KDTree

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.io.trees import ARTERY, VEIN
from retinal_vessels.measurement.lines import Lines, linked_groups, norm, pixel_values

_STEPS = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])
_LEAST_LENGTH = 1.5  # in widths of the pair; a crossing, or a change of label, touches for less
_THINNEST = 2  # a pixel is cut from each vessel, which must leave something
_ONE_SIDED = 0.4  # the mean step from artery to vein: 0.7 or more if straight, and 0 if jumbled
_WIDEST_SLIT = 6
_THICKEST = 100


def seam_pixels(mask: Mask, labels: AnyArray) -> AnyArray:
    """Return y, x of the pixels on both sides of each long contact between the two kinds.

    Both arrays have an empty border.
    """
    width, pixels = mask.shape[1], np.flatnonzero(mask)
    strides = _STEPS @ (width, 1)
    flat = _grown_labels(pixels, labels.ravel(), strides)
    arteries = pixels[flat[pixels] == ARTERY]
    touching = [arteries[flat[arteries + stride] == VEIN] for stride in strides]
    artery = np.column_stack(np.divmod(np.concatenate(touching), width))
    step = np.repeat(_STEPS, list(map(len, touching)), axis=0)
    if not len(artery):
        return artery
    seam = linked_groups(len(artery), KDTree(artery).query_pairs(2.5, output_type="ndarray"))
    order = np.argsort(seam, kind="stable")
    artery, step, seams = artery[order], step[order], Lines(artery[order], seam[order])
    first = seams.ends[:, 0]
    lengths = norm(np.maximum.reduceat(artery, first) - np.minimum.reduceat(artery, first))
    one = seams.median(_thickness(mask, artery, -step))
    other = seams.median(_thickness(mask, artery + step, step))
    side_by_side = (lengths > _LEAST_LENGTH * (one + other)) & (np.minimum(one, other) >= _THINNEST)
    side_by_side &= norm(np.add.reduceat(step, first)) > _ONE_SIDED * seams.sizes
    cut = side_by_side[seams.owner]
    return np.vstack([artery[cut], (artery + step)[cut]])


def _grown_labels(pixels: AnyArray, labels: AnyArray, strides: AnyArray) -> AnyArray:
    """Keep the labels on `pixels`, and spread them into slits that were filled as light reflex."""
    grown = np.zeros_like(labels)
    grown[pixels] = labels[pixels]
    for stride in np.tile(strides, _WIDEST_SLIT // 2):
        pixels = pixels[grown[pixels] == 0]
        grown[pixels] = grown[pixels + stride]
    return grown


def _thickness(mask: Mask, starts: AnyArray, steps: AnyArray) -> AnyArray:
    """Count the steps from each start to the background."""
    counts, active = np.zeros(len(starts)), np.arange(len(starts))
    for distance in range(1, _THICKEST):
        counts[active] = distance
        active = active[pixel_values(mask, starts[active] + distance * steps[active])]
        if not len(active):
            break
    return counts
