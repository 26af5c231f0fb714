"""The change in calibre, from the difference between two profiles of the same piece of vessel.

A cylinder of blood is fitted to the mean of the two. Their difference is then a sum of its
derivatives: a little wider, deeper, more blurred, with more reflex. One piece cannot tell those
apart, but blur and contrast vary smoothly over a photograph, and calibre does not depend on them.
So all pieces are solved at once, as a linear mixed model: each effect of a piece is a shared part
plus a departure of its own.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from retinal_vessels.arrays import AnyArray
from retinal_vessels.change.mixed_model import MixedModel
from retinal_vessels.change.profiles import PairedProfiles
from retinal_vessels.measurement.calibre import cylinder
from retinal_vessels.measurement.calibre.fitting import (
    Fits,
    blur_terms,
    fit_cylinders,
    independent_share,
    sample_weights,
)
from retinal_vessels.measurement.calibre.profiles import SAMPLES
from retinal_vessels.tree.kinds import KIND_NAMES

# The effects. The first three are relative, and VEIL is the share of light that haze scatters.
WIDTH, DEPTH, BLUR, REFLEX, TILT, VEIL, CENTRE, LEVEL, SLOPE = range(9)
_DEPARTURE_SD = np.array([0.04, 0.08, 0.2, 0.35, 0.2, 0.02, 1, 1, 1])
_LEARNT = slice(WIDTH, REFLEX)  # their scatter is estimated from the pair itself
_VEIL_REACH = 1 / 330  # sigma, as a share of a 45° field's width
_REACH = (1.3, 2.0)  # a piece's weight fades out at this many half widths plus this many sigma
_BLUR_STEPS = 5
REFLEX_SD = 0.08  # of the change in a whole tree's reflex between visits, from recipes/change.py


@dataclass(frozen=True, eq=False)
class CalibreChange:
    """Changes are logarithms of the second calibre over the first.

    `by_kind`, its `covariance`, and the change in `reflex` are in the order of `KIND_NAMES`.
    The rest has a row for each piece: its `calibre` halfway between the two, its own `change` with
    that one's `precision`, and the `pair` of profiles at the same blur.
    """

    by_kind: AnyArray
    covariance: AnyArray
    reflex: AnyArray
    calibre: AnyArray
    change: AnyArray
    precision: AnyArray
    pair: AnyArray


def calibre_change(profiles: PairedProfiles, diameter: float) -> CalibreChange:
    """Blur whichever photograph is sharper at each piece until the two agree, and then compare."""
    mean, pair = profiles.mean, profiles.pair
    fits = fit_cylinders(mean, diameter)
    design, term_sd = _shared_terms(profiles, fits, diameter)
    reach = _REACH[0] * fits.width / 2 + _REACH[1] * fits.blur
    model = MixedModel(
        _derivatives(fits, mean.step, diameter),
        sample_weights(mean, fits.cylinders, reach),
        independent_share(mean, np.median(fits.blur)),
        profiles.length,
        design,
        _DEPARTURE_SD,
        _LEARNT,
    )
    # A veil looks much like blur, so it is allowed only once the blur has taken what it can.
    without_veil = np.where(design[0, VEIL] > 0, 1e-6, term_sd)
    extra_blur = np.zeros(len(design))  # the second's variance less the first's
    for _ in range(_BLUR_STEPS):
        model.step(pair[1] - pair[0], without_veil)
        extra_blur += model.effects[:, BLUR] * np.median(fits.blur) ** 2
        pair = _blurred(profiles.pair, np.maximum([extra_blur, -extra_blur], 0), mean.step)
    model.step(pair[1] - pair[0], term_sd)
    kinds = slice(len(KIND_NAMES))
    # Pieces of one vessel err together, so the errors come from how whole vessels disagree.
    covariance = model.covariance(profiles.vessel)[kinds, kinds]
    reflex = model.terms[design[:, REFLEX].any(axis=0)]
    return CalibreChange(
        model.terms[kinds], covariance, reflex, fits.width, *model.own(WIDTH), pair
    )


def _shared_terms(
    profiles: PairedProfiles, fits: Fits, diameter: float
) -> tuple[AnyArray, AnyArray]:
    """Return how each term enters each effect, (pieces, effects, terms), and the terms' sizes."""
    smooth = list(blur_terms(profiles.mean, diameter).T)
    everywhere, field, astigmatism = smooth[:1], smooth[1:6], smooth[6:]
    kinds = [profiles.kind == kind for kind in range(len(KIND_NAMES))]
    size = [np.log(fits.width / np.median(fits.width))]
    groups = (  # an effect, its terms, and how large they may be
        (WIDTH, kinds, 1),
        (BLUR, everywhere, 10),
        (BLUR, field + astigmatism, 0.3),
        (DEPTH, everywhere, 1),
        (DEPTH, field + kinds + size, 0.1),
        (REFLEX, kinds, REFLEX_SD),
        (VEIL, everywhere, 0.3),
    )
    terms = [(effect, values, sd) for effect, group, sd in groups for values in group]
    design = np.zeros((len(fits.width), len(_DEPARTURE_SD), len(terms)))
    for term, (effect, values, _) in enumerate(terms):
        design[:, effect, term] = values
    return design, np.array([sd for *_, sd in terms], float)


def _derivatives(fits: Fits, step: AnyArray, diameter: float) -> AnyArray:
    """Return what each effect does to each profile, (pieces, effects, samples)."""
    drawn, by = cylinder.render(fits.cylinders, step)
    effects = {
        WIDTH: by[:, cylinder.HALF] * fits.cylinders[:, [cylinder.HALF]],
        DEPTH: by[:, cylinder.DEPTH] * fits.cylinders[:, [cylinder.DEPTH]],
        BLUR: by[:, cylinder.BLUR] * np.median(fits.blur) ** 2,
        REFLEX: by[:, cylinder.REFLEX],
        TILT: by[:, cylinder.TILT],
        VEIL: _blurred(drawn, np.full(len(step), (_VEIL_REACH * diameter) ** 2), step) - drawn,
        CENTRE: by[:, cylinder.CENTRE],
        LEVEL: drawn,
        SLOPE: by[:, cylinder.SLOPE],
    }
    # The profiles are over their own mean, and the cylinder is over its background.
    return np.stack(list(effects.values()), axis=1) / drawn.mean(axis=1)[:, None, None]


def _blurred(profiles: AnyArray, variance: AnyArray, step: AnyArray) -> AnyArray:
    waves = np.pi * np.arange(SAMPLES) / SAMPLES / step[:, None]
    return fft.idct(fft.dct(profiles) * np.exp(-(waves**2) * variance[..., None] / 2))
