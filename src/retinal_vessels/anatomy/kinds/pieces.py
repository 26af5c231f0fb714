"""Cutting the segments into short pieces, each of which gets one kind.

Lengths are in pixels of a grid twice as fine as the artery map, the FOV being 768 to 960 wide.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import AnyArray, Bytes, Floats
from retinal_vessels.tree.lines import Polylines
from retinal_vessels.tree.segments import Segments

FINER = 2
_LENGTH = 30
_ASIDE = 0.3  # in widths from the centreline, where each side is read
_LOGITS = np.log((np.arange(256) + 0.5) / (255.5 - np.arange(256))).astype(np.float32)


class MapReader:
    """An artery map, read at places in a photograph of this `shape`."""

    def __init__(self, values: Bytes, shape: tuple[int, ...]) -> None:
        self._logits, self._cells = _LOGITS[values], np.divide(values.shape, shape)
        self.scale = FINER * float(self._cells.mean())  # from the photograph to the finer grid

    def logits(self, places: AnyArray) -> Floats:
        cells = (places + 0.5) * self._cells - 0.5
        return ndimage.map_coordinates(self._logits, cells.T, order=1, mode="nearest")


@dataclass(frozen=True, eq=False)
class Pieces:
    """The points of `segments`, as the `lines` of their pieces.

    For each point, `across` is a step towards one wall, in the photograph's pixels. `sides` holds
    the logits one such step to either side. `scale` takes the photograph's lengths to the grid's.
    """

    segments: Segments
    lines: Polylines
    scale: float
    across: AnyArray
    radius: AnyArray
    logit: Floats
    sides: Floats

    def mean(self, values: AnyArray) -> AnyArray:
        """Average over each piece. A point in a junction, which others share, counts little."""
        weights = self.segments.clear + 0.1
        return self.lines.total(weights * values) / self.lines.total(weights)


def cut_pieces(segments: Segments, artery_map: MapReader) -> Pieces:
    lines, scale = segments.lines, artery_map.scale
    counts = np.ceil(lines.lengths * scale / _LENGTH).astype(int).clip(1, lines.sizes)
    rank = np.arange(len(lines.owner)) - lines.per_point(lines.ends[:, 0])
    within = rank * lines.per_point(counts) // lines.per_point(lines.sizes)
    piece = lines.per_point(np.cumsum(counts) - counts) + within
    unknown = np.isnan(segments.point_widths)
    widths = np.where(unknown, lines.per_point(segments.widths), segments.point_widths)
    across = lines.normals * (_ASIDE * widths + 0.3 / scale)[:, None]
    middle, *sides = (artery_map.logits(lines.points + sign * across) for sign in (0, 1, -1))
    radius = np.maximum(scale * widths / 2 + 0.3, 1)
    return Pieces(
        segments,
        Polylines(lines.points, piece),
        scale,
        across,
        radius,
        middle,
        np.column_stack(sides),
    )
