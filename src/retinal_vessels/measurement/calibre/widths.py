"""Calibre from the photograph: the width at half depth that a vessel would have without blur."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.io.trees import ARTERY
from retinal_vessels.measurement.calibre.cylinder import DEPTH, REFLEX, absorptions
from retinal_vessels.measurement.calibre.expected import suggested_widths
from retinal_vessels.measurement.calibre.fitting import Fits, fit_cylinders
from retinal_vessels.measurement.calibre.profiles import Profiles, sample_profiles
from retinal_vessels.measurement.regions import Region, in_zone_b
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.threads import map_rows
from retinal_vessels.tree.disc import Disc
from retinal_vessels.tree.lines import Polylines
from retinal_vessels.tree.tree import Tree

_THINNEST = (1.6, 2.0)  # that can be resolved, in sigma of the blur and in pixels
_SHOWS_BLUR = 3.5  # the width, in sigma, from which a piece tells blur from its own width
_LARGEST_ERROR = 0.25  # of a segment's calibre, relative
_FAINTEST = 0.015  # the share of the light that a vessel must absorb
_WIDEST = (1.5, 5)  # times the mask's width, plus pixels; a wider shadow is something else's
# Two vessels that the mask has merged look like one that is too wide for its absorption, by this
# factor, and is bright along its middle.
_MERGED_WIDTH, _MERGED_REFLEX = 2.2, 0.4
# For the root of the absorption, the mask's width, and that once more in an artery: the slope that
# is assumed, and its standard deviation.
_ALL_PREDICTORS = np.array([(0.5, 0.3), (0.5, 0.3), (0, 0.1)])
_ABSORPTION_ALONE = np.array([(1, 0.3), (0.15, 0.2)])
_ERROR_SHARE = 0.6  # of a fit's own error, which takes all of the retina's texture for noise
_LEAST_ERROR = 0.03  # of one piece, relative
_OUTLIER = 3  # the miss, in standard errors, that halves a piece's weight
_MOST_PULL = 2  # standard errors
_STRIP = 64  # rows of the photograph that stay in the processor's cache
_WANDER = 0.05  # of a piece's true width about its segment's, relative
# Relative errors of the blur's variance: at one segment, and in a photograph without wide vessels.
_LOCAL_BLUR, _UNWITNESSED_BLUR = 0.15, 0.25


@dataclass(frozen=True, eq=False)
class Calibres:
    """The `profiles` of a photograph and their `fits`, and the width at each centreline point.

    `profile` is NaN where the photograph gives no calibre. `error` is its standard error,
    relative. `estimate` is never NaN: it covers junctions and vessels that are too thin as well,
    and is 0 where no vessel is seen.
    """

    profiles: Profiles
    fits: Fits
    profile: AnyArray
    error: AnyArray
    estimate: AnyArray

    @property
    def unresolved(self) -> Mask:
        """The points that were looked at, and have no calibre."""
        return (self.profiles.piece >= 0) & np.isnan(self.profile)


def find_calibres(
    tree: Tree, photograph: Photograph, mask: Mask, fov: Region, disc: Disc | None = None
) -> Calibres | None:
    """Measure the vessels in the photograph. None if none has a part that is clear of others.

    With a `disc`, no piece straddles the edge of zone B.
    """
    segments, lines = tree.segments, tree.lines
    in_zone = in_zone_b(disc.radii_to(lines.points)) if disc else np.zeros(len(lines.owner), bool)
    grey = luminance(photograph)
    profiles = sample_profiles(segments, grey, mask, fov.visible, fov.width, in_zone)
    if profiles is None:
        return None
    fits = fit_cylinders(profiles, fov.width)
    seen = fits.cylinders[:, DEPTH] > _FAINTEST
    owner = lines.owner[profiles.middle]
    is_artery = tree.kind[owner] == ARTERY
    # Some people draw an artery by its bright middle alone.
    drawn = profiles.mask_width * np.where(is_artery, _shortfall(profiles, fits, is_artery), 1)
    seen &= fits.width < _WIDEST[0] * drawn + _WIDEST[1]
    if not seen.any():
        unknown = np.full(len(lines.owner), np.nan)
        return Calibres(profiles, fits, unknown, unknown, np.zeros(len(unknown)))
    widths, resolved, errors = _piece_widths(profiles, fits, owner, seen, is_artery)
    estimate = _between_pieces(lines, profiles.middle, widths)
    profile = np.where((profiles.piece >= 0) & resolved[profiles.piece], estimate, np.nan)
    # A segment without a piece takes the mask's width, in the proportion that the others have.
    unsampled = ~np.isin(lines.owner, owner)
    usual = np.median(widths[seen] / profiles.mask_width[seen])
    estimate[unsampled] = usual * segments.widths[lines.owner[unsampled]]
    return Calibres(profiles, fits, profile, errors[profiles.piece], estimate)


def _shortfall(profiles: Profiles, fits: Fits, chosen: Mask) -> float:
    """Return how many times wider than their mask the chosen pieces usually are, and at least 1."""
    return max(np.median((fits.width / profiles.mask_width)[chosen]), 1) if chosen.any() else 1


def _piece_widths(
    profiles: Profiles, fits: Fits, owner: AnyArray, seen: Mask, is_artery: Mask
) -> tuple[AnyArray, Mask, AnyArray]:
    """Return each piece's width, whether that is resolved and sure, and its relative error.

    An uncertain piece is drawn towards its segment, and an uncertain segment towards the width
    that the mask and the absorption suggest.
    """
    sizes = np.bincount(profiles.piece[profiles.piece >= 0])
    weights = seen * sizes / sizes.max()
    absorbed = np.sqrt(absorptions(fits.cylinders))
    absorbed /= np.median(absorbed[seen])
    drawn = profiles.mask_width / np.median(profiles.mask_width[seen])
    predictors = np.column_stack([absorbed, drawn, drawn * is_artery])
    suggested, scatter = suggested_widths(fits, weights, predictors, _ALL_PREDICTORS)
    predictors = np.column_stack([absorbed, absorbed * is_artery])
    by_absorption, _ = suggested_widths(fits, weights, predictors, _ABSORPTION_ALONE)
    merged = fits.width > _MERGED_WIDTH * by_absorption
    merged &= fits.cylinders[:, REFLEX] > _MERGED_REFLEX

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
    wide_pieces = np.sum(seen & (fits.width > _SHOWS_BLUR * fits.blur))
    blur_error = np.hypot(fits.blur_error, _UNWITNESSED_BLUR / (1 + wide_pieces))
    error = np.hypot(total**-0.5, by_blur * blur_error)
    local_error = np.hypot(error, by_blur * _LOCAL_BLUR)

    segment_miss = over_segment(miss)
    pull = segment_miss * local_error**2 / (local_error**2 + scatter**2)
    # A vessel may simply be pale or badly drawn, so the suggestion cannot overrule a good fit.
    pull = pull.clip(-_MOST_PULL * local_error, _MOST_PULL * local_error)
    wander = seen * (miss - segment_miss) / (1 + variance / _WANDER**2)
    widths = suggested * np.maximum(1 + segment_miss - pull + wander, 0.1)
    widths = np.where(merged, by_absorption, widths) * (over_segment(seen) > 0.5)
    wide_enough = over_segment(widths) > np.maximum(_THINNEST[0] * blur, _THINNEST[1])
    resolved = wide_enough & seen & ~merged & (error < _LARGEST_ERROR)
    error_after_pull = local_error * scatter / np.hypot(local_error, scatter)
    return widths, resolved, np.hypot(error_after_pull, _WANDER / 2)


def luminance(photograph: Photograph) -> Bytes:
    """Return what JPEG keeps at full resolution. The green channel is partly chroma, and is not."""
    pixels = photograph.pixels
    if pixels.ndim == 2:
        return pixels

    def convert(rows: Bytes) -> Bytes:
        return np.asarray(Image.fromarray(rows).convert("L"))

    return photograph.remember("luminance", lambda: map_rows(convert, pixels, _STRIP))


def _between_pieces(lines: Polylines, middles: AnyArray, values: AnyArray) -> AnyArray:
    """Interpolate the values at the points `middles` along each line, and hold them at its ends."""
    owner = lines.owner[middles]
    first = np.searchsorted(owner, lines.owner).clip(max=len(owner) - 1)
    last = np.searchsorted(owner, lines.owner, side="right") - 1
    held = np.clip(np.arange(len(lines.owner)), middles[first], middles[last])
    return np.interp(held, middles, values)
