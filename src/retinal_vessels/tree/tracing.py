"""From a mask to its segments, on a grid at the eye's scale."""

import math

import numpy as np
from PIL import Image

from retinal_vessels.arrays import Bytes, Mask
from retinal_vessels.tree.flaws import Cleaning
from retinal_vessels.tree.lines import Polylines
from retinal_vessels.tree.segments import Segments, no_segments
from retinal_vessels.tree.skeleton.centring import centred_segments
from retinal_vessels.tree.skeleton.cleaning import fill_reflex, why_untraceable
from retinal_vessels.tree.skeleton.pruning import find_skeleton
from retinal_vessels.tree.skeleton.runs import find_runs
from retinal_vessels.tree.skeleton.walls import Walls

_GRID_ACROSS = 900  # steps across the field of view of a large photograph
_LEAST_MEAN_WIDTH = 2.5  # in steps, so that the thin vessels of a wide field stay whole


def trace_segments(mask: Mask, fov: Mask, cleaning: Cleaning | None = None) -> Segments:
    """Return the segments of a mask that is empty outside the field of view."""
    bordered, fov_area = np.pad(np.ascontiguousarray(mask), 1), int(np.count_nonzero(fov))
    runs = find_runs(bordered)
    if problem := why_untraceable(bordered, runs, fov_area):
        return no_segments(problem)
    cleaning = cleaning or Cleaning()
    mean_width = fill_reflex(bordered, runs, cleaning.hole_width)
    spacing = _spacing(fov_area, mean_width)
    walls = Walls(_cover(bordered, spacing))
    skeleton = find_skeleton(walls, cleaning.spur_length, round(cleaning.gap / spacing))
    if not len(skeleton.lines):
        return no_segments()
    found = centred_segments(skeleton, walls)
    # The grid has a border of one step, and its first pixel starts where the mask's does.
    offset = (spacing + 1) / 2
    return Segments(
        Polylines(found.lines.points * spacing - offset, found.lines.owner),
        found.nodes,
        found.node_points * spacing - offset,
        found.clear,
        found.point_widths * spacing,
        found.widths * spacing,
        spacing,
    )


def _spacing(fov_area: int, mean_width: float) -> float:
    """Return the pixels in a step of the grid. It goes by halves, so an edit seldom changes it."""
    fov_width = 2 * math.sqrt(fov_area / math.pi)
    wanted = round(2 * fov_width / _GRID_ACROSS) / 2
    allowed = math.floor(2 * mean_width / _LEAST_MEAN_WIDTH) / 2
    return max(min(wanted, allowed), 1.0)


def _cover(bordered: Mask, spacing: float) -> Bytes:
    """Return how much of each cell of the grid is vessel, from 0 to 255, with an empty border."""
    if spacing == 1:
        return bordered * np.uint8(255)
    height, width = (math.ceil((side - 2) / spacing) for side in bordered.shape)
    box = 0, 0, width * spacing, height * spacing
    whole = np.zeros((math.ceil(box[3]), math.ceil(box[2])), np.uint8)
    mask = bordered[1:-1, 1:-1].view(np.uint8)
    np.multiply(mask, 255, out=whole[: mask.shape[0], : mask.shape[1]])
    reduced = Image.fromarray(whole).resize((width, height), Image.Resampling.HAMMING, box, 1)
    return np.pad(np.asarray(reduced), 1)
