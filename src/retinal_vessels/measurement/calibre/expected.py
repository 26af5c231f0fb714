"""The calibre that a vessel's width in the mask and its absorption suggest.

Both are less noisy than a fit, but how they go with calibre differs between masks and between
photographs. So that is learnt from the fits to each photograph.
"""

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.measurement.calibre.fitting import Fits

_INTERCEPT_SD = 0.3  # in typical widths
_ROUNDS = 3
_PIECE_SCATTER = 0.06  # of a piece's true width about the regression, relative
_OUTLIER = 2  # the miss, in standard errors, that halves a piece's weight
_SUREST = 0.3  # the share of the pieces, those with the least error, that show the scatter
_LEAST_SCATTER = 0.03
_MAD = 1.48  # standard deviations in a median absolute deviation


def suggested_widths(
    fits: Fits, weights: AnyArray, predictors: AnyArray, priors: AnyArray
) -> tuple[AnyArray, float]:
    """Regress the fitted widths on `predictors`, (pieces, k), which are 1 for a typical width.

    `priors` has the slope that is assumed for each, and its standard deviation. Return
    the width that the regression gives each piece, and the relative scatter about it.
    """
    used = weights > 0
    typical = np.median(fits.width[used])
    widths, errors = fits.width / typical, fits.error / typical
    terms = np.column_stack([np.ones(len(widths)), predictors])
    assumed, prior_sd = np.vstack([(0, _INTERCEPT_SD), priors]).T
    firmness = prior_sd**-2
    suggested = terms @ assumed
    for _ in range(_ROUNDS):
        variance = (_PIECE_SCATTER * suggested) ** 2 + errors**2
        weighted = terms.T * weights / (variance + ((widths - suggested) / _OUTLIER) ** 2)
        normal = weighted @ terms + np.diag(firmness)
        slopes = np.linalg.solve(normal, weighted @ widths + firmness * assumed)
        suggested = np.maximum(terms @ slopes, 0.1)
    relative = errors / suggested
    surest = used & (relative <= np.quantile(relative[used], _SUREST))
    scatter = _MAD * np.median(np.abs(widths / suggested - 1)[surest])
    return typical * suggested, max(float(scatter), _LEAST_SCATTER)
