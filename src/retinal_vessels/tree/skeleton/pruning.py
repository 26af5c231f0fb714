"""The skeleton of a mask, without spurs, in which each crossing is one node."""

import numpy as np

from retinal_vessels.arrays import AnyArray, Floats, Mask
from retinal_vessels.tree.geometry import across, dot, norm, pixel_values, unit
from retinal_vessels.tree.nodes import FREE, arms, group_centres, linked_groups, opposed
from retinal_vessels.tree.skeleton.branches import Skeleton, find_branches
from retinal_vessels.tree.skeleton.gaps import gap_pixels
from retinal_vessels.tree.skeleton.thinning import thin
from retinal_vessels.tree.skeleton.walls import Walls

_PRUNING_ROUNDS = 3
_STRAIGHT = np.cos(np.radians(25))
_LONGEST_OVERLAP = 8  # in widths; two vessels that cross at 15° overlap for about 6


def find_skeleton(walls: Walls, spur_length: float, gap: int) -> Skeleton:
    """Return the skeleton of a mask with an empty border. Its branches reach their nodes."""
    mask, depth, width = walls.mask, walls.depth, walls.mask.shape[1]
    pixels = thin(np.flatnonzero(mask), depth)
    bridges = gap_pixels(mask, pixels, depth, gap)
    pixels = thin(_with_pixels(pixels, bridges), depth)
    for remaining in reversed(range(_PRUNING_ROUNDS + 1)):
        bare = find_branches(pixels, width)
        skeleton = _reaching_nodes(bare)
        spurs = _spurs(skeleton, depth, spur_length)
        if not remaining or not spurs.any():
            break
        cut = (bare.lines.points[spurs[bare.lines.owner]] @ (width, 1)).astype(int)
        pixels = thin(np.delete(pixels, np.searchsorted(pixels, cut)), depth)
    return _merge_nodes(skeleton, depth)


def end_depths(skeleton: Skeleton, depth: Floats) -> AnyArray:
    """Return the distance to the background from both ends of each branch."""
    ends = skeleton.lines.points[skeleton.lines.ends]
    return np.maximum(pixel_values(depth, ends), 1, dtype=float)


def _with_pixels(pixels: AnyArray, more: AnyArray) -> AnyArray:
    """Merge two sorted sets of pixels, of which the second is small."""
    places = np.searchsorted(pixels, more)
    new = pixels.take(places, mode="clip") != more
    return np.insert(pixels, places[new], more[new])


def _reaching_nodes(skeleton: Skeleton) -> Skeleton:
    joined = skeleton.nodes >= 0
    tips = np.zeros((*joined.shape, 2))
    tips[joined] = skeleton.centres[skeleton.nodes[joined]]
    return Skeleton(skeleton.lines.extended(tips, joined), skeleton.nodes, skeleton.centres)


def _spurs(skeleton: Skeleton, depth: Floats, spur_length: float) -> Mask:
    """Find short dead ends, and specks that are hardly longer than they are wide."""
    radii, free = end_depths(skeleton, depth), skeleton.nodes == FREE
    tip, root = (radii * free).sum(axis=1), (radii * ~free).sum(axis=1)
    lengths = skeleton.lines.lengths
    spur = lengths + tip - root < 2 * spur_length * root + 2
    return np.where(free.all(axis=1), lengths < tip, free.any(axis=1) & spur)


def _merge_nodes(skeleton: Skeleton, depth: Floats) -> Skeleton:
    """Make one node of forks that overlap, and of the two that thinning makes of a crossing."""
    radii = end_depths(skeleton, depth)
    inner = (skeleton.nodes >= 0).all(axis=1)
    bridges = inner & (skeleton.lines.lengths <= radii.sum(axis=1) + 1)
    bridges[_shallow_crossings(skeleton, radii, bridges)] = True
    group = linked_groups(len(skeleton.centres), skeleton.nodes[bridges])
    nodes = skeleton.nodes[~bridges]
    nodes[nodes >= 0] = group[nodes[nodes >= 0]]
    nodes[np.isin(nodes, arms(nodes, 1)[0])] = FREE
    return Skeleton(skeleton.lines.only(~bridges), nodes, group_centres(skeleton.centres, group))


def _shallow_crossings(skeleton: Skeleton, radii: AnyArray, bridges: Mask) -> AnyArray:
    """Find branches between two forks whose four other arms line up as two vessels."""
    lines, nodes = skeleton.lines, skeleton.nodes
    forks, table = arms(nodes, 3)
    short = lines.lengths < _LONGEST_OVERLAP * radii.sum(axis=1)
    joins_two_forks = np.isin(nodes, forks).all(axis=1) & (nodes[:, 0] != nodes[:, 1])
    links = np.flatnonzero(joins_two_forks & short)
    arms_of_both = table[np.searchsorted(forks, nodes[links])].reshape(-1, 6)
    is_link_itself = arms_of_both // 2 == links[:, None]
    others = arms_of_both[~is_link_itself].reshape(-1, 4)  # two of one fork, then two of the other

    start = np.minimum(1.5 * radii + 1, lines.lengths[:, None] / 2)
    near = lines.inset(start).reshape(-1, 2)[others]
    far = lines.inset(5 * radii + 16).reshape(-1, 2)[others]
    directions = unit(far - near)
    pairs, straightness = opposed(directions)
    rows = np.arange(len(links))[:, None]
    one, other = pairs[..., 0], pairs[..., 1]
    course = unit(directions[rows, one] - directions[rows, other])
    gap = near[rows, one] - near[rows, other]
    slack = radii[links].mean(axis=1, keepdims=True) / 2 + 1 + 0.03 * norm(gap)
    in_line = (np.abs(dot(gap, across(course))) < slack).all(axis=1)
    passes_link = other[:, 0] > 1  # the first fork's arms pair with the second's
    is_clear = ~bridges[others // 2].any(axis=1)
    return links[(straightness > _STRAIGHT) & in_line & passes_link & is_clear]
