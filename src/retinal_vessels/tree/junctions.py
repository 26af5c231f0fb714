"""How the vessels meet at each node, and at what angle."""

from dataclasses import dataclass

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.tree.geometry import dot
from retinal_vessels.tree.nodes import arms, opposed
from retinal_vessels.tree.segments import Segments

BIFURCATION, CROSSING, COMPLEX = "bifurcation", "crossing", "complex"
_CROSSING_BEND = np.cos(np.radians(45))
_WIDEST_FORK = 160
_SHORTEST_ARM = 3  # steps of the grid


@dataclass(frozen=True, eq=False)
class Junctions:
    """A value for each node. A node with under three arms is no junction, and its type is ''."""

    points: AnyArray
    types: AnyArray
    angles: AnyArray


def find_junctions(segments: Segments) -> Junctions:
    """Class each node by its shape. Only a bifurcation whose arms have a direction has an angle."""
    nodes, points = segments.nodes, segments.node_points
    headings = segments.headings.reshape(-1, 2)
    counts = np.bincount(nodes[nodes >= 0], minlength=len(points))
    types = np.where(counts > 2, COMPLEX, "").astype(object)
    fours, table = arms(nodes, 4)
    types[fours[opposed(headings[table])[1] > _CROSSING_BEND]] = CROSSING
    forks, table = arms(nodes, 3)
    types[forks] = BIFURCATION
    long_enough = segments.clear_lines.lengths >= _SHORTEST_ARM * segments.spacing
    measurable = long_enough[table // 2].all(axis=1)
    angles = np.full(len(points), np.nan)
    widths = segments.widths[table // 2] / segments.spacing
    angles[forks[measurable]] = _fork_angles(headings[table], widths)[measurable]
    return Junctions(points, types, angles)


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
