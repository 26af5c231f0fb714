"""The cheapest smooth path between two points of the grid.

A cost for bending needs the heading as a third dimension, which is too slow for a preview over a
whole window. So it is searched only in a band around each of two guides: the straight line, and the
cheapest route on a coarse grid, which finds wide curves.
"""

import math

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import AnyArray, Floats
from retinal_vessels.painting.tracing.costs import Costs, Evidence, Weights, cost_along, sample

_STEP = 2  # grid pixels along a guide
_SIDESTEP = 0.5  # grid pixels across it
_SLOPES = np.arange(-6, 7)  # sidesteps in one step
_BAND = 12  # grid pixels to each side of a guide
_GUIDE_SMOOTHING = 3  # steps
_COARSE_CELLS = 7000
_LONGEST_STRAIGHT = 150  # grid pixels, beyond which no vessel stays in the straight line's band


def find_path(evidence: Evidence, weights: Weights, start: AnyArray, end: AnyArray) -> AnyArray:
    """Return y, x points (n, 2) from `start` to `end`."""
    ends = np.array([start, end], float)
    if math.dist(start, end) < 2 * _STEP:
        return ends
    costs = Costs(evidence, weights, float(sample(evidence.log_odds, ends).max()))
    guides = [_smoothed(_coarse_route(costs, ends))]
    if math.dist(start, end) < _LONGEST_STRAIGHT:
        guides.append(evenly_spaced(ends, _STEP))
    return min((_best_in_band(costs, guide) for guide in guides), key=lambda found: found[0])[1]


def evenly_spaced(line: AnyArray, step: float) -> AnyArray:
    """Return points along a line that are about `step` apart, from its one end to the other."""
    along = np.append(0, np.hypot(*np.diff(line, axis=0).T).cumsum())
    places = np.linspace(0, along[-1], max(2, round(along[-1] / step) + 1))
    return np.column_stack([np.interp(places, along, axis) for axis in line.T])


def normals_of(line: AnyArray) -> AnyArray:
    down, across = np.gradient(line, axis=0).T
    return np.column_stack([-across, down]) / (np.hypot(down, across)[:, None] + 1e-9)


def _coarse_route(costs: Costs, ends: AnyArray) -> AnyArray:
    from skimage.graph import route_through_array

    evidence = costs.evidence
    margin = _BAND + math.dist(*ends) / 2
    low = np.maximum(ends.min(axis=0) - margin, 0).astype(int)
    high = np.minimum(ends.max(axis=0) + margin, evidence.log_odds.shape).astype(int)
    cell = math.ceil(math.sqrt(np.prod(high - low) / _COARSE_CELLS))
    window = np.s_[low[0] : high[0], low[1] : high[1]]
    log_odds = _cell_maxima(evidence.log_odds[window], cell)
    cost = costs.of_places(log_odds, _cell_maxima(evidence.grid.fov[window], cell))
    first, last = ((ends - low) // cell).astype(int).clip(0, np.subtract(cost.shape, 1))
    # Squaring makes up for the ridges, which the coarse grid cannot show.
    route = np.array(route_through_array(np.square(cost), tuple(first), tuple(last))[0])
    return np.vstack([ends[0], route[1:-1] * cell + (cell - 1) / 2 + low, ends[1]])


def _cell_maxima(plane: AnyArray, cell: int) -> AnyArray:
    for axis in (0, 1):
        plane = np.maximum.reduceat(plane, np.arange(0, plane.shape[axis], cell), axis)
    return plane


def _smoothed(route: AnyArray) -> AnyArray:
    """Smooth a route. Continuing it through each end by a half turn keeps the ends in place."""
    line, reach = evenly_spaced(route, _STEP), 4 * _GUIDE_SMOOTHING
    padded = np.pad(line, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
    smooth = ndimage.gaussian_filter1d(padded, _GUIDE_SMOOTHING, axis=0)[reach:-reach]
    return evenly_spaced(smooth, _STEP)


def _best_in_band(costs: Costs, guide: AnyArray) -> tuple[float, AnyArray]:
    """Return the least cost and its path, by Viterbi's algorithm over offset and slope."""
    middle = round(_BAND / _SIDESTEP)
    offsets = np.arange(-middle, middle + 1) * _SIDESTEP
    points = guide[:, None] + normals_of(guide)[:, None] * offsets[:, None]
    came_from = np.arange(len(offsets)) - _SLOPES[:, None]  # (slopes, offsets)
    possible = (came_from >= 0) & (came_from < len(offsets))
    came_from = came_from.clip(0, len(offsets) - 1)
    steps = np.where(possible, _step_costs(costs, points, came_from), np.inf)
    turns = _turn_costs(guide, costs.weights.bend)

    slopes = np.arange(len(_SLOPES))[:, None]
    totals = np.full((len(guide), *came_from.shape), np.inf, np.float32)
    totals[0, :, middle] = 0
    for index, (step, turn) in enumerate(zip(steps, turns, strict=True)):
        turned = (totals[index][:, None] + turn[..., None]).min(axis=0)
        totals[index + 1] = turned[slopes, came_from] + step

    slope, chosen = totals[-1, :, middle].argmin(), [middle]
    for index in reversed(range(len(steps))):
        chosen.append(came_from[slope, chosen[-1]])
        slope = (totals[index, :, chosen[-1]] + turns[index, :, slope]).argmin()
    return float(totals[-1, :, middle].min()), points[np.arange(len(guide)), chosen[::-1]]


def _step_costs(costs: Costs, points: AnyArray, came_from: AnyArray) -> Floats:
    """Return (steps, slopes, offsets): the cost of arriving at each point with each slope."""
    sampled = costs.sample(points)
    places = np.moveaxis(points, 2, 0).astype(np.float32)
    down, across = places[:, 1:, None] - places[:, :-1, came_from]
    length = np.sqrt(down * down + across * across) + 1e-6
    mean = (sampled[:, 1:, None] + sampled[:, :-1, came_from]) / 2
    return length * cost_along(mean, down / length, across / length)


def _turn_costs(guide: AnyArray, bend: float) -> Floats:
    """Return (steps, slopes, slopes): the cost of changing from one slope to another."""
    headings = np.unwrap(np.arctan2(*np.diff(guide, axis=0).T[::-1]))
    own_turns = np.diff(headings, prepend=headings[0])[:, None, None]
    angles = np.arctan(_SLOPES * _SIDESTEP / _STEP)
    return (bend / _STEP * np.square(own_turns + angles - angles[:, None])).astype(np.float32)
