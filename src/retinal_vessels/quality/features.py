"""Numbers that tell how clearly a photograph shows its vessels, at the eye's scale."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from retinal_vessels.arrays import AnyArray, Floats, Mask, bounding_box
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.photograph.resample import nearest

_DIAMETER = 512  # of a 45° field in the thumbnail, where main vessels are about 5 pixels wide
_LONGEST_SIDE = 1024
_MOST_READ = 1400  # pixels across; a photograph of twice that is read at every other pixel
_BLOCK = 4  # thumbnail pixels along one cell of the coarse grid
_RIM = 4  # cells that are left out
_SPACINGS = (1, 1, 2, 4)  # of the smoothings, which reach sigmas of 0.7, 1, 1.7 and 3.3 pixels
_VESSEL_SHARE = 0.03  # of the field: its darkest lines are taken for the axes of the main vessels
_NEIGHBOURHOOD = 15  # cells within which a healthy picture always shows some vessel
_SATURATED = 245
_DARK = 0.3  # of the brightness of the well-lit part
_BLANK = 0.1  # of the energy of the lines there
_FAINTEST = 1e-4


class Features(NamedTuple):
    """All are logarithms, but for the shares of the field of view."""

    size: float  # the width in pixels of a 45° field
    finest: float  # the main vessels' contrast with their background, in three bands of detail
    middle: float
    coarse: float
    one_sided: float  # how much lines differ in sharpness by direction, as after a movement
    brightness: float
    saturated_share: float
    dark_share: float  # far darker than the rest
    blank_share: float  # far from any line


def find_features(photograph: Photograph, diameter: float) -> Features:
    """Describe a photograph in which a 45° field would be `diameter` pixels wide."""
    return photograph.remember(("quality", diameter), lambda: _features(photograph, diameter))


def _features(photograph: Photograph, diameter: float) -> Features:
    green, fov = _thumbnail(photograph, diameter)
    cells = _by_cell(green)
    inside = ndimage.minimum_filter(_by_cell(fov) == 1, 2 * _RIM + 1, mode="constant")
    if np.count_nonzero(inside) < _NEIGHBOURHOOD**2:  # a sliver of a field
        inside = np.ones_like(inside)
    levels = cells[inside]
    dark = cells < _DARK * np.quantile(levels, 0.85)
    lit = inside & ~dark

    # Each band is what one more smoothing takes away. It is positive along the vessels.
    smoothed = [-green if photograph.bright_vessels else green]
    for spacing in _SPACINGS:
        smoothed.append(_smoothed(smoothed[-1], spacing))
    bands = [coarser - finer for finer, coarser in pairwise(smoothed)]
    weight = _by_pixel(lit / (ndimage.uniform_filter(cells, 5) + 4))
    lines = (bands[2] + bands[3]) * weight
    cut = np.quantile(lines[::3, ::3], 1 - _VESSEL_SHARE * lit.mean())
    vessels = np.flatnonzero(lines >= cut)
    # Noise is as often bright as dark, so it cancels in a mean along the vessels.
    finest, _, middle, coarse = (
        _log(float(np.mean(band.take(vessels) * weight.take(vessels)))) for band in bands
    )
    nearby = _local_mean(_by_cell(bands[2] ** 2), inside)
    return Features(
        size=float(np.log(diameter)),
        finest=finest,
        middle=middle,
        coarse=coarse,
        one_sided=_one_sidedness(smoothed[2], smoothed[4], weight),
        brightness=float(np.log1p(np.median(levels))),
        saturated_share=float(np.mean(levels > _SATURATED)),
        dark_share=float(dark[inside].mean()),
        blank_share=float(np.mean(nearby < _BLANK * np.quantile(nearby, 0.75))),
    )


def _thumbnail(photograph: Photograph, diameter: float) -> tuple[Floats, Floats]:
    """Return the green channel and the FOV, at a fixed scale and in whole cells."""
    box = bounding_box(photograph.fov)
    pixels, fov = photograph.pixels[box], photograph.fov[box]
    scale = min(_DIAMETER / diameter, _LONGEST_SIDE / max(fov.shape))
    height, width = (_BLOCK * max(round(side * scale / _BLOCK), 4) for side in fov.shape)
    stride = max(1, max(fov.shape) // _MOST_READ)
    green = pixels[::stride, ::stride, 1] if pixels.ndim == 3 else pixels[::stride, ::stride]
    small = Image.fromarray(green).resize((width, height), Image.Resampling.BILINEAR)
    return np.asarray(small, np.float32), nearest(fov, (height, width)).astype(np.float32)


def _one_sidedness(fine: Floats, coarse: Floats, weight: Floats) -> float:
    """Compare sharpness between directions: how strongly fine lines show against coarse ones."""
    sharpness = _curvatures(fine, weight, 2) - _curvatures(coarse, weight, 5)
    return float(np.hypot(sharpness[0] - sharpness[1], sharpness[2] - sharpness[3]))


def _curvatures(image: Floats, weight: Floats, step: int) -> AnyArray:
    """Return the logarithm of the dark lines' strength across each of four directions."""
    padded, weight = np.pad(image[::step, ::step], 1, mode="edge"), weight[::step, ::step]
    height, width = weight.shape

    def shifted(down: int, right: int) -> Floats:
        return padded[1 + down : 1 + down + height, 1 + right : 1 + right + width]

    strengths = []
    for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        curvature = (shifted(down, right) + shifted(-down, -right) - 2 * shifted(0, 0)) * weight
        strengths.append(_log(np.cbrt(np.mean(curvature.clip(0) * curvature**2))))
    return np.array(strengths)


def _by_cell(image: Floats) -> Floats:
    return np.asarray(Image.fromarray(image).reduce(_BLOCK))


def _by_pixel(cells: Floats) -> Floats:
    return cells.repeat(_BLOCK, axis=0).repeat(_BLOCK, axis=1)


def _smoothed(image: Floats, spacing: int) -> Floats:
    """Weigh pixels `spacing` apart as 1, 2, 1. SciPy's filters take four times as long."""
    padded, reach = np.pad(image, spacing, mode="edge"), 2 * spacing
    rows = padded[:-reach] + 2 * padded[spacing:-spacing] + padded[reach:]
    return (rows[:, :-reach] + 2 * rows[:, spacing:-spacing] + rows[:, reach:]) / 16


def _local_mean(values: Floats, inside: Mask) -> Floats:
    """Return, for each cell `inside`, the mean over those of its neighbourhood that are too."""
    total = ndimage.uniform_filter(values * inside, _NEIGHBOURHOOD)
    weight = ndimage.uniform_filter(inside.astype(np.float32), _NEIGHBOURHOOD)
    return total[inside] / weight[inside]


def _log(contrast: float) -> float:
    return float(np.log(max(contrast, _FAINTEST)))
