"""The map from one photograph to another, fitted by bringing their centrelines together."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.change.matching import matching_places
from retinal_vessels.change.vessels import Vessels
from retinal_vessels.tree.geometry import across, dot, unit

_POWERS = np.array([(y, degree - y) for degree in range(4) for y in range(degree + 1)])
# Lengths are shares of a 45° field's width.
_TERM_SD = np.array([1, 0.05, 0.03, 0.03])[_POWERS.sum(axis=1)]  # by degree, about a plain pose
_TOLERANCES = 1 / np.array([25, 35, 50, 70, 100, 140, 200, 250, 250])
_SETTLED, _BENDING = 1 / 200, _POWERS.sum(axis=1) > 1
_CLOSE = 1 / 400
_LEAST_MATCH, _FREE_MATCHES = 0.4, 2 * len(_POWERS)
_POINT_SPACING = 1 / 100
_MOST_POINTS = 1400
_SHARED_ERRORS = 6  # neighbouring points err together, so this many count as one
_PARALLEL = np.cos(np.radians(25))


@dataclass(frozen=True, eq=False)
class Transform:
    """A cubic polynomial of y and x, which are taken about `centre` and in units of `span`.

    A quadratic follows the curved retina as the gaze moves, and the cubic terms follow the lens.
    """

    coefficients: AnyArray
    centre: AnyArray
    span: float

    def __call__(self, points: ArrayLike) -> AnyArray:
        return self.terms(np.asarray(points, float)) @ self.coefficients

    def terms(self, points: AnyArray) -> AnyArray:
        y, x = np.moveaxis((points - self.centre) / self.span, -1, 0)
        ys, xs = [np.ones_like(y), y, y * y, y * y * y], [np.ones_like(x), x, x * x, x * x * x]
        return np.stack([ys[down] * xs[right] for down, right in _POWERS], axis=-1)

    def vectors(self, points: AnyArray, vectors: AnyArray) -> AnyArray:
        """Return what short `vectors` at `points` become."""
        return self(points + vectors / 2) - self(points - vectors / 2)


class Partners(NamedTuple):
    """For some points of the first photograph: where they land, and the second's nearest point.

    `miss` is the distance from that point's vessel, along its normal.
    """

    landed: AnyArray
    nearest: AnyArray
    miss: AnyArray
    found: Mask


class Registration(NamedTuple):
    """`match` is the share of the wider vessels in the common view that found a partner."""

    transform: Transform
    match: float
    same_eye: bool


def register(first: Vessels, second: Vessels) -> Registration:
    """Fit the map by iterated closest points, from the pose that the matching places give."""
    pose = transform = _pose(*matching_places(first, second), first, second)
    points = first.widest(_POINT_SPACING, _MOST_POINTS)
    terms = pose.terms(first.points[points])
    term_sd = _TERM_SD * second.diameter
    for share in _TOLERANCES:
        if share < _SETTLED:  # a map that hardly bends must not bend to noise at the rim
            term_sd[_BENDING] = np.sqrt(np.mean(transform.coefficients[_BENDING] ** 2)) + 1e-3
        prior = np.diag(np.tile(term_sd, 2) ** -2)
        tolerance = share * second.diameter
        partners = find_partners(first, second, transform, points, tolerance)
        normals = second.lines.normals[partners.nearest]
        design = np.hstack([terms * normals[:, :1], terms * normals[:, 1:]])
        usual_miss = tolerance / 4
        weights = partners.found / (1 + (partners.miss / usual_miss) ** 2) ** 2
        weighted = design.T * weights / (_SHARED_ERRORS * usual_miss**2)
        departure = (transform.coefficients - pose.coefficients).T.ravel()
        pull = weighted @ partners.miss - prior @ departure
        step = np.linalg.solve(weighted @ design + prior, pull)
        transform = replace(pose, coefficients=transform.coefficients + step.reshape(2, -1).T)

    partners = find_partners(first, second, transform, points, _CLOSE * second.diameter)
    in_view = partners.found[within(second.fov, partners.landed)]
    wider = in_view[: len(in_view) // 2]
    match = wider.sum() / max(len(wider), 1)
    # With few points in view, a polynomial can bring any vessels together.
    same_eye = wider.sum() > _FREE_MATCHES + _LEAST_MATCH * len(wider)
    return Registration(transform, float(match), bool(same_eye))


def find_partners(
    first: Vessels, second: Vessels, transform: Transform, points: AnyArray, tolerance: float
) -> Partners:
    """Look for a parallel vessel within `tolerance` pixels of where each numbered point lands."""
    places = first.points[points]
    landed = transform(places)
    along = unit(transform(places + across(first.lines.normals[points])) - landed)
    reach = tolerance + second.spacing / 2
    distance, nearest = second.search_tree.query(landed, distance_upper_bound=reach)
    nearest = nearest.clip(max=len(second.points) - 1)
    normals = second.lines.normals[nearest]
    found = np.isfinite(distance) & (np.abs(dot(along, across(normals))) > _PARALLEL)
    miss = np.where(found, dot(second.points[nearest] - landed, normals), 0)
    return Partners(landed, nearest, miss, found)


def within(mask: Mask, places: AnyArray) -> Mask:
    y, x = np.moveaxis(np.rint(places).astype(np.int32), -1, 0)
    framed = (y >= 0) & (y < mask.shape[0]) & (x >= 0) & (x < mask.shape[1])
    return framed & mask[y * framed, x * framed]


def _pose(sources: AnyArray, targets: AnyArray, first: Vessels, second: Vessels) -> Transform:
    """Fit a shift, a rotation and a scale to the matches, and give little weight to outliers."""
    centre = sources.mean(axis=0)
    before, after = (sources - centre) @ (1, 1j) / first.diameter, targets @ (1, 1j)
    design, weights = np.column_stack([np.ones_like(before), before]), np.ones(len(before))
    for _ in range(4):
        shift, turn = np.linalg.lstsq(design * weights[:, None], after * weights)[0]
        miss = np.abs(after - shift - turn * before)
        weights = 1 / np.hypot(1, miss / (_TOLERANCES[3] * second.diameter))
    coefficients = np.zeros((len(_POWERS), 2))
    coefficients[:3] = [(z.real, z.imag) for z in (shift, 1j * turn, turn)]
    return Transform(coefficients, centre, first.diameter)
