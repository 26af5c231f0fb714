"""Three measures of how much a centreline winds."""

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.measurement.lines import Lines, across, dot, norm, ratio

_LEAST_BEND = 0.002  # radians a pixel; the pixel grid alone bends a straight line by less


def arc_over_chord(lines: Lines) -> AnyArray:
    """Return length over the distance between the ends, or NaN for a line that closes."""
    chords = norm(np.diff(lines.points[lines.ends], axis=1)[:, 0])
    return np.maximum(ratio(lines.lengths, np.where(chords < 1e-6, 0, chords)), 1)


def signed_curvature(lines: Lines, scale: AnyArray) -> AnyArray:
    """Return the curvature at each point of evenly sampled lines, smoothed at `scale`."""
    velocity = lines.derivative(lines.smoothed(scale).points)
    turning = dot(across(velocity), lines.derivative(velocity))
    curvature = turning / np.maximum(norm(velocity), 1e-3) ** 3
    # Differences are one-sided at the ends, which halves the curvature there.
    first, last = lines.ends[lines.owner].T
    return curvature[np.clip(np.arange(len(curvature)), first + 2, last - 2)]


def tortuosity_density(lines: Lines, curvature: AnyArray) -> AnyArray:
    """Return Grisan's (n - 1)/n · 1/L · Σ(arc/chord - 1), over n pieces that each bend one way."""
    bent = np.flatnonzero(np.abs(curvature) > _LEAST_BEND)
    turns = (np.diff(curvature[bent] > 0)) & (np.diff(lines.owner[bent]) == 0)
    inflections = (bent[:-1][turns] + bent[1:][turns]) // 2
    starts, stops = (np.sort(np.concatenate([ends, inflections])) for ends in lines.ends.T)
    arcs = lines.along[stops] - lines.along[starts]
    chords = norm(lines.points[stops] - lines.points[starts])
    excess = np.nan_to_num(np.maximum(ratio(arcs, chords) - 1, 0))
    owner = lines.owner[starts]
    pieces = np.bincount(owner)
    return ratio((pieces - 1) / pieces * np.bincount(owner, excess), lines.lengths)
