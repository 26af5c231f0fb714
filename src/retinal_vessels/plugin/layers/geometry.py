"""Lines as napari's vectors."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from retinal_vessels.arrays import AnyArray
from retinal_vessels.findings.overlay import COLOURS

_MOST_VECTORS = 12_000
_UNKNOWN = "#bbbbbb"


def as_vectors(lines: Sequence[AnyArray], step: int = 1) -> AnyArray:
    """Return (n, 2, 2): the start and the extent of each piece, of `step` points, of the lines."""
    pieces = [np.zeros((0, 2, 2))]
    for line in lines:
        points = np.concatenate([line[:-1:step], line[-1:]])
        pieces.append(np.stack([points[:-1], np.diff(points, axis=0)], axis=1))
    return np.concatenate(pieces)


def colour_scale(values: Any) -> Callable[[Any], AnyArray]:
    """Return the function from values like these, numbers or kinds of vessel, to RGBA rows."""
    from matplotlib import colormaps, colors

    if values.dtype.kind != "f":
        return lambda kinds: colors.to_rgba_array([COLOURS.get(kind, _UNKNOWN) for kind in kinds])
    scale = colors.Normalize(*values.quantile([0.02, 0.95]).fillna(0))
    colormap = colormaps["viridis"].with_extremes(bad=_UNKNOWN)
    return lambda numbers: colormap(scale(np.ma.masked_invalid(np.asarray(numbers))))


def coloured_vectors(lines: Sequence[AnyArray], colours: Any) -> tuple[AnyArray, AnyArray]:
    """Return the lines as no more vectors than napari draws quickly, and the colour of each."""
    step = 2 + sum(map(len, lines)) // _MOST_VECTORS
    pieces = [as_vectors([line], step) for line in lines]
    return np.concatenate(pieces), np.repeat(colours, list(map(len, pieces)), axis=0)


def circle(centre: ArrayLike, radius: float, sides: int) -> AnyArray:
    angles = np.linspace(0, 2 * np.pi, sides + 1)
    return np.add(centre, radius * np.column_stack([np.sin(angles), np.cos(angles)]))
