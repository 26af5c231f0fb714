"""From a skeleton's pixels to smooth centrelines midway between the walls, with their widths."""

from dataclasses import replace

import numpy as np

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.tree.geometry import across, dot, norm, pixel_values, unit
from retinal_vessels.tree.lines import Polylines
from retinal_vessels.tree.nodes import CLOSED, FREE
from retinal_vessels.tree.segments import Segments, smoothing_scale
from retinal_vessels.tree.skeleton.branches import Skeleton
from retinal_vessels.tree.skeleton.pruning import end_depths
from retinal_vessels.tree.skeleton.walls import Walls

_SHORTEST = 2.0
_NARROWEST = 0.3  # a smaller width means that the line is crossing a gap
_UNSOUND_WEIGHT = 0.02  # the weight of a point whose walls were not found
_ANCHOR = 0.003  # the skeleton node's pull, which decides only where the arms are parallel
_ASIDE = 0.7  # in radii from the axis, where a round end falls short of a flat one
_ROUNDING = 1 - (1 - _ASIDE**2) ** 0.5  # and by how many radii
_SHOWS_SHAPE = 2.5  # the radius from which an end's pixels tell round from flat


def centred_segments(skeleton: Skeleton, walls: Walls) -> Segments:
    """Centre each branch where it is clear of junctions, and then lead it on to its two ends."""
    segments = _between_walls(skeleton, walls)
    segments = _outside_junctions(segments, _meeting_points(segments, skeleton, walls))
    node_points = _meeting_points(segments, skeleton, walls)
    nodes, stubs = segments.nodes, segments.lines.points[segments.lines.ends]
    ends = np.where((nodes == CLOSED)[..., None], stubs[:, :1], stubs)
    ends[nodes == FREE] = _tips(segments, walls)
    ends[nodes >= 0] = node_points[nodes[nodes >= 0]]
    return _led_to(replace(segments, node_points=node_points), ends)


def _between_walls(skeleton: Skeleton, walls: Walls) -> Segments:
    """Cut the junctions and tips off each branch, and move the rest to midway between its walls."""
    lines, leaves_junctions = _trimmed(skeleton, walls)
    normals, limit = lines.normals, 2 * pixel_values(walls.depth, lines.points) + 3
    left = walls.distance(lines.points, normals, limit)
    right = walls.distance(lines.points, -normals, limit)
    widths = left + right
    typical = lines.median(widths)
    usual = lines.per_point(typical)
    sound = (np.maximum(left, right) < limit - 0.5) & (widths < 1.5 * usual + 2)
    sound &= lines.per_point(leaves_junctions)
    steady = sound & (widths > _NARROWEST) & (np.abs(widths - usual) < 0.15 * usual + 1)
    middle = lines.points + normals * np.where(sound, (left - right) / 2, 0)[:, None]
    weights = np.where(steady, 1, _UNSOUND_WEIGHT)
    lines = Polylines(middle, lines.owner).smoothed(smoothing_scale(typical), weights)
    means = lines.mean(widths, steady)
    return Segments(
        lines,
        skeleton.nodes,
        skeleton.centres,
        clear=np.ones(len(widths), bool),
        point_widths=np.where(sound, widths, np.nan),
        widths=np.where(np.isnan(means), typical, means),
    )


def _trimmed(skeleton: Skeleton, walls: Walls) -> tuple[Polylines, Mask]:
    """Return the branches without their junctions and tips, and which are longer than those."""
    lines, joined = skeleton.lines.resampled(), skeleton.nodes >= 0
    widths = np.maximum(2.0 * lines.median(pixel_values(walls.depth, lines.points)) - 1, 1)
    lines = lines.smoothed(smoothing_scale(widths))
    in_junction, in_tip = end_depths(skeleton, walls.depth) + 1, _tip_lengths(lines, widths, walls)
    trim = np.select([joined, skeleton.nodes == FREE], [in_junction, in_tip])
    room = np.maximum(lines.lengths - _SHORTEST, lines.lengths / 4)
    shrink = np.minimum(room / np.maximum(trim.sum(axis=1), 1e-9), 1)
    return lines.resampled(trim * shrink[:, None]), lines.lengths > (trim * joined).sum(axis=1)


def _tip_lengths(lines: Polylines, widths: AnyArray, walls: Walls) -> AnyArray:
    """Return how far from each end the skeleton, which may run into a corner, is on the axis."""
    places = (widths[:, None] + 1) * np.linspace(0, 1.25, 16)
    owner = np.arange(len(lines))[:, None]
    lengths = []
    for along in (places, lines.lengths[:, None] - places):
        depth = pixel_values(walls.depth, lines.at(along, owner))
        deep = depth >= 0.95 * depth.max(axis=1, keepdims=True) - 0.75
        lengths.append(places[owner[:, 0], deep.argmax(axis=1)] + widths / 4 + 1)
    return np.column_stack(lengths)


def _meeting_points(segments: Segments, skeleton: Skeleton, walls: Walls) -> AnyArray:
    """Return the point nearest to the axes of each node's arms, if it is close and in a vessel."""
    joined, centres = segments.nodes >= 0, skeleton.centres
    node, normals = segments.nodes[joined], across(segments.headings[joined])
    offsets = segments.lines.points[segments.lines.ends][joined] - centres[node]
    matrix, pull = np.tile(_ANCHOR * np.eye(2), (len(centres), 1, 1)), np.zeros_like(centres)
    np.add.at(matrix, node, normals[:, :, None] * normals[:, None, :])
    np.add.at(pull, node, normals * dot(normals, offsets)[:, None])
    shift = np.linalg.solve(matrix, pull[..., None])[..., 0]
    limit = np.full(len(centres), np.inf)
    reach = np.minimum(5 * end_depths(skeleton, walls.depth), skeleton.lines.lengths[:, None] / 2)
    np.minimum.at(limit, node, reach[joined])
    plausible = (norm(shift) < limit) & pixel_values(walls.mask, centres + shift)
    return np.where(plausible[:, None], centres + shift, centres)


def _outside_junctions(segments: Segments, node_points: AnyArray) -> Segments:
    """Drop the points that lie in a junction. A narrow fork starts well before its skeleton's."""
    lines = segments.lines
    keep: Mask = np.ones(len(lines.owner), bool)
    for side in (0, 1):
        joined = np.flatnonzero(segments.nodes[:, side] >= 0)
        ends, nodes = lines.ends[joined, side], segments.nodes[joined, side]
        from_node = lines.points[ends] - node_points[nodes]
        ahead = dot(from_node, segments.headings[joined, side])
        cut = np.zeros(len(lines))
        cut[joined] = np.minimum(segments.widths[joined] / 2 - ahead, lines.lengths[joined] / 3)
        keep &= lines.from_end(side) >= lines.per_point(cut)
    keep[lines.middles] = keep[lines.middles - 1] = True
    kept = lines.only_points(keep)
    return replace(
        segments, lines=kept, clear=segments.clear[keep], point_widths=segments.point_widths[keep]
    )


def _tips(segments: Segments, walls: Walls) -> AnyArray:
    """Return y, x for the free ends: the edge of a flat end, or the centre of a round one."""
    lines, free = segments.lines, segments.nodes == FREE
    radii = np.column_stack([segments.widths / 2] * 2)
    spans = np.minimum(radii + 8, lines.lengths[:, None] / 2)
    last, earlier, earliest = (lines.inset(steps * spans)[free] for steps in range(3))
    radius, span = radii[free], spans[free][:, None]
    bend = (last - 2 * earlier + earliest) / (radius[:, None] + 8) ** 2
    heading, limit = unit(unit(last - earlier) + bend * span / 2), 5 * radius + 4

    # Follow the bend until one radius short of the end, and from there look ahead on three lines.
    ahead = np.maximum(walls.distance(last, heading, limit) - radius - 1, 0)[:, None]
    last, heading = last + ahead * unit(heading + bend * ahead / 2), unit(heading + bend * ahead)
    aside = across(heading) * (_ASIDE * radius)[:, None]
    origins = np.vstack([last, last + aside, last - aside])
    reaches = walls.distance(origins, np.tile(heading, (3, 1)), np.tile(limit, 3))
    middle, left, right = reaches.reshape(3, -1)
    rounded_by = np.clip((middle - (left + right) / 2) / _ROUNDING, 0, radius)
    rounded_by += (radius / 2 - rounded_by) / (1 + (radius / _SHOWS_SHAPE) ** 2)
    return last + np.maximum(middle - rounded_by, 0)[:, None] * heading


def _led_to(segments: Segments, ends: AnyArray) -> Segments:
    """Return even lines that run on to `ends`, with the widths carried over to their points."""
    inner = segments.lines
    lines = inner.extended(ends, np.ones(segments.nodes.shape, bool)).resampled()
    lead = norm(ends[:, 0] - inner.points[inner.ends[:, 0]])
    along = lines.along - lines.per_point(lead)
    length = lines.per_point(inner.lengths)
    nearest = inner.index_at(np.clip(along / np.maximum(length, 1e-9), 0, 1), lines.owner)
    clear = (along > -0.5) & (along < length + 0.5)
    widths = np.where(clear, _steadied(inner, segments.point_widths)[nearest], np.nan)
    middles = lines.middles[lines.total(clear) < 2]  # a heading needs two points
    clear[middles] = clear[middles - 1] = True
    return replace(segments, lines=lines, clear=clear, point_widths=widths)


def _steadied(lines: Polylines, widths: AnyArray) -> AnyArray:
    """Take the steps of the pixel grid out of the widths, by a running mean over seven points."""
    known, index = ~np.isnan(widths), np.arange(len(widths))
    first, last = lines.per_point(lines.ends).T
    low, high = np.maximum(index - 3, first), np.minimum(index + 3, last) + 1
    totals = np.append(0, np.cumsum(np.where(known, widths, 0)))
    counts = np.append(0, np.cumsum(known))
    means = (totals[high] - totals[low]) / np.maximum(counts[high] - counts[low], 1)
    return np.where(known & (means > 1e-6), means, np.nan)
