"""From labels along the centrelines to a label for every pixel of the mask."""

from collections.abc import Callable

import numpy as np

from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.tree.lines import ranges
from retinal_vessels.tree.segments import Segments

_STEP = 0.7  # between samples, in steps of the grid, so that no cell is missed at any angle
_INSET = 0.35  # samples stop this far short of the wall, so that neighbours do not overlap
_GROWTH = 4  # steps by which labels then spread to the wall, and into junctions and spurs

# The labels of samples, given the centreline point that each is beside, and its y, x.
Labeller = Callable[[AnyArray, AnyArray], AnyArray]


def draw_labels(segments: Segments, mask: Mask, labeller: Labeller) -> Bytes:
    """Paint each segment at its width. Where two overlap, their labels are joined bit by bit.

    Pixels of the mask that are far from any segment stay 0.
    """
    spacing = segments.spacing
    rows, columns = (((np.arange(side) + 0.5) / spacing).astype(int) + 1 for side in mask.shape)
    grid = np.zeros((rows[-1] + 2, columns[-1] + 2), np.uint8)
    point, places = _samples(segments)
    y, x = ((places + 0.5) / spacing + 1).astype(np.int32).T
    cells = y.clip(1, rows[-1]) * grid.shape[1] + x.clip(1, columns[-1])
    labels = labeller(point, places)
    for bit in (1, 2):
        grid.ravel()[cells.compress(labels & bit)] |= bit
    for _ in range(_GROWTH):
        _spread(grid)
    return grid.take(columns, axis=1).take(rows, axis=0) * mask


def _samples(segments: Segments) -> tuple[AnyArray, AnyArray]:
    """Return places that cover the vessels, and for each the centreline point beside it."""
    lines, step = segments.lines, _STEP * segments.spacing
    fine = lines.resampled(step=step)
    share = fine.along / fine.per_point(np.maximum(fine.lengths, 1e-9))
    nearest = lines.index_at(share, fine.owner)
    typical = fine.per_point(segments.widths)
    widths = np.minimum(segments.point_widths[nearest], typical + segments.spacing)
    widths = np.where(np.isnan(widths), typical, widths)
    each_side = np.maximum((widths / 2 - _INSET * segments.spacing) // step, 0).astype(int)
    counts = 2 * each_side + 1
    offsets = (ranges(-each_side, counts) * step).astype(np.float32)
    centres, normals = (
        np.repeat(values.astype(np.float32), counts, axis=0)
        for values in (fine.points, lines.normals.take(nearest, axis=0))
    )
    return np.repeat(nearest, counts), centres + normals * offsets[:, None]


def _spread(grid: Bytes) -> None:
    """Give each empty cell the label of a neighbour."""
    flat, width = grid.ravel(), grid.shape[1]
    before = flat.copy()
    for stride in (1, width):
        for here, there in ((flat[stride:], before[:-stride]), (flat[:-stride], before[stride:])):
            here += there * (here == 0)
