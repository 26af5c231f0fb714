"""Tracing a vessel through points."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.errors import InputError
from retinal_vessels.io.files import Source
from retinal_vessels.painting.brush import Pixels, stroke_pixels
from retinal_vessels.painting.tracing.costs import evidence_of, fitted_weights
from retinal_vessels.painting.tracing.path import find_path
from retinal_vessels.painting.tracing.width import Course, measure_course
from retinal_vessels.photograph.photograph import Photograph, as_photograph


def trace(photograph: Photograph | ArrayLike | Source, points: ArrayLike) -> Mask:
    """Return bool (H, W): the vessel that runs through `points`, at its measured width.

    `points` are two or more (y, x), in their order along the vessel. The first call on a
    `Photograph` runs the built-in network, and later ones take milliseconds.
    """
    photograph = as_photograph(photograph)
    checked, tracer = _checked(points, photograph.fov), Tracer(photograph)
    mask = np.zeros(photograph.fov.shape, bool)
    for start, end in pairwise(checked):
        mask[tracer.pixels(tracer.follow(start, end))] = True
    return mask


class Tracer:
    """Holds all that tracing needs of a photograph, so that each trace takes milliseconds."""

    def __init__(self, photograph: Photograph) -> None:
        self._fov, self._evidence = photograph.fov, evidence_of(photograph)

    def follow(self, start: Sequence[float], end: Sequence[float]) -> Course:
        """Return the vessel between two (y, x) points."""
        evidence = self._evidence
        ends = evidence.to_grid(_checked([start, end], self._fov))
        return measure_course(evidence, find_path(evidence, fitted_weights(), *ends))

    def pixels(self, course: Course) -> Pixels:
        rows, columns = stroke_pixels(course.middle, course.radius, self._fov.shape)
        inside = self._fov[rows, columns]
        return rows[inside], columns[inside]


def _checked(points: ArrayLike, fov: Mask) -> AnyArray:
    try:
        given = np.array(points, float)
    except (TypeError, ValueError):
        given = np.empty(0)
    if given.ndim != 2 or given.shape[1] != 2 or len(given) < 2 or not np.isfinite(given).all():
        raise InputError("A trace needs two or more points, each as (y, x).")
    height, width = fov.shape
    for y, x in given:
        if not (-0.5 < y < height - 0.5 and -0.5 < x < width - 0.5):
            raise InputError(f"The point y={y:.0f}, x={x:.0f} lies outside the photograph.")
        if not fov[round(y), round(x)]:
            raise InputError(f"The point y={y:.0f}, x={x:.0f} lies outside the field of view.")
    return given
