"""The sub-pixel centreline and calibre of the part of each segment that is clear of junctions."""

from dataclasses import dataclass

import numpy as np

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.measurement.graph import end_depths
from retinal_vessels.measurement.lines import Lines, pixel_values
from retinal_vessels.measurement.rays import Walls
from retinal_vessels.measurement.tracing import FREE, Graph

_SHORTEST = 2.0
_NARROWEST = 0.3  # a smaller width means that the line is crossing a gap
_UNSOUND_WEIGHT = 0.02  # the weight of a point whose walls were not found


@dataclass(frozen=True, eq=False)
class Cores:
    """`widths` has a value for each point, to be trusted where `sound`.

    `typical` is each line's median width, which sets its scale even if no point is sound.
    """

    lines: Lines
    widths: AnyArray
    sound: Mask
    typical: AnyArray

    def only_points(self, keep: Mask) -> "Cores":
        lines = Lines(self.lines.points[keep], self.lines.owner[keep])
        return Cores(lines, self.widths[keep], self.sound[keep], self.typical)

    def calibres(self) -> AnyArray:
        means = self.lines.mean(self.widths, self.sound)
        return np.where(means > _NARROWEST, means, np.nan)


def smoothing_scale(widths: AnyArray) -> AnyArray:
    """Return the scale, in pixels, below which a centreline's bends are taken for noise."""
    return np.minimum(2 + widths / 4, 20)


def find_cores(graph: Graph, walls: Walls) -> Cores:
    """Cut the junctions and tips off each branch, and centre the rest between its walls."""
    rough = graph.lines.resampled()
    typical = np.maximum(2.0 * rough.median(pixel_values(walls.depth, rough.points)) - 1, 1)
    rough = rough.smoothed(smoothing_scale(typical))
    cuts = [end_depths(graph, walls.depth) + 1, _tip_lengths(rough, typical, walls)]
    trim = np.select([graph.nodes >= 0, graph.nodes == FREE], cuts)
    room = np.maximum(rough.lengths - _SHORTEST, rough.lengths / 4)
    shrink = np.minimum(room / np.maximum(trim.sum(axis=1), 1e-9), 1)
    clear = rough.lengths > (trim * (graph.nodes >= 0)).sum(axis=1)
    lines = rough.resampled(trim * shrink[:, None])
    for _ in range(2):
        normals = lines.normals
        limit = 2 * pixel_values(walls.depth, lines.points) + 3
        rays = np.tile(lines.points, (2, 1)), np.vstack([normals, -normals]), np.tile(limit, 2)
        left, right = walls.distance(*rays).reshape(2, -1)
        widths = left + right
        typical = lines.median(widths)
        usual = typical[lines.owner]
        found = np.maximum(left, right) < limit - 0.5
        sound = found & (widths < 1.5 * usual + 2) & clear[lines.owner]
        steady = sound & (widths > _NARROWEST) & (np.abs(widths - usual) < 0.15 * usual + 1)
        middle = lines.points + normals * np.where(sound, (left - right) / 2, 0)[:, None]
        weights = np.where(steady, 1, _UNSOUND_WEIGHT)
        lines = Lines(middle, lines.owner).smoothed(smoothing_scale(typical), weights)
    means = lines.mean(widths, steady)
    return Cores(lines, widths, sound, np.where(np.isnan(means), typical, means))


def _tip_lengths(lines: Lines, widths: AnyArray, walls: Walls) -> AnyArray:
    """Return how far from each end the skeleton, which may run into a corner, is on the axis."""
    places = (widths[:, None] + 1) * np.linspace(0, 1.25, 16)
    owner = np.arange(len(lines))[:, None]
    lengths = []
    for along in (places, lines.lengths[:, None] - places):
        depth = pixel_values(walls.depth, lines.at(along, owner))
        deep = depth >= 0.95 * depth.max(axis=1, keepdims=True) - 0.75
        lengths.append(places[owner[:, 0], deep.argmax(axis=1)] + widths / 4 + 1)
    return np.column_stack(lengths)
