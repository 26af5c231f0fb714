"""Many polylines in one array, so that no step loops over vessels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solveh_banded

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.tree.geometry import across, norm, ratio, unit

_THIRD_DIFFERENCE = (-1, 3, -3, 1)


@dataclass(frozen=True, eq=False)
class Polylines:
    """`points` is (N, 2) y, x. `owner` numbers each point's line, from 0 upwards with no gaps.

    Arrays about the two ends of every line are (lines, 2, ...), the start first.
    """

    points: AnyArray
    owner: AnyArray

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def sizes(self) -> AnyArray:
        return np.bincount(self.owner)

    @cached_property
    def ends(self) -> AnyArray:
        """The indices of each line's first and last point."""
        stops = np.cumsum(self.sizes)
        return np.column_stack([stops - self.sizes, stops - 1])

    @cached_property
    def middles(self) -> AnyArray:
        """The index of the point halfway along each line."""
        return self.ends[:, 0] + self.sizes // 2

    @cached_property
    def ranks(self) -> AnyArray:
        """Each point's number within its line."""
        return np.arange(len(self.owner)) - self.per_point(self.ends[:, 0])

    @cached_property
    def travelled(self) -> AnyArray:
        """Arc length through all lines in turn, with a step of 1 from each to the next."""
        steps = norm(np.diff(self.points, axis=0, prepend=self.points[:1]))
        steps[self.ends[:, 0]] = 1
        return np.cumsum(steps)

    @cached_property
    def along(self) -> AnyArray:
        """Each point's distance along its line."""
        return self.travelled - self.per_point(self.travelled[self.ends[:, 0]])

    @cached_property
    def lengths(self) -> AnyArray:
        return self.along[self.ends[:, 1]]

    @cached_property
    def normals(self) -> AnyArray:
        """The unit vector across the line at each point."""
        return across(unit(self.derivative(self.points)))

    def per_point(self, values: AnyArray) -> AnyArray:
        """Repeat each line's value for all its points."""
        return np.repeat(values, self.sizes, axis=0)

    def indices(self, lines: AnyArray) -> AnyArray:
        """Return the numbers of the points of these lines, one line after another."""
        return ranges(self.ends[lines, 0], self.sizes[lines])

    def from_end(self, side: int) -> AnyArray:
        """Return each point's distance along its line from the start (0) or the stop (1)."""
        return self.per_point(self.lengths) - self.along if side else self.along

    def at(self, distance: AnyArray, owner: AnyArray) -> AnyArray:
        """Return the points that lie `distance` along the lines `owner`, held to their ends."""
        starts = self.travelled[self.ends[:, 0]]
        place = starts[owner] + np.clip(distance, 0, self.lengths[owner])
        if not place.size:
            return np.empty((*place.shape, 2))
        return np.stack([np.interp(place, self.travelled, axis) for axis in self.points.T], -1)

    def index_at(self, share: AnyArray, owner: AnyArray) -> AnyArray:
        """Return the numbers of the points that lie a `share` of the way along even lines."""
        return self.ends[:, 0][owner] + np.rint(share * (self.sizes[owner] - 1)).astype(int)

    def inset(self, distance: AnyArray) -> AnyArray:
        """Return the points that lie `distance`, (lines, 2), inwards from each end."""
        along = np.column_stack([distance[:, 0], self.lengths - distance[:, 1]])
        return self.at(along, np.arange(len(self))[:, None])

    def resampled(self, trim: AnyArray | None = None, step: float = 1) -> "Polylines":
        """Return four or more even points a line, about `step` apart, less `trim` at each end."""
        trim = np.zeros((len(self), 2)) if trim is None else trim
        spans = self.lengths - trim.sum(axis=1)
        sizes = np.maximum(np.ceil(spans / step).astype(int) + 1, 4)
        owner, rank = np.repeat(np.arange(len(self)), sizes), ranges(np.zeros_like(sizes), sizes)
        along = np.repeat(trim[:, 0], sizes) + rank * np.repeat(spans / (sizes - 1), sizes)
        return Polylines(self.at(along, owner), owner)

    def smoothed(self, scale: AnyArray, weights: AnyArray | None = None) -> "Polylines":
        """Remove waves shorter than about 2π `scale` points, by Whittaker's method.

        The penalty is on third differences, so bends do not shrink and ends are not pulled in.
        """
        count = len(self.owner)
        weights = np.ones(count) if weights is None else weights
        penalty = self.per_point(scale**6)[3:] * (self.owner[3:] == self.owner[:-3])
        bands = np.zeros((4, count))
        bands[0] = weights
        for i, first in enumerate(_THIRD_DIFFERENCE):
            for band, second in enumerate(_THIRD_DIFFERENCE[i:]):
                bands[band, i : i + len(penalty)] += first * second * penalty
        origin = self.per_point(self.points[self.ends[:, 0]])  # small values keep it precise
        weighted = (self.points - origin) * weights[:, None]
        offsets = solveh_banded(bands, weighted, lower=True, check_finite=False)
        return Polylines(origin + offsets, self.owner)

    def derivative(self, values: AnyArray) -> AnyArray:
        """Return the change in `values` from point to point, within each line."""
        index = np.arange(len(self.owner))
        before = np.maximum(index - 1, self.per_point(self.ends[:, 0]))
        after = np.minimum(index + 1, self.per_point(self.ends[:, 1]))
        change = values.take(after, axis=0) - values.take(before, axis=0)
        return change / (after - before)[:, None]

    def extended(self, tips: AnyArray, where: Mask) -> "Polylines":
        """Return the lines with `tips` added at the ends chosen by `where`."""
        places = (self.ends + np.array([0, 1]))[where]
        count = len(self.owner)
        order = np.insert(np.arange(count), places, count + np.arange(len(places)))
        points = np.concatenate([self.points, tips[where]]).take(order, axis=0)
        return Polylines(points, np.concatenate([self.owner, np.nonzero(where)[0]])[order])

    def only(self, keep: Mask) -> "Polylines":
        """Return the chosen lines, numbered afresh."""
        kept = self.only_points(self.per_point(keep))
        return Polylines(kept.points, (np.cumsum(keep) - 1)[kept.owner])

    def only_points(self, keep: Mask) -> "Polylines":
        """Return the lines through the chosen points, of which each must keep some."""
        return Polylines(self.points.compress(keep, axis=0), self.owner[keep])

    def total(self, values: AnyArray) -> AnyArray:
        """Return each line's sum of `values`."""
        return np.add.reduceat(values, self.ends[:, 0], dtype=float)

    def mean(self, values: AnyArray, where: Mask | None = None) -> AnyArray:
        """Return each line's mean of `values` at the points `where`, or NaN if it has none."""
        if where is None:
            return self.total(values) / self.sizes
        return ratio(self.total(np.where(where, values, 0)), self.total(where))

    def median(self, values: AnyArray) -> AnyArray:
        """Return each line's median of `values`, which are finite and not negative."""
        offsets = self.owner * (values.max(initial=0) + 1)
        return (np.sort(values + offsets) - offsets)[self.middles]

    def split(self, values: AnyArray) -> list[AnyArray]:
        """Return per-point `values` as one array for each line."""
        return [values[first : last + 1] for first, last in self.ends.tolist()]


def ranges(starts: AnyArray, counts: AnyArray) -> AnyArray:
    """Join the ranges that begin at `starts` and hold `counts` numbers."""
    before = np.cumsum(counts) - counts
    return np.repeat(starts - before, counts) + np.arange(counts.sum())
