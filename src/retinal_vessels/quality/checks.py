"""Checking findings against each other, and against what any eye is like.

The limits are anatomical, and wide enough for diseased eyes. A correction lifts a flaw only by
removing it, but a disc, a fovea or a trunk that a person has placed or chosen is believed.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from retinal_vessels.anatomy.landmarks.api import find_landmarks
from retinal_vessels.arrays import AnyArray, Mask, bounding_box
from retinal_vessels.io.trees import ARTERY, VEIN
from retinal_vessels.measurement.trunks import PUT_IN
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.photograph.resample import nearest
from retinal_vessels.photograph.rim import is_squashed
from retinal_vessels.photograph.scale import DISCS_ACROSS, WIDE
from retinal_vessels.photograph.scene import GRID
from retinal_vessels.quality import flaws
from retinal_vessels.quality.flaws import Flaw
from retinal_vessels.quality.found import Found
from retinal_vessels.tree.disc import Disc
from retinal_vessels.tree.geometry import dot, norm, pixel_values, unit
from retinal_vessels.tree.rooting import NO_PARENT
from retinal_vessels.tree.tree import Tree

_MOST_HIDDEN = 0.06  # of the field
_MOST_SHADOW_AT_POLE = 0.1  # of the posterior pole
_POLE = 2.5  # discs: its radius
_OBLONG = 1.5  # a FOV's length over its breadth, which few cameras reach
_REACH = 0.75  # of a 45° field, from the disc to its far rim
_AT_DISC, _PAST_ZONE = 2, 3  # radii: within which a vessel comes from the disc, and zone B's end
# Shares of the mask. Vessels narrow outwards, so nothing loose is wider than what leaves the disc.
_MOST_BLOTS, _MOST_LOOSE, _MOST_FLIPPED = 0.025, 1 / 3, 0.4
_FAR_WIDER = 1.5  # times the other main vessels, which not even two that have merged often are
_WIDEST_AT_DISC = 0.85  # of the widest vessels anywhere, which all come from there
# Rings in radii. A crescent of atrophy may lie across the first, and arcades turn in the second.
_SPOKES = (1.5, 3), (2, 3.5)
_ASKEW = 0.58  # the mean sine between vessels and the way from the disc; 0.64 by chance
_DARK_DISC, _FILLED_DISC = 0.9, 0.45  # its green against its surround's, and its share of vessel
_SHADOW = 1 / 3  # of the well-lit retina, in the brightest channel, which pigment hardly dims
_BRIGHT_PATCH = 1.1  # times its surround, in a grey picture, where a fovea is known by its darkness
_AVASCULAR, _MAIN_VESSEL = 0.3, 0.6  # discs round the fovea; and a share of the widest vessels
_WIDEST_TRUNK = 1 / 6  # discs, or 300 µm: more than the central vein itself
_SWAPPED = 1.15  # the two widest arteries over the two widest veins, which is usually 0.8
_SAMPLES_ACROSS = 100


def find_flaws(found: Found) -> list[Flaw]:
    """Return what is wrong. An eye that is only segmented has just its field checked."""
    seen = list(_of_field(found))
    if found.measured is None or not len(found.measured.tree.segments):
        return seen
    tree = found.measured.tree
    seen += _of_mask(found, tree)
    if found.disc is None:
        return seen + [flaws.NO_DISC] * ("disc" not in found.corrected)
    seen += _of_disc(found, tree, found.disc)
    if found.fovea and "fovea" not in found.corrected:
        seen += _of_fovea(found, tree, found.fovea)
    return [*seen, *_of_kinds(found, tree, found.disc)]


def _of_field(found: Found) -> Iterator[Flaw]:
    photograph = found.photograph
    discs_across = photograph.fov_width / (found.disc_size or math.inf)
    is_wide = photograph.is_wide_field or (
        "disc" in found.corrected and discs_across > WIDE * DISCS_ACROSS
    )
    if is_wide:
        yield flaws.WIDE_FIELD
    if photograph.remember("two discs", lambda: _has_two_discs(photograph)):
        yield flaws.TWO_EYES
    if is_wide:  # a scanner's mirror gives it an oval rim, and lids are usual
        return
    if is_squashed(photograph.fov if found.rim is None else found.rim):
        yield flaws.SQUASHED
    if _hidden_share(found) > _MOST_HIDDEN:
        yield flaws.SHADOWED_RIM if _is_pole_lit(found) else flaws.SHADOWED


def _is_pole_lit(found: Found) -> bool:
    if not (found.disc and found.disc_size):
        return False
    middle = tuple(np.mean([found.disc[:2], found.fovea or found.disc[:2]], axis=0))
    pole = _ring(found, middle, found.disc_size, 0, _POLE)
    return _shadow_share(found, pole) < _MOST_SHADOW_AT_POLE


def _has_two_discs(photograph: Photograph) -> bool:
    """Look in each half of an oblong FOV. Two frames full of retina show no waist between them."""
    box = bounding_box(photograph.fov)
    pixels, fov = photograph.pixels[box], photograph.fov[box]
    if max(fov.shape) < _OBLONG * min(fov.shape) or min(fov.shape) < GRID:
        return False
    axis = int(np.argmax(fov.shape))
    halves = zip(np.array_split(pixels, 2, axis), np.array_split(fov, 2, axis), strict=True)
    first, second = (find_landmarks(Photograph(half, fov=its)).disc for half, its in halves)
    if first is None or second is None:
        return False
    apart = np.subtract(second[:2], first[:2])
    apart[axis] += fov.shape[axis] / 2
    return math.hypot(*apart) > first[2] + second[2]  # or else the cut went through one disc


def _hidden_share(found: Found) -> float:
    """Return the share of the camera's field that the FOV has lost, or that is dark and blank."""
    scene, kept = found.photograph.scene, nearest(found.photograph.fov, (GRID, GRID))
    shadow = min(found.features.dark_share, found.features.blank_share)
    if not scene.is_retina:
        return shadow
    eye = scene.eye_at(kept)
    return shadow + float(np.mean((scene.hidden[eye] > 0.5) & ~kept[eye]))


def _of_mask(found: Found, tree: Tree) -> Iterator[Flaw]:
    lines, widths = tree.lines, tree.segments.widths
    areas, swollen = lines.lengths * widths, np.zeros(len(widths), bool)
    if found.disc:
        distances = norm(lines.points - found.disc[:2])
        radii = distances / found.disc.radius
        sources, near = radii < _AT_DISC, (radii > 1) & (radii < _PAST_ZONE)
        main_width = np.quantile(widths[lines.owner[near]], 0.9) if near.any() else math.inf
        swollen = (widths > _FAR_WIDER * main_width) & (lines.mean(radii) > _PAST_ZONE)
        if found.photograph.is_wide_field:  # its periphery is not reported
            areas *= lines.mean(distances < _REACH * found.diameter)
    else:  # they come in over the rim
        steps = found.diameter / DISCS_ACROSS / 4 * np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])
        sources = ~np.all([_is_visible(found, lines.points + step) for step in steps], axis=0)
    joined = _joined(tree, lines.owner[sources])
    joined_widths = widths[lines.owner][joined[lines.owner]]
    trunk_width = np.quantile(joined_widths, 0.95) if joined.any() else math.inf
    if areas[swollen | (~joined & (widths > trunk_width))].sum() > _MOST_BLOTS * areas.sum():
        yield flaws.BLOTS
    elif found.disc and areas[~joined].sum() > _MOST_LOOSE * areas.sum():
        yield flaws.SCATTERED


def _joined(tree: Tree, sources: AnyArray) -> Mask:
    """Return the segments that reach one of the `sources`, through junctions and short breaks."""
    count, nodes = len(tree.parent), tree.segments.nodes.ravel()
    ends, children = np.flatnonzero(nodes >= 0), np.flatnonzero(tree.parent != NO_PARENT)
    links = np.hstack([[ends // 2, count + nodes[ends]], [children, tree.parent[children]]])
    size = count + len(tree.segments.node_points)
    graph = coo_array((np.ones(links.shape[1]), tuple(links)), shape=(size, size))
    parts = connected_components(graph, directed=False)[1][:count]
    return np.isin(parts, parts[sources])


def _of_disc(found: Found, tree: Tree, disc: Disc) -> Iterator[Flaw]:
    offsets, widths = tree.lines.points - disc[:2], tree.lines.per_point(tree.segments.widths)
    radii, sines = norm(offsets) / disc.radius, np.abs(dot(unit(offsets), tree.lines.normals))
    widest_at_disc = widths[radii < _AT_DISC].max(initial=0)
    is_bypassed = widest_at_disc < _WIDEST_AT_DISC * np.quantile(widths, 0.97)
    rings = (widths**2 * ((radii > inner) & (radii < outer)) for inner, outer in _SPOKES)
    is_askew = all(sines @ weights > _ASKEW * weights.sum() for weights in rings)
    if (is_bypassed or is_askew) and "disc" not in found.corrected:
        yield flaws.WRONG_DISC
    inside, around = (_ring(found, disc[:2], disc.radius, *at) for at in ((0, 0.9), (1.5, 2.5)))
    is_dark = _green(found, inside) < _DARK_DISC * _green(found, around)
    if is_dark and pixel_values(found.vessels, inside).mean() > _FILLED_DISC:
        yield flaws.FILLED_DISC


def _of_fovea(found: Found, tree: Tree, fovea: tuple[float, float]) -> Iterator[Flaw]:
    photograph, size = found.photograph, found.disc_size or 0
    inside, around = (_ring(found, fovea, size, *at) for at in ((0, 0.45), (1, 1.5)))
    crossing = tree.lines.owner[norm(tree.lines.points - fovea) < _AVASCULAR * size]
    is_bright = _green(found, inside) > _BRIGHT_PATCH * _green(found, around)
    if _shadow_share(found, inside) > 0.5:
        yield flaws.HIDDEN_FOVEA
    elif (is_bright and photograph.is_grey and not photograph.bright_vessels) or (
        tree.segments.widths[crossing].max(initial=0) > _MAIN_VESSEL * tree.segments.widest
    ):
        yield flaws.WRONG_FOVEA


def _of_kinds(found: Found, tree: Tree, disc: Disc) -> Iterator[Flaw]:
    assert found.measured and found.disc_size
    used = [trunk for trunk in found.measured.candidates if trunk.used]
    arteries, veins = (sorted(t.calibre for t in used if t.kind == k) for k in (ARTERY, VEIN))
    *_, second, widest = sorted([0, 0, *arteries, *veins])
    its_equivalent = found.measured.pixel_summary["crae" if widest in arteries else "crve"]
    stands_out = widest > _FAR_WIDER * second and not math.isnan(its_equivalent)
    is_too_wide = stands_out or widest > _WIDEST_TRUNK * found.disc_size
    if is_too_wide and not any(t.calibre == widest and PUT_IN in t.reason for t in used):
        yield flaws.WIDE_TRUNK
    # A tree that begins at a junction away from the disc hangs from one of the other kind.
    lines = tree.lines
    is_far = norm(lines.points[lines.ends[:, 0]] - disc[:2]) > _AT_DISC * disc.radius
    roots = np.flatnonzero((tree.parent == NO_PARENT) & (tree.segments.nodes[:, 0] >= 0) & is_far)
    areas = lines.lengths * tree.segments.widths
    flipped = areas[tree.downstream(*roots.tolist())].sum() > _MOST_FLIPPED * areas.sum()
    # One trunk that has merged with its neighbour is no swap, so the second must be wider too.
    swapped = min(len(arteries), len(veins)) > 1 and arteries[-2] > veins[-2]
    swapped = swapped and sum(arteries[-2:]) > _SWAPPED * sum(veins[-2:])
    if swapped or (flipped and tree.kind.any()):
        yield flaws.FLIPPING_KINDS


def _ring(
    found: Found, centre: tuple[float, ...], size: float, near: float, far: float
) -> AnyArray:
    """Return an even sample of the visible pixels from `near` to `far` times `size` away."""
    grid = np.mgrid[-far:far:24j, -far:far:24j].reshape(2, -1).T
    points = np.rint(grid[(norm(grid) >= near) & (norm(grid) <= far)] * size + centre).astype(int)
    return points[_is_visible(found, points)]


def _is_visible(found: Found, points: AnyArray) -> Mask:
    fov = found.photograph.fov
    return pixel_values(fov, points) & np.all((points >= 0) & (points < fov.shape), axis=1)


def _shadow_share(found: Found, points: AnyArray) -> float:
    """Return the share of the points that are far darker than the well-lit retina."""
    pixels, fov = np.atleast_3d(found.photograph.pixels), found.photograph.fov
    step = len(fov) // _SAMPLES_ACROSS + 1
    lit = np.quantile(pixels[::step, ::step][fov[::step, ::step]].max(axis=1, initial=0), 0.75)
    in_shadow = pixels[tuple(points.T)].max(axis=1) < _SHADOW * lit
    return np.count_nonzero(in_shadow) / max(len(points), 1)


def _green(found: Found, points: AnyArray) -> float:
    values = np.atleast_3d(found.photograph.pixels)[tuple(points.T)]
    return float(values[:, values.shape[1] // 2].mean()) if len(values) else math.nan
