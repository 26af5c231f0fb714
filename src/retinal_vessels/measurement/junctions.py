"""Where vessels meet, how, and at what angle."""

from dataclasses import dataclass

import numpy as np

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.measurement.cores import Cores
from retinal_vessels.measurement.graph import arms, end_depths, opposed
from retinal_vessels.measurement.lines import across, dot, norm, pixel_values, unit
from retinal_vessels.measurement.rays import Walls
from retinal_vessels.measurement.tracing import Graph

BIFURCATION, CROSSING, COMPLEX = "bifurcation", "crossing", "complex"
_ANCHOR = 0.003  # the skeleton node's pull, which decides only where the arms are parallel
_CROSSING_BEND = np.cos(np.radians(45))
_WIDEST_FORK = 160
_SHORTEST_ARM = 3


@dataclass(frozen=True, eq=False)
class Junctions:
    """A value for each node. A node with under three arms is no junction, and its kind is ''."""

    points: AnyArray
    types: AnyArray
    angles: AnyArray
    reasons: AnyArray


def find_junctions(graph: Graph, cores: Cores, walls: Walls) -> tuple[Junctions, Cores]:
    """Return the junctions, and the cores less any part that turns out to lie inside one."""
    directions = _directions(cores)
    points = _meeting_points(graph, cores, directions, walls)
    cores = cores.only_points(_outside(graph, cores, directions, points))
    directions = _directions(cores)
    points = _meeting_points(graph, cores, directions, walls)
    directions = directions.reshape(-1, 2)

    counts = np.bincount(graph.nodes[graph.nodes >= 0], minlength=len(points))
    types = np.where(counts > 2, COMPLEX, "").astype(object)
    reasons = np.full(len(points), "angle: only a bifurcation has one", object)
    angles = np.full(len(points), np.nan)
    fours, table = arms(graph.nodes, 4)
    types[fours[opposed(directions[table])[1] > _CROSSING_BEND]] = CROSSING
    forks, table = arms(graph.nodes, 3)
    types[forks] = BIFURCATION
    clear = (cores.lines.lengths[table // 2] >= _SHORTEST_ARM).all(axis=1)
    angles[forks[clear]] = _fork_angles(directions[table], cores.typical[table // 2])[clear]
    reasons[forks] = np.where(clear, "", "angle: an arm is too short to have a direction")
    return Junctions(points, types, angles, reasons), cores


def _directions(cores: Cores) -> AnyArray:
    """Return the direction in which each line leaves each of its ends, by least squares."""
    lines = cores.lines
    window = (24 + 2 * cores.typical)[lines.owner]
    slopes = np.empty((len(lines), 2, 2))
    for side in (0, 1):
        distance = lines.from_end(side)
        near = distance <= window
        centred = distance - lines.mean(distance, near)[lines.owner]
        for axis in (0, 1):
            slopes[:, side, axis] = lines.mean(centred * lines.points[:, axis], near)
    return unit(slopes)


def _meeting_points(graph: Graph, cores: Cores, directions: AnyArray, walls: Walls) -> AnyArray:
    """Return the point nearest to the axes of each node's arms, if it is close and in a vessel."""
    joined = graph.nodes >= 0
    node, normals = graph.nodes[joined], across(directions[joined])
    offsets = cores.lines.points[cores.lines.ends][joined] - graph.centres[node]
    count = len(graph.centres)
    matrix, pull = np.tile(_ANCHOR * np.eye(2), (count, 1, 1)), np.zeros((count, 2))
    np.add.at(matrix, node, normals[:, :, None] * normals[:, None, :])
    np.add.at(pull, node, normals * dot(normals, offsets)[:, None])
    shift = np.linalg.solve(matrix, pull[..., None])[..., 0]
    limit = np.full(count, np.inf)
    reach = np.minimum(5 * end_depths(graph, walls.depth), graph.lines.lengths[:, None] / 2)
    np.minimum.at(limit, node, reach[joined])
    moved = graph.centres + shift
    plausible = (norm(shift) < limit) & pixel_values(walls.mask, moved)
    return np.where(plausible[:, None], moved, graph.centres)


def _outside(graph: Graph, cores: Cores, directions: AnyArray, points: AnyArray) -> Mask:
    """Find the points beyond their junctions. A narrow fork starts well before its skeleton's."""
    lines = cores.lines
    keep = np.ones(len(lines.owner), bool)
    for side in (0, 1):
        joined = np.flatnonzero(graph.nodes[:, side] >= 0)
        first = lines.points[lines.ends[joined, side]]
        ahead = dot(first - points[graph.nodes[joined, side]], directions[joined, side])
        cut = np.zeros(len(lines))
        cut[joined] = np.minimum(cores.typical[joined] / 2 - ahead, lines.lengths[joined] / 3)
        keep &= lines.from_end(side) >= cut[lines.owner]
    keep[lines.ends[:, 0] + lines.sizes // 2] = keep[lines.ends[:, 0] + lines.sizes // 2 - 1] = True
    return keep


def _fork_angles(directions: AnyArray, widths: AnyArray) -> AnyArray:
    """Return the angle between the daughters, for arms given as (n, 3, 2) and (n, 3).

    The parent is the arm that is clearly widest, or else the one that faces the smallest angle.
    """
    cosines = dot(np.roll(directions, 1, axis=1), np.roll(directions, 2, axis=1))
    facing = np.degrees(np.arccos(np.clip(cosines, -1, 1)))
    by_width = facing[np.arange(len(facing)), widths.argmax(axis=1)]
    _, second, widest = np.sort(widths, axis=1).T
    decided = (widest > 1.1 * second + 0.5) & (by_width < _WIDEST_FORK)
    return np.where(decided, by_width, facing.min(axis=1))
