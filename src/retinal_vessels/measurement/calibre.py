"""Calibre from the photograph: the width at half depth that a vessel would have without blur."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.measurement.clues import suggested_widths
from retinal_vessels.measurement.column import DEPTH, REFLEX, absorptions
from retinal_vessels.measurement.fitting import Fits, fit_columns
from retinal_vessels.measurement.lines import Lines
from retinal_vessels.measurement.sections import Sections, sample_sections
from retinal_vessels.measurement.vessels import Vessels
from retinal_vessels.preprocess.photograph import Photograph

_THINNEST = (1.6, 2.0)  # that can be resolved, in sigma of the blur and in pixels
_SHOWS_BLUR = 3.5  # the width, in sigma, from which a piece tells blur from its own width
_LARGEST_ERROR = 0.25  # of a segment's calibre, relative
_FAINTEST = 0.015  # the share of the light that a vessel must absorb
_WIDEST = (1.5, 5)  # times the mask's width, plus pixels; a wider shadow is something else's
# Two vessels that the mask has merged look like one that is too wide for its absorption, by this
# factor, and is bright along its middle.
_MERGED_WIDTH, _MERGED_REFLEX = 1.8, 0.4
# For the root of the absorption and the mask's width: the slope that is assumed, and its
# standard deviation.
_BOTH_CLUES = np.array([(0.2, 0.15), (0.8, 0.5)])
_ABSORPTION_ALONE = np.array([(1, 0.3)])
_ERROR_SHARE = 0.6  # of a fit's own error, which takes all of the retina's texture for noise
_LEAST_ERROR = 0.03  # of one piece, relative
_OUTLIER = 3  # the miss, in standard errors, that halves a piece's weight
_MOST_PULL = 2  # standard errors
_WANDER = 0.05  # of a piece's true width about its segment's, relative
# Relative errors of the blur's variance: at one segment, and in a photograph without wide vessels.
_LOCAL_BLUR, _UNWITNESSED_BLUR = 0.15, 0.25


@dataclass(frozen=True, eq=False)
class Calibres:
    """The `sections` of a photograph and their `fits`, and the width at each centreline point.

    `profile` is NaN where the photograph gives no calibre. `rough` also has the vessels that are
    wide enough but too faint or crowded to be sure of. `estimate` is never NaN: it covers junctions
    and vessels that are too thin as well, and is 0 where no vessel is seen.
    """

    sections: Sections
    fits: Fits
    profile: AnyArray
    rough: AnyArray
    estimate: AnyArray

    @property
    def unresolved(self) -> Mask:
        """The points that were looked at, and have no calibre."""
        return (self.sections.piece >= 0) & np.isnan(self.profile)


def find_calibres(
    vessels: Vessels, photograph: Photograph, mask: Mask, fov: Mask, fov_width: float
) -> Calibres | None:
    """Measure the vessels in the photograph. None if none has a part that is clear of others."""
    grey = photograph.remember("luminance", lambda: _luminance(photograph.pixels))
    sections = sample_sections(vessels, grey, mask, fov, fov_width)
    if sections is None:
        return None
    fits = fit_columns(sections, fov_width)
    seen = fits.columns[:, DEPTH] > _FAINTEST
    seen &= fits.width < _WIDEST[0] * sections.mask_width + _WIDEST[1]
    lines = vessels.lines
    if not seen.any():
        unknown = np.full(len(lines.owner), np.nan)
        return Calibres(sections, fits, unknown, unknown, np.zeros(len(unknown)))
    owner = lines.owner[sections.middle]
    widths, wide_enough, sure = _piece_widths(sections, fits, owner, seen)
    estimate = _between_pieces(lines, sections.middle, widths)
    rough = np.where((sections.piece >= 0) & wide_enough[sections.piece], estimate, np.nan)
    profile = np.where(sure[sections.piece], rough, np.nan)
    # A segment without a piece takes the mask's width, in the proportion that the others have.
    unsampled = ~np.isin(lines.owner, owner)
    proportion = np.median(widths[seen] / sections.mask_width[seen])
    estimate[unsampled] = proportion * vessels.width[lines.owner[unsampled]]
    return Calibres(sections, fits, profile, rough, estimate)


def _piece_widths(
    sections: Sections, fits: Fits, owner: AnyArray, seen: Mask
) -> tuple[AnyArray, Mask, Mask]:
    """Return each piece's width, whether that is enough to resolve, and whether it is sure.

    An uncertain piece is drawn towards its segment, and an uncertain segment towards the width
    that the mask and the absorption suggest.
    """
    sizes = np.bincount(sections.piece[sections.piece >= 0])
    weights = seen * sizes / sizes.max()
    clues = np.column_stack([np.sqrt(absorptions(fits.columns)), sections.mask_width])
    suggested, scatter = suggested_widths(fits, weights, clues, _BOTH_CLUES)
    by_absorption, _ = suggested_widths(fits, weights, clues[:, :1], _ABSORPTION_ALONE)
    merged = fits.width > _MERGED_WIDTH * by_absorption
    merged &= fits.columns[:, REFLEX] > _MERGED_REFLEX

    # Errors are relative to the suggested width. A piece's own would favour those fitted wide.
    miss = fits.width / suggested - 1
    variance = (_ERROR_SHARE * fits.error / suggested) ** 2
    precision = weights / (variance + _LEAST_ERROR**2 + (miss / _OUTLIER) ** 2) + 1e-12
    total = np.bincount(owner, precision)[owner]

    def over_segment(values: AnyArray) -> AnyArray:
        return np.bincount(owner, precision * values)[owner] / total

    # A wrong blur misleads all pieces of a segment alike. A shadow's variance is the blur's plus
    # width² / 12, which gives the relative error of a width for a relative error of that variance.
    blur = over_segment(fits.blur)
    by_blur = 6 * (blur / over_segment(suggested)) ** 2
    # Without a wide vessel, the blur is only as good as the reflex that was assumed.
    witnesses = np.sum(seen & (fits.width > _SHOWS_BLUR * fits.blur))
    blur_error = np.hypot(fits.blur_error, _UNWITNESSED_BLUR / (1 + witnesses))
    error = np.hypot(total**-0.5, by_blur * blur_error)
    local_error = np.hypot(error, by_blur * _LOCAL_BLUR)

    segment_miss = over_segment(miss)
    pull = segment_miss * local_error**2 / (local_error**2 + scatter**2)
    # A vessel may simply be pale or badly drawn, so the clues cannot overrule a good fit.
    pull = pull.clip(-_MOST_PULL * local_error, _MOST_PULL * local_error)
    wander = seen * (miss - segment_miss) / (1 + variance / _WANDER**2)
    widths = suggested * np.maximum(1 + segment_miss - pull + wander, 0.1)
    widths = np.where(merged, by_absorption, widths) * (over_segment(seen) > 0.5)
    wide_enough = over_segment(widths) > np.maximum(_THINNEST[0] * blur, _THINNEST[1])
    return widths, wide_enough, seen & ~merged & (error < _LARGEST_ERROR)


def _luminance(pixels: Bytes) -> Bytes:
    """Return what JPEG keeps at full resolution. The green channel is partly chroma, and is not."""
    return pixels if pixels.ndim == 2 else np.asarray(Image.fromarray(pixels).convert("L"))


def _between_pieces(lines: Lines, middles: AnyArray, values: AnyArray) -> AnyArray:
    """Interpolate the values at the points `middles` along each line, and hold them at its ends."""
    owner = lines.owner[middles]
    first = np.searchsorted(owner, lines.owner).clip(max=len(owner) - 1)
    last = np.searchsorted(owner, lines.owner, side="right") - 1
    held = np.clip(np.arange(len(lines.owner)), middles[first], middles[last])
    return np.interp(held, middles, values)
