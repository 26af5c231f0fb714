"""How much the centrelines wind."""

from dataclasses import dataclass

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.tree.geometry import across, dot, norm, ratio
from retinal_vessels.tree.lines import Polylines
from retinal_vessels.tree.segments import Segments, smoothing_scale
from retinal_vessels.tree.tree import Tree

_LEAST_BEND = 0.002  # radians a step of the grid, which alone bends a straight line by less
_SHORTEST = 4  # in smoothing scales: a shorter segment shows only the kinks of its junctions
_SMOOTHING = 1 / 12  # of a stretch, so that the grid counts alike at any size
_MOST_SMOOTHING = 40  # points; beyond it the smoother loses its precision


@dataclass(frozen=True, eq=False)
class Tortuosities:
    """Each segment's arc over chord, mean absolute and squared curvature, and Grisan's density."""

    arc_over_chord: AnyArray
    curvature: AnyArray
    squared_curvature: AnyArray
    density: AnyArray


def find_tortuosities(segments: Segments) -> Tortuosities:
    lines = segments.lines
    if not len(lines):
        return Tortuosities(*np.empty((4, 0)))
    scale = 2 * smoothing_scale(segments.widths / segments.spacing)
    # A bend tighter than the smoothing is a stub that doubles back, and would swamp the squares.
    tightest = lines.per_point(1 / (scale * segments.spacing))
    curvature = _signed_curvature(lines, scale).clip(-tightest, tightest)
    is_long = lines.lengths > _SHORTEST * scale * segments.spacing
    return Tortuosities(
        arc_over_chord(lines),
        lines.mean(np.abs(curvature)),
        np.where(is_long, lines.mean(curvature**2, segments.clear), np.nan),
        _tortuosity_density(lines, curvature * segments.spacing),
    )


def winding(tree: Tree, stretch: float) -> tuple[AnyArray, AnyArray]:
    """Return arc over chord of the `stretch` of vessel around each point, and how much is there.

    A stretch runs on through junctions, so it does not depend on which twigs were found. Near a
    vessel's end it is cut short, and the second value falls from 1.
    """
    lines, members = tree.lines, np.concatenate(tree.courses)
    begins = np.isin(members, [course[0] for course in tree.courses])
    # The smoother needs evenly spaced points, so a stretch does not run over a break.
    first_node = tree.segments.nodes[members, 0]
    node_before = tree.segments.nodes[tree.parent[members], 1]
    course = np.cumsum(begins | (first_node < 0) | (first_node != node_before)) - 1
    order = lines.indices(members)
    joined = Polylines(lines.points.take(order, axis=0), np.repeat(course, lines.sizes[members]))
    scale = np.clip(_SMOOTHING * stretch / tree.segments.spacing, 1, _MOST_SMOOTHING)
    smooth = joined.smoothed(np.full(len(joined), scale))
    start = np.maximum(smooth.along - stretch / 2, 0)
    stop = np.minimum(smooth.along + stretch / 2, smooth.per_point(smooth.lengths))
    chords = norm(smooth.at(stop, smooth.owner) - smooth.at(start, smooth.owner))
    ratios, shares = np.empty((2, len(order)))
    ratios[order] = np.maximum((stop - start) / np.maximum(chords, 1e-6), 1)
    shares[order] = (stop - start) / stretch
    return ratios, shares


def arc_over_chord(lines: Polylines) -> AnyArray:
    """Return length over the distance between the ends, or NaN for a line that closes."""
    chords = norm(np.diff(lines.points[lines.ends], axis=1)[:, 0])
    return np.maximum(ratio(lines.lengths, np.where(chords < 1e-6, 0, chords)), 1)


def _signed_curvature(lines: Polylines, scale: AnyArray) -> AnyArray:
    """Return the curvature at each point of evenly sampled lines, smoothed at `scale`."""
    velocity = lines.derivative(lines.smoothed(scale).points)
    turning = dot(across(velocity), lines.derivative(velocity))
    curvature = turning / np.maximum(norm(velocity), 1e-3) ** 3
    # Differences are one-sided at the ends, which halves the curvature there.
    first, last = lines.per_point(lines.ends).T
    return curvature[np.clip(np.arange(len(curvature)), first + 2, last - 2)]


def _tortuosity_density(lines: Polylines, bends: AnyArray) -> AnyArray:
    """Return Grisan's (n - 1)/n · 1/L · Σ(arc/chord - 1), over n pieces that each bend one way."""
    bent = np.flatnonzero(np.abs(bends) > _LEAST_BEND)
    turns = (np.diff(bends[bent] > 0)) & (np.diff(lines.owner[bent]) == 0)
    inflections = (bent[:-1][turns] + bent[1:][turns]) // 2
    starts, stops = (np.sort(np.concatenate([ends, inflections])) for ends in lines.ends.T)
    arcs = lines.along[stops] - lines.along[starts]
    chords = norm(lines.points[stops] - lines.points[starts])
    excess = np.nan_to_num(np.maximum(ratio(arcs, chords) - 1, 0))
    owner = lines.owner[starts]
    pieces = np.bincount(owner)
    return ratio((pieces - 1) / pieces * np.bincount(owner, excess), lines.lengths)
