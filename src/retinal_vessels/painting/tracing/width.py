"""The walls of a traced vessel: where its profile has risen by half of its depth."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import AnyArray, Floats
from retinal_vessels.painting.tracing.costs import Evidence, sample
from retinal_vessels.painting.tracing.path import evenly_spaced, normals_of

# Lengths are in pixels of the grid.
_STEP, _SIDESTEP = 1.5, 1 / 3
_WIDEST = 1 / 36  # of the grid's diameter: how far a profile reaches to each side
_BEYOND = 3  # how far past the network's wall, or past the path, the background is looked for
_AVERAGED, _MEDIAN_OF = 7, 15  # profiles. The median outvotes those at a fork or a crossing
_SAMPLING_BLUR = 1.5  # pixels of the photograph: the width that the thinnest line seems to have


class Course(NamedTuple):
    """A vessel's `middle` (n, 2) as y, x, and its `radius` (n,), in the photograph's pixels."""

    middle: AnyArray
    radius: AnyArray

    def walls(self) -> list[AnyArray]:
        outwards = normals_of(self.middle) * self.radius[:, None]
        return [self.middle - outwards, self.middle + outwards]


def measure_course(evidence: Evidence, path: AnyArray) -> Course:
    """Find the walls beside a path on the grid. The path stays between them."""
    line = evenly_spaced(path, _STEP)
    normals = normals_of(ndimage.gaussian_filter1d(line, 1.5, axis=0, mode="nearest"))
    scale = evidence.scale.mean()
    offsets = np.arange(0, _WIDEST * evidence.diameter * scale + _BEYOND, _SIDESTEP)
    outwards = normals[:, None] * offsets[:, None]
    points = np.array([line[:, None] - outwards, line[:, None] + outwards])  # (2, n, offsets, 2)

    profiles = sample(evidence.green, evidence.from_grid(points))
    profiles = ndimage.uniform_filter1d(profiles, _AVERAGED, axis=1)
    known = np.logical_and.accumulate(sample(evidence.log_odds, points) > 0, axis=2).sum(axis=2)
    known = ndimage.median_filter(known, (1, _MEDIAN_OF))
    left, right = _half_depths(profiles, known) * _SIDESTEP / scale

    width = np.sqrt(np.maximum(_steady(left + right) ** 2 - _SAMPLING_BLUR**2, 1))
    slack = np.maximum(width / 2 - 1, 0)
    shift = ndimage.gaussian_filter1d((right - left) / 2, 1.5).clip(-slack, slack)
    return Course(evidence.from_grid(line) + normals * shift[:, None], width / 2)


def _half_depths(profiles: Floats, known: AnyArray) -> AnyArray:
    """Return (2, n): how many samples out each wall lies. `known` samples are surely vessel.

    The wall is sought from the outside, so that a bright reflex in the middle is passed over.
    """
    index, known = np.arange(profiles.shape[2]), known[..., None]
    floor = np.where(index <= known, profiles, np.inf).min(axis=(0, 2))[:, None]
    in_reach = (index >= known // 2) & (index <= 1.3 * known + _BEYOND / _SIDESTEP)
    top = np.where(in_reach, profiles, -np.inf).argmax(axis=2, keepdims=True)
    half = (floor + np.take_along_axis(profiles, top, 2)) / 2
    last = np.where((index < top) & (profiles < half), index, 0).max(axis=2, keepdims=True)
    inside, outside = (np.take_along_axis(profiles, at, 2) for at in (last, last + 1))
    return (last + ((half - inside) / (outside - inside + 1e-6)).clip(0, 1))[..., 0]


def _steady(values: AnyArray) -> AnyArray:
    return ndimage.gaussian_filter1d(ndimage.median_filter(values, _MEDIAN_OF), 2)
