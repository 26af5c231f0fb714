"""One vessel's profile in the photograph, for looking at."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from retinal_vessels.arrays import AnyArray
from retinal_vessels.errors import InputError
from retinal_vessels.io.files import Source
from retinal_vessels.measurement.calibre.cylinder import CENTRE, render
from retinal_vessels.measurement.calibre.widths import Calibres, find_calibres
from retinal_vessels.measurement.regions import FOV, find_regions
from retinal_vessels.measurement.result import Measurements
from retinal_vessels.measurement.trunks import Trunk
from retinal_vessels.photograph.photograph import Photograph, as_photograph


@dataclass(frozen=True, eq=False)
class CrossSection:
    """The `intensities` across a vessel at `offsets` from its centreline, and the `fitted` curve.

    The two `edges` lie one calibre apart, and are NaN if the vessel is too thin to resolve.
    Offsets and edges are in the measurements' unit. `centre` is the place, as y, x in pixels.
    """

    offsets: AnyArray
    intensities: AnyArray
    fitted: AnyArray
    edges: tuple[float, float]
    centre: tuple[float, float]


def cross_section(
    measured: Measurements, photograph: Photograph | ArrayLike | Source, segment: int
) -> CrossSection | None:
    """Return the profile of a segment's most typical piece, or None if none is clear of junctions.

    The photograph is read only if the calibres of `measured` came from the mask.
    """
    segments, calibres = measured.tree.segments, measured.calibres
    if not 0 <= segment < len(segments):
        raise InputError(f"There is no segment {segment}. The table has {len(segments)}.")
    if calibres is None:
        picture = as_photograph(photograph)
        fov = find_regions(picture.fov, None, {})[FOV]
        calibres = find_calibres(measured.tree, picture, np.zeros_like(picture.fov), fov)
    if calibres is None:
        return None
    middles = calibres.profiles.middle
    middles = middles[segments.lines.owner[middles] == segment]
    if not len(middles):
        return None
    widths = calibres.profile[middles]
    typical = len(middles) // 2
    if not np.isnan(widths).all():
        typical = int(np.nanargmin(np.abs(widths - np.nanmean(widths))))
    return _section(calibres, middles[typical], widths[typical], measured.scale.size)


def trunk_section(measured: Measurements, trunk: Trunk) -> CrossSection | None:
    """Return a trunk's most typical profile. Its edges lie the trunk's own calibre apart."""
    if (calibres := measured.calibres) is None:
        return None
    points = trunk.points[calibres.profiles.piece[trunk.points] >= 0]
    if not len(points):
        return None
    typical = points[np.abs(measured.tree.profile[points] - trunk.calibre).argmin()]
    return _section(calibres, typical, trunk.calibre, measured.scale.size)


def _section(calibres: Calibres, point: int, calibre: float, size: float) -> CrossSection:
    profiles, fits = calibres.profiles, calibres.fits
    piece = profiles.piece[point]
    seen = profiles.counts[piece] > 0
    drawn, _ = render(fits.cylinders[[piece]], profiles.step[[piece]])
    intensities, fitted = profiles.brightness[piece, seen], drawn[0, seen] * fits.level[piece]
    if profiles.inverted:
        intensities, fitted = 255 - intensities, 255 - fitted
    middle, half = fits.cylinders[piece, CENTRE], calibre / 2
    y, x = profiles.centre[piece].tolist()
    offsets = profiles.offsets[piece, seen] * size
    edges = float((middle - half) * size), float((middle + half) * size)
    return CrossSection(offsets, intensities, fitted, edges, (y, x))
