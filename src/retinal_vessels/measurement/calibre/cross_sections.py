"""One vessel's profile in the photograph, for looking at."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from retinal_vessels.arrays import AnyArray
from retinal_vessels.errors import InputError
from retinal_vessels.io.files import Source
from retinal_vessels.measurement.calibre.cylinder import CENTRE, render
from retinal_vessels.measurement.calibre.widths import find_calibres
from retinal_vessels.measurement.regions import FOV, find_regions
from retinal_vessels.measurement.result import Measurements
from retinal_vessels.preprocess.photograph import Photograph, as_photograph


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
    profiles, fits = calibres.profiles, calibres.fits
    pieces = np.flatnonzero(segments.lines.owner[profiles.middle] == segment)
    if not len(pieces):
        return None
    widths = calibres.profile[profiles.middle[pieces]]
    if (known := ~np.isnan(widths)).any():
        piece = pieces[np.nanargmin(np.abs(widths - widths[known].mean()))]
    else:
        piece = pieces[len(pieces) // 2]
    fitted = render(fits.cylinders[[piece]], profiles.step[[piece]])[0][0] * fits.level[piece]
    curves = np.array([profiles.brightness[piece], fitted])[:, profiles.counts[piece] > 0]
    intensities, fitted = 255 - curves if profiles.inverted else curves
    size, middle = measured.scale.size, fits.cylinders[piece, CENTRE]
    half = calibres.profile[profiles.middle[piece]] / 2
    y, x = profiles.centre[piece].tolist()
    offsets = profiles.offsets[piece, profiles.counts[piece] > 0] * size
    edges = float((middle - half) * size), float((middle + half) * size)
    return CrossSection(offsets, intensities, fitted, edges, (y, x))
