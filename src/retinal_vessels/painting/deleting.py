"""The pixels that Delete and Cut take out of a mask."""

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.errors import InputError
from retinal_vessels.painting.brush import Pixels, brush_size, stroke_pixels

_AROUND = np.ones((3, 3), bool)


def branch_at(mask: Mask, point: tuple[float, float]) -> Pixels:
    """Return the island at a y, x point."""
    islands = ndimage.label(mask, _AROUND)[0]
    under = islands[stroke_pixels(np.array([point]), brush_size(2, mask.shape), mask.shape)]
    if not under.any():
        raise InputError("There is no vessel at that point. Click on one.")
    rows, columns = np.nonzero(islands == under.max())
    if max(np.ptp(rows), np.ptp(columns)) > min(mask.shape) / 10:
        raise InputError("That is no island. Drag a lasso round the branch.")
    return rows, columns


def lassoed(mask: Mask, outline: AnyArray) -> Pixels:
    """Return the islands and branches that end inside a y, x outline.

    A vessel that runs through it is spared, with all that hangs on it there.
    """
    from PIL import Image, ImageDraw

    low = np.clip(np.floor(outline.min(axis=0)) - 2, 0, mask.shape).astype(int)
    high = np.clip(np.ceil(outline.max(axis=0)) + 3, 0, mask.shape).astype(int)
    window = mask[low[0] : high[0], low[1] : high[1]]
    canvas = Image.new("1", window.shape[::-1])
    ImageDraw.Draw(canvas).polygon([(x, y) for y, x in np.rint(outline - low)], fill=1)
    inside = np.asarray(canvas) & window
    if not inside.any():
        raise InputError("There is no vessel inside the lasso.")
    pieces, count = ndimage.label(inside, _AROUND)
    crossing = inside & ndimage.maximum_filter(window & ~inside, 3)
    exits = ndimage.label(crossing, _AROUND)[0][crossing]
    first_of_each = np.unique(exits, return_index=True)[1]
    runs_through = np.bincount(pieces[crossing][first_of_each], minlength=count + 1) > 1
    rows, columns = np.nonzero(inside & ~runs_through[pieces])
    if not len(rows):
        raise InputError("Every vessel in the lasso runs through it. Click one to delete it.")
    return rows + low[0], columns + low[1]


def specks(mask: Mask, size: int) -> Pixels:
    """Return the islands of fewer than `size` pixels."""
    islands = ndimage.label(mask, _AROUND)[0]
    rows, columns = np.nonzero(mask)
    owners = islands[rows, columns]
    small = np.bincount(owners)[owners] < size
    if not small.any():
        raise InputError(f"No island has fewer than {size} pixels.")
    return rows[small], columns[small]


def cut(mask: Mask, line: AnyArray) -> Pixels:
    """Return the pixels under a y, x line, just wide enough to part diagonal neighbours."""
    rows, columns = stroke_pixels(line, 0.8 * brush_size(1, mask.shape), mask.shape)
    on_vessels = mask[rows, columns]
    if not on_vessels.any():
        raise InputError("The cut met no vessel. Draw it between two that have merged.")
    return rows[on_vessels], columns[on_vessels]
