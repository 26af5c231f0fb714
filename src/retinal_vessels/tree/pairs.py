"""Parting an artery and a vein that touch side by side, and so share one segment of the mask."""

from dataclasses import replace

import numpy as np

from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.io.trees import ARTERY, VEIN
from retinal_vessels.tree.geometry import pixel_values, ratio
from retinal_vessels.tree.kinds import labels_across, segment_kinds
from retinal_vessels.tree.lines import Polylines
from retinal_vessels.tree.nodes import FREE
from retinal_vessels.tree.segments import Segments, smoothing_scale

_LEAST_SHARE = 0.4  # of a segment that has the artery on one and the same side
_LEAST_LENGTH = 1.0  # of that, in widths of the pair. A change of label is oblique for less
_THINNEST = 3  # steps of the grid across both vessels
_ACROSS = np.linspace(-0.5, 0.5, 41)[1::2]  # where labels are counted, in widths


def part_pairs(segments: Segments, labels: Bytes) -> Segments:
    """Make two segments of each that is an artery on one side and a vein on the other.

    The artery keeps the pair's number, and the vein is added at the end.
    """
    lines = segments.lines
    before, _, beyond = labels_across(segments, labels)
    artery_beyond = (before == VEIN) & (beyond == ARTERY)
    artery_before = (before == ARTERY) & (beyond == VEIN)
    artery_side = np.select([artery_beyond, artery_before], [1, -1], 0)
    lean = lines.mean(artery_side, segments.clear)
    paired = np.abs(lean) > _LEAST_SHARE
    paired &= np.abs(lean) * segments.clear_lines.lengths > _LEAST_LENGTH * segments.widths
    paired &= segments.widths >= _THINNEST * segments.spacing
    if not paired.any():
        return segments

    points, pairs = lines.per_point(paired), lines.only(paired)
    side = pairs.per_point(np.sign(lean[paired]))
    known = (artery_side[points] == side) & ~np.isnan(segments.point_widths[points])
    typical = segments.widths[paired]
    whole = np.where(known, segments.point_widths[points], pairs.per_point(typical))
    steps = pairs.normals * (side * whole)[:, None]
    share = _artery_share(pairs, steps, labels, known)
    smoothing = 2 * smoothing_scale(typical / segments.spacing)
    artery, vein = (
        Polylines(pairs.points + steps * shift[:, None], pairs.owner).smoothed(smoothing).points
        for shift in ((1 - share) / 2, -share / 2)
    )

    def both(values: AnyArray, where: Mask, arteries: AnyArray, veins: AnyArray) -> AnyArray:
        joined = np.concatenate([values, veins])
        joined[np.flatnonzero(where)] = arteries
        return joined

    measured, mean_share = np.where(known, whole, np.nan), pairs.mean(share)
    owner = np.concatenate([lines.owner, len(lines) + pairs.owner])
    parted = replace(
        segments,
        lines=Polylines(both(lines.points, points, artery, vein), owner),
        nodes=np.vstack([segments.nodes, segments.nodes[paired]]),
        clear=np.concatenate([segments.clear, segments.clear[points]]),
        point_widths=both(segments.point_widths, points, measured * share, measured * (1 - share)),
        widths=both(segments.widths, paired, typical * mean_share, typical * (1 - mean_share)),
    )
    return _with_nodes_parted(parted, segments.nodes[paired], segment_kinds(parted, labels).kind)


def _artery_share(pairs: Polylines, steps: AnyArray, labels: Bytes, known: Mask) -> AnyArray:
    """Return the share of the pair's width that is artery at each point."""
    seen = pixel_values(labels, pairs.points + _ACROSS[:, None, None] * steps)
    arteries, veins = ((seen == kind).sum(axis=0) for kind in (ARTERY, VEIN))
    share = np.nan_to_num(ratio(arteries, arteries + veins), nan=0.5).clip(0.2, 0.8)
    usual = np.nan_to_num(pairs.mean(share, known), nan=0.5)
    return np.where(known, share, pairs.per_point(usual))


def _with_nodes_parted(segments: Segments, shared: AnyArray, kinds: AnyArray) -> Segments:
    """Give the veins their own copy of each `shared` node: where two vessels part is no fork."""
    shared = np.unique(shared[shared >= 0])
    nodes, count = segments.nodes.copy(), len(segments.node_points)
    moved = np.isin(nodes, shared) & (kinds == VEIN)[:, None]
    nodes[moved] = count + np.searchsorted(shared, nodes[moved])
    points = np.vstack([segments.node_points, segments.node_points[shared]])
    alone = np.flatnonzero(np.bincount(nodes[nodes >= 0]) == 1)
    return replace(segments, nodes=np.where(np.isin(nodes, alone), FREE, nodes), node_points=points)
