"""Many polylines in one array, so that no step loops over vessels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solveh_banded
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from retinal_vessels.arrays import AnyArray, Bytes, Floats, Mask

_THIRD_DIFFERENCE = (-1, 3, -3, 1)


@dataclass(frozen=True, eq=False)
class Lines:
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

    def indices(self, lines: Sequence[int]) -> AnyArray:
        """Return the numbers of the points of these lines, one line after another."""
        return np.concatenate(
            [np.arange(first, last + 1) for first, last in self.ends[list(lines)].tolist()]
        )

    def from_end(self, side: int) -> AnyArray:
        """Return each point's distance along its line from the start (0) or the stop (1)."""
        return self.per_point(self.lengths) - self.along if side else self.along

    def at(self, distance: AnyArray, owner: AnyArray) -> AnyArray:
        """Return the points that lie `distance` along the lines `owner`, held to their ends."""
        place = self.travelled[self.ends[owner, 0]] + np.clip(distance, 0, self.lengths[owner])
        if not place.size:
            return np.empty((*place.shape, 2))
        return np.stack([np.interp(place, self.travelled, axis) for axis in self.points.T], -1)

    def inset(self, distance: AnyArray) -> AnyArray:
        """Return the points that lie `distance`, (lines, 2), inwards from each end."""
        along = np.column_stack([distance[:, 0], self.lengths - distance[:, 1]])
        return self.at(along, np.arange(len(self))[:, None])

    def resampled(self, trim: AnyArray | None = None, step: float = 1) -> "Lines":
        """Return four or more even points a line, about `step` apart, less `trim` at each end."""
        trim = np.zeros((len(self), 2)) if trim is None else trim
        spans = self.lengths - trim.sum(axis=1)
        sizes = np.maximum(np.ceil(spans / step).astype(int) + 1, 4)
        owner = np.repeat(np.arange(len(self)), sizes)
        rank = np.arange(len(owner)) - (np.cumsum(sizes) - sizes)[owner]
        return Lines(self.at(trim[owner, 0] + rank * (spans / (sizes - 1))[owner], owner), owner)

    def smoothed(self, scale: AnyArray, weights: AnyArray | None = None) -> "Lines":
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
        return Lines(origin + offsets, self.owner)

    def derivative(self, values: AnyArray) -> AnyArray:
        """Return the change in `values` from point to point, within each line."""
        index = np.arange(len(self.owner))
        before = np.maximum(index - 1, self.per_point(self.ends[:, 0]))
        after = np.minimum(index + 1, self.per_point(self.ends[:, 1]))
        change = values.take(after, axis=0) - values.take(before, axis=0)
        return change / (after - before)[:, None]

    def extended(self, tips: AnyArray, where: Mask) -> "Lines":
        """Return the lines with `tips` added at the ends chosen by `where`."""
        places = (self.ends + np.array([0, 1]))[where]
        points = np.insert(self.points, places, tips[where], axis=0)
        return Lines(points, np.insert(self.owner, places, np.nonzero(where)[0]))

    def only(self, keep: Mask) -> "Lines":
        """Return the chosen lines, numbered afresh."""
        chosen = keep[self.owner]
        return Lines(self.points[chosen], (np.cumsum(keep) - 1)[self.owner[chosen]])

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


def norm(vectors: AnyArray) -> AnyArray:
    return np.sqrt(dot(vectors, vectors))


def dot(a: AnyArray, b: AnyArray) -> AnyArray:
    return a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1]


def across(vectors: AnyArray) -> AnyArray:
    """Return the vectors turned by a right angle."""
    return np.stack([-vectors[..., 1], vectors[..., 0]], axis=-1)


def unit(vectors: AnyArray) -> AnyArray:
    return vectors / np.maximum(norm(vectors), 1e-12)[..., None]


def ratio(part: AnyArray, whole: AnyArray) -> AnyArray:
    """Divide, giving NaN where `whole` is 0."""
    return part / np.where(whole == 0, np.nan, whole)


def pixel_values(image: AnyArray, points: AnyArray) -> AnyArray:
    """Return the pixel nearest to each y, x point."""
    y, x = (np.rint(points[..., i]).clip(0, image.shape[i] - 1).astype(int) for i in (0, 1))
    return image.take(y * image.shape[1] + x)


def interpolated(image: Bytes, y: Floats, x: Floats) -> Floats:
    """Interpolate bilinearly, in a third of the time that SciPy's `map_coordinates` takes."""
    height, width = image.shape
    y, x = y.clip(0, max(height - 1.01, 0)), x.clip(0, max(width - 1.01, 0))
    row, column = np.floor(y), np.floor(x)
    corner, flat = row.astype(np.intp) * width + column.astype(np.intp), image.ravel()
    right_step, down_step = int(width > 1), width * (height > 1)
    top_left, top_right, bottom_left, bottom_right = (
        flat[step:].take(corner).astype(np.float32)
        for step in (0, right_step, down_step, down_step + right_step)
    )
    down, right = y - row, x - column
    top = top_left + right * (top_right - top_left)
    bottom = bottom_left + right * (bottom_right - bottom_left)
    return top + down * (bottom - top)


def linked_groups(count: int, pairs: AnyArray) -> AnyArray:
    """Number `count` items so that those linked through `pairs`, (n, 2), share a number."""
    links = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return connected_components(links, directed=False)[1].astype(int)
