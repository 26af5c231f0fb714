"""Fitting a cylinder's profile to every piece, and the photograph's blur to all of them.

One thin vessel cannot tell its width from blur, reflex or flatness. So those three are tied to
values that the whole photograph shares, and which its wide vessels decide. Both levels take
Gauss-Newton steps together.
"""

from dataclasses import dataclass

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.measurement.calibre.background import find_steps
from retinal_vessels.measurement.calibre.cylinder import (
    BLUR,
    CENTRE,
    DEPTH,
    FLATNESS,
    FLATTEST,
    HALF,
    LEVEL,
    PARAMETERS,
    REFLEX,
    ROUNDEST,
    SLOPE,
    STEP_AT,
    STEP_RISE,
    TILT,
    render,
)
from retinal_vessels.measurement.calibre.profiles import GRID, Profiles
from retinal_vessels.tree.geometry import times

_ROUNDS = 8
_ALL = np.arange(PARAMETERS)
_FIRST_BLUR = (1 / 700, 1.5)  # sigma as a share of the FOV's width, and at least in pixels
_LEAST_BLUR = 0.2  # the variance that the pixels and their interpolation bring
_BLUR_SD = 0.15  # of one piece about the shared value, relative
_FIELD_SD = np.array([2, *[0.3] * 7])  # of the terms of the log of the shared blur
# Reflex and flatness: what is assumed, how firmly, how far pieces differ, and the most.
_USUAL_FORM = np.array([0.35, 0])
_USUAL_FORM_SD = np.array([0.15, 1])
_FORM_SD = np.array([0.25, 0.25])
_MOST_FORM = np.array([0.35, 1])
_SHOWS_FORM = 6.5  # in sigma, the width from which a piece shows them
_TILT_SD = 0.2  # of the reflex's lopsidedness
_STRONGEST_REFLEX = 2
_MOST_PIECES = 40  # pieces share their errors, so more than this many prove no more
_INDEPENDENT = 0.25  # samples for each sigma across a vessel
_ROUNDING = 0.15  # grey levels of error that no averaging removes
_REACH = (2.0, 3.0)  # the fit fades out at this many half widths plus this many sigma
_FORM, _TIED = slice(REFLEX, FLATNESS + 1), slice(BLUR, FLATNESS + 1)


@dataclass(frozen=True, eq=False)
class Fits:
    """Each piece's parameters, which describe its brightness over `level`.

    `error` is the standard error of its width if the blur is right. `blur` is the sigma there, and
    `blur_error` the relative error of the variance that all pieces share.
    """

    cylinders: AnyArray
    error: AnyArray
    blur: AnyArray
    blur_error: float
    level: AnyArray

    @property
    def width(self) -> AnyArray:
        return 2 * self.cylinders[:, HALF]


def fit_cylinders(profiles: Profiles, fov_width: float) -> Fits:
    """Fit every piece. Blur varies smoothly over the field, and with the vessel's direction."""
    level, cylinders = _first_guess(profiles, fov_width)
    observed = (profiles.brightness / level[:, None]).astype(np.float32)
    steps = find_steps(profiles, observed, cylinders[:, DEPTH])
    cylinders[:, STEP_AT], cylinders[:, STEP_RISE] = steps
    shared = _Shared(profiles, fov_width, float(cylinders[0, BLUR]))
    expected, prior_sd = cylinders.copy(), _prior_sds(profiles, cylinders)
    for number in range(_ROUNDS):
        prior_sd[:, BLUR] = _BLUR_SD * expected[:, BLUR]
        precision, blur = prior_sd**-2, np.sqrt(expected[:, BLUR])
        drawn, derivatives = render(cylinders, profiles.step)
        residuals = observed - drawn
        weights = _weights(profiles, cylinders, residuals, blur, level)
        weighted = derivatives * weights[:, None]
        normal = (weighted @ derivatives.mT).astype(float)
        normal[:, _ALL, _ALL] += precision
        pull = times(weighted, residuals) + precision * (expected - cylinders)
        change, tied_covariance = _solve(normal, pull)
        if number:  # in the first round, the pieces are still too far off to judge the blur
            deviations = (cylinders + change - expected) / prior_sd
            variances = np.diagonal(tied_covariance[:, _TIED], axis1=1, axis2=2)
            learnt = 1 - variances * precision[:, _TIED]
            tied = shared.update(deviations[:, _TIED], learnt, 2 * cylinders[:, HALF] / blur)
            change += times(tied_covariance, precision[:, _TIED] * (tied - expected[:, _TIED]))
            expected[:, _TIED] = tied
        cylinders = _moved(cylinders, change, blur, profiles)
    half_variance = np.linalg.solve(normal, np.eye(PARAMETERS)[HALF])[:, HALF]
    return Fits(cylinders, 2 * np.sqrt(np.abs(half_variance)), blur, shared.blur_error, level)


def _solve(normal: AnyArray, pull: AnyArray) -> tuple[AnyArray, AnyArray]:
    """Return each piece's step, and those columns of its covariance that are tied to the others."""
    sides = np.zeros((*pull.shape, 4))
    sides[..., 0], sides[:, _TIED, 1:] = pull, np.eye(3)
    solved = np.linalg.solve(normal, sides)
    return solved[..., 0], solved[..., 1:]


class _Shared:
    """The blur at each piece, and the reflex and flatness that all have in common."""

    def __init__(self, profiles: Profiles, fov_width: float, blur: float) -> None:
        self._terms = blur_terms(profiles, fov_width)
        self._first = np.array([np.log(blur), *[0] * 7])
        self._field, self._form = self._first.copy(), _USUAL_FORM
        self.blur_error = float(_FIELD_SD[0])

    def update(self, deviations: AnyArray, learnt: AnyArray, sharpness: AnyArray) -> AnyArray:
        """Take a step, and return the blur, reflex and flatness that it expects of each piece.

        For those three, `deviations` are standardised and `learnt` is the share that a piece's
        own profile decides. `sharpness` is its width over the blur's sigma.
        """
        weights = 1 / (1 + np.sum(deviations**2, axis=1) / 4)  # outliers count little
        terms, firmness = self._terms / _BLUR_SD, _FIELD_SD**-2
        normal = (terms.T * weights * learnt[:, 0]) @ terms + np.diag(firmness)
        pull = terms.T @ (weights * deviations[:, 0]) + firmness * (self._first - self._field)
        change = np.linalg.solve(normal, pull)
        self._field += change / max(1, 1.25 * np.abs(self._terms @ change).max())
        self.blur_error = float(normal[0, 0] ** -0.5)
        blur = np.maximum(np.exp(self._terms @ self._field), _LEAST_BLUR)

        # Blur hides the form of a thin vessel, so only the wide ones decide that.
        is_wide = 1 / (1 + (_SHOWS_FORM / sharpness) ** 8)  # a smooth step from 0 to 1
        weights *= is_wide
        firmness = _USUAL_FORM_SD**-2 * max(1, len(weights) / _MOST_PIECES)
        pull = weights @ deviations[:, 1:] / _FORM_SD + firmness * (_USUAL_FORM - self._form)
        change = pull / (weights @ learnt[:, 1:] / _FORM_SD**2 + firmness)
        self._form = np.clip(self._form + change, 0, _MOST_FORM)
        return np.column_stack([blur, np.tile(self._form, (len(blur), 1))])


def blur_terms(profiles: Profiles, fov_width: float) -> AnyArray:
    """Return the terms by which blur may vary: a constant, five of place and two of direction."""
    y, x = ((profiles.centre - profiles.centre.mean(axis=0)) / (fov_width / 2)).T
    down, right = profiles.normal.T
    astigmatism = (down**2 - right**2) / 2, down * right
    return np.column_stack([np.ones_like(y), y, x, y * y, x * x, y * x, *astigmatism])


def sample_weights(profiles: Profiles, cylinders: AnyArray, reach: AnyArray) -> AnyArray:
    """Weigh the samples by their coverage, fading out at `reach` from the vessel's middle."""
    far = ((profiles.offsets - cylinders[:, [CENTRE]]) / reach[:, None]).astype(np.float32)
    return profiles.coverage / (1 + ((far**2) ** 2) ** 2)  # squaring is far quicker than a power


def independent_share(profiles: Profiles, blur: AnyArray) -> AnyArray:
    """Return the share of each piece's samples that err independently under this blur."""
    return np.minimum(_INDEPENDENT * profiles.step / blur, 1)


def _first_guess(profiles: Profiles, fov_width: float) -> tuple[AnyArray, AnyArray]:
    """Return each piece's background, and parameters that take the mask at its word."""
    within = np.abs(profiles.offsets) < profiles.mask_width[:, None] / 2 + 0.75
    inside, outside = (
        np.average(profiles.brightness, axis=1, weights=profiles.coverage * (side + 1e-4) + 1e-9)
        for side in (within, ~within)
    )
    level = np.maximum(outside, 1)
    cylinders = np.zeros((len(level), PARAMETERS))
    cylinders[:, HALF] = np.maximum(0.45 * profiles.mask_width, 1)
    cylinders[:, DEPTH] = np.clip(1.4 * (1 - inside / level), 0.01, 0.9)
    cylinders[:, BLUR] = max(_FIRST_BLUR[0] * fov_width, _FIRST_BLUR[1]) ** 2
    cylinders[:, LEVEL], cylinders[:, _FORM] = 1, _USUAL_FORM
    return level, cylinders


def _prior_sds(profiles: Profiles, cylinders: AnyArray) -> AnyArray:
    """Return how far each parameter may be from its first guess, as a standard deviation."""
    width, prior_sd = profiles.mask_width, np.ones_like(cylinders)
    # Where a neighbour hides one wall, only the mask shows where the middle is.
    walls = np.abs(profiles.offsets) < width[:, None] / 2 + profiles.step[:, None]
    one_sided = np.any(walls & (profiles.coverage < 0.25), axis=1)
    prior_sd[:, CENTRE] = (0.15 * width + 0.5) * np.where(one_sided, 0.1, 1)
    prior_sd[:, HALF] = width + 2
    prior_sd[:, SLOPE] = 0.05
    prior_sd[:, STEP_AT] = 2 * profiles.step
    prior_sd[:, STEP_RISE] = np.abs(cylinders[:, STEP_RISE]) / 2 + 1e-6
    prior_sd[:, _FORM] = _FORM_SD
    prior_sd[:, TILT] = _TILT_SD
    return prior_sd


def _weights(
    profiles: Profiles, cylinders: AnyArray, residuals: AnyArray, blur: AnyArray, level: AnyArray
) -> AnyArray:
    """Weigh samples near the vessel most, and each piece by how well it fits."""
    reach = _REACH[0] * cylinders[:, HALF] + _REACH[1] * blur
    weights = sample_weights(profiles, cylinders, reach)
    noise = np.sum(weights * residuals**2, axis=1) / np.maximum(weights.sum(axis=1) - 4, 1)
    precision = independent_share(profiles, blur) / (noise + (_ROUNDING / level) ** 2)
    return weights * precision.astype(np.float32)[:, None]


def _moved(cylinders: AnyArray, change: AnyArray, blur: AnyArray, profiles: Profiles) -> AnyArray:
    """Take a limited step. It keeps to the shadow's area, which is better known than its shape."""
    half, depth = cylinders[:, HALF], cylinders[:, DEPTH]
    change = change / np.maximum(2.5 * np.abs(change[:, HALF]) / half, 1)[:, None]
    area = half * depth + change[:, HALF] * depth + change[:, DEPTH] * half
    moved, aside = cylinders + change, profiles.mask_width / 2 + 1
    moved[:, CENTRE] = moved[:, CENTRE].clip(-aside, aside)
    moved[:, HALF] = moved[:, HALF].clip(0.4 * blur, 0.75 * GRID[-1] * profiles.step)
    moved[:, DEPTH] = np.clip(area / moved[:, HALF], 1e-3, 1.5)
    moved[:, BLUR] = moved[:, BLUR].clip(0.1)
    moved[:, REFLEX] = moved[:, REFLEX].clip(-0.3, _STRONGEST_REFLEX)
    moved[:, FLATNESS] = moved[:, FLATNESS].clip(ROUNDEST, FLATTEST)
    return moved
