"""The stretches of vessel between junctions and tips."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.tree.geometry import norm, unit
from retinal_vessels.tree.lines import Polylines
from retinal_vessels.tree.nodes import FREE

_CLICK = 3  # pixels by which a click may miss a vessel, on top of a typical width
_HEADING_REACH = 24  # steps of the grid, on top of two widths, over which a heading is fitted


@dataclass(frozen=True, eq=False)
class Segments:
    """The centrelines of a mask, in its pixels, with points about `spacing` apart.

    Attributes
    ----------
    nodes, node_points
        The node at both ends of each line, or `FREE` or `CLOSED`; and y, x of each node.
    clear
        The points that lie outside junctions and tips.
    point_widths, widths
        The mask's width at each point, or NaN; and each line's typical one, which is never NaN.
    problem
        Why there are no segments, if the mask could not be traced.
    """

    lines: Polylines
    nodes: AnyArray
    node_points: AnyArray
    clear: Mask
    point_widths: AnyArray
    widths: AnyArray
    spacing: float = 1.0
    problem: str = ""

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def end_points(self) -> AnyArray:
        return self.lines.points[self.lines.ends[self.nodes == FREE]]

    @cached_property
    def clear_lines(self) -> Polylines:
        """Each line without its junctions and tips."""
        return self.lines.only_points(self.clear)

    @cached_property
    def headings(self) -> AnyArray:
        """The direction in which each line leaves each of its ends, by least squares."""
        lines = self.clear_lines
        reach = lines.per_point(_HEADING_REACH * self.spacing + 2 * self.widths)
        slopes = np.empty((len(lines), 2, 2))
        for side in (0, 1):
            distance = lines.from_end(side)
            near = distance <= reach
            centred = (distance - lines.per_point(lines.mean(distance, near))) * near
            for axis in (0, 1):
                slopes[:, side, axis] = lines.total(centred * lines.points[:, axis])
        return unit(slopes)

    @cached_property
    def widest(self) -> float:
        """The mask's width that only a tenth of the vessels' length exceeds, or 0 without any."""
        return float(np.quantile(self.lines.per_point(self.widths), 0.9)) if len(self) else 0.0

    def nearest(self, point: tuple[float, float]) -> int | None:
        """Return the segment whose wall is nearest to a y, x point, unless that is far off."""
        if not len(self):
            return None
        beyond = norm(self.lines.points - point) - self.lines.per_point(self.widths) / 2
        reach = _CLICK + np.median(self.widths)
        return int(self.lines.owner[beyond.argmin()]) if beyond.min() <= reach else None


def smoothing_scale(widths: AnyArray) -> AnyArray:
    """Return the scale, in steps of the grid, below which bends are taken for noise."""
    return np.minimum(2 + widths / 4, 20)


def no_segments(problem: str = "") -> Segments:
    values, points = np.empty(0), np.empty((0, 2))
    lines = Polylines(points, values.astype(int))
    return Segments(lines, points.astype(int), points, values > 0, values, values, 1.0, problem)
