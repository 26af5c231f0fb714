"""The pixels that Delete and Cut take out of a mask."""

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from retinal_vessels.arrays import AnyArray, Box, Mask, bounding_box
from retinal_vessels.errors import InputError
from retinal_vessels.painting.brush import Pixels, brush_size, stroke_pixels
from retinal_vessels.tree.editing import pixels_of, segment_at
from retinal_vessels.tree.tree import Tree

_AROUND = np.ones((3, 3), bool)
# On a photograph 565 pixels across: how far a click may miss, and the length of the longest island.
_CLICK, _ISLAND = 3, 40
_WIDER = 1.25  # the ratio of widths beyond which two are not the same


def branch_at(mask: Mask, tree: Tree, point: tuple[float, float]) -> Pixels:
    """Return the small island at a y, x point, or else the branch there with all that hangs on it.

    A branch ends where it meets a vessel that is held in another way too. So a false bridge goes
    alone, and the vessels at its two ends stay.
    """
    if (island := _island_at(mask, point)) is not None:
        return island
    own, _ = pixels_of(tree, _hanging_on(tree, segment_at(tree, point)), mask)
    if not own.any():
        raise InputError("That is too short to be a branch. Erase it with the brush.")
    box = _widened(bounding_box(own), brush_size(_ISLAND, mask.shape))
    rows, columns = np.nonzero(own[box] | _crumbs(mask[box], own[box]))
    return rows + box[0].start, columns + box[1].start


def _island_at(mask: Mask, point: tuple[float, float]) -> Pixels | None:
    """Return the pixels of an island under or beside the point, unless that is part of more."""
    near = stroke_pixels(np.array([point]), brush_size(_CLICK, mask.shape), mask.shape)
    rows, columns = (axis[mask[near]] for axis in near)
    if not len(rows):
        return None
    nearest = np.hypot(rows - point[0], columns - point[1]).argmin()
    y, x = int(rows[nearest]), int(columns[nearest])
    box = _widened(np.s_[y : y + 1, x : x + 1], brush_size(_ISLAND, mask.shape))
    islands = ndimage.label(mask[box], _AROUND)[0]
    rows, columns = np.nonzero(islands == islands[y - box[0].start, x - box[1].start])
    if max(np.ptp(rows), np.ptp(columns)) >= brush_size(_ISLAND, mask.shape):
        return None
    return rows + box[0].start, columns + box[1].start


def _hanging_on(tree: Tree, segment: int) -> list[int]:
    """Return a segment, and those that would lose their hold on the rest without it."""
    segments = tree.segments
    held, side = np.nonzero(segments.nodes >= 0)
    joins = held != segment
    size = len(segments) + segments.nodes.max() + 1  # the segments, and then the nodes
    links = held[joins], len(segments) + segments.nodes[held, side][joins]
    graph = coo_array((np.ones(len(links[0])), links), shape=(size, size))
    piece = connected_components(graph, directed=False)[1]
    ends = {piece[len(segments) + node] for node in segments.nodes[segment] if node >= 0}
    piece = piece[: len(segments)]
    lengths = np.bincount(piece, segments.lines.lengths, size)
    areas = np.bincount(piece, segments.lines.lengths * segments.widths, size)
    smaller = sorted(ends, key=lambda end: areas[end])[:-1]
    # A branch feeds nothing wider than itself: that is another vessel, which it only touches.
    widest = _WIDER * segments.widths[segment]
    loose = [end for end in smaller if areas[end] <= widest * lengths[end]]
    return [segment, *np.flatnonzero(np.isin(piece, loose)).tolist()]


def _crumbs(mask: Mask, deleted: Mask) -> Mask:
    """Return the scraps that a deletion would leave of its own spurs and walls."""
    pieces, count = ndimage.label(mask & ~deleted, _AROUND)
    is_crumb = np.zeros(count + 1, bool)
    is_crumb[pieces[ndimage.maximum_filter(deleted, 3)]] = True
    is_crumb &= np.bincount(pieces.ravel()) < np.count_nonzero(deleted) / 2
    edges = np.concatenate([pieces[0], pieces[-1], pieces[:, 0], pieces[:, -1], [0]])
    is_crumb[edges] = False
    return is_crumb[pieces]


def _widened(box: Box, margin: int) -> Box:
    rows, columns = (slice(max(side.start - margin, 0), side.stop + margin) for side in box)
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
