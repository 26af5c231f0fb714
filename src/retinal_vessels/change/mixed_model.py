"""A robust linear mixed model of many short curves.

Each curve is a sum of effects. The size of each effect is a part that curves share, through a
design, plus a departure of the curve's own. The noise and the scatter of the departures are
estimated from the curves.
"""

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.tree.geometry import times

_FIRST_NOISE, _LEAST_NOISE = 1e-5, 1e-7  # variances, of brightness over its background
_LEAST_SD = 0.01
_OUTLIER = 2  # the departure, in standard deviations, that halves a curve's weight


class MixedModel:
    """Call `step` until it settles. The curves and the prior may change between steps.

    Parameters
    ----------
    shapes
        What each effect does to each curve, (curves, effects, samples).
    weights
        Of each sample, from 0 to 1, (curves, samples).
    independent
        The share of each curve's samples that err independently.
    amount
        How much was averaged for each curve, in any unit. Its noise is expected to fall with it.
    design
        How each shared term enters each effect, (curves, effects, terms).
    departure_sd
        A first guess for each effect. It stays, but for the effects that are `learnt`.
    """

    def __init__(
        self,
        shapes: AnyArray,
        weights: AnyArray,
        independent: AnyArray,
        amount: AnyArray,
        design: AnyArray,
        departure_sd: AnyArray,
        learnt: slice,
    ) -> None:
        self._shapes, self._weights, self._design = shapes, weights, design
        self._independent, self._amount, self._learnt = independent, amount, learnt
        self._weighted = shapes * weights[:, None]
        self._products = self._weighted @ shapes.mT
        self._departure_precision = departure_sd**-2
        self._noise, self._trust = np.full(len(shapes), _FIRST_NOISE), np.ones(len(shapes))

    def step(self, curves: AnyArray, term_sd: AnyArray) -> None:
        """Solve for the shared `terms`, and each curve's shared `effects`. Then weigh afresh."""
        precision = self._independent / self._noise
        normals = self._products * precision[:, None, None]
        pulls = times(self._weighted, curves) * precision[:, None]
        spread = np.linalg.inv(normals + np.diag(self._departure_precision))
        # What is left for the shared terms, once a curve's own departures have taken their part.
        left = (self._trust[:, None] * self._departure_precision)[..., None] * spread
        self._information, self._prior = left @ normals, np.diag(term_sd**-2)
        design = self._design.reshape(-1, len(term_sd))
        informed = (self._information @ self._design).reshape(design.shape)
        self._normal = design.T @ informed + self._prior
        self.terms = np.linalg.solve(self._normal, design.T @ times(left, pulls).ravel())
        self.effects = self._design @ self.terms
        unexplained = pulls - times(normals, self.effects)
        self._scores = times(left, unexplained)
        self._reweigh(curves, times(spread, unexplained), spread)

    def covariance(self, groups: AnyArray) -> AnyArray:
        """Return that of the terms, from how far numbered groups of curves disagree."""
        by_group = np.zeros((groups.max() + 1, len(self.terms)))
        np.add.at(by_group, groups, times(self._design.mT, self._scores))
        inverse = np.linalg.inv(self._normal)
        return inverse @ (by_group.T @ by_group + self._prior) @ inverse

    def own(self, effect: int) -> tuple[AnyArray, AnyArray]:
        """Return each curve's own estimate of one effect, and that estimate's precision."""
        precision = self._information[:, effect, effect] + 1e-9
        return self.effects[:, effect] + self._scores[:, effect] / precision, precision

    def _reweigh(self, curves: AnyArray, departures: AnyArray, spread: AnyArray) -> None:
        residuals = curves - times(self._shapes.mT, self.effects + departures)
        freedom = np.maximum(self._weights.sum(axis=1) - 6, 2)
        own = np.sum(self._weights * residuals**2, axis=1) / freedom
        expected = np.median(own * self._amount) / self._amount
        self._noise = (own + expected) / 2 + _LEAST_NOISE
        self._trust = 1 / (1 + departures**2 @ self._departure_precision / _OUTLIER**2)
        shown = 1 - np.diagonal(spread, axis1=1, axis2=2) * self._departure_precision
        scatter = (self._trust @ departures**2) / (self._trust @ shown + 1e-9)
        self._departure_precision[self._learnt] = 1 / scatter[self._learnt].clip(_LEAST_SD**2)
