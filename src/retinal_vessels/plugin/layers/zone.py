"""Zone B close up, with the edges of its trunks and nothing that hides their walls."""

from itertools import product

import numpy as np
from napari.layers import Layer
from vispy.color import Color

from retinal_vessels.arrays import AnyArray
from retinal_vessels.findings.overlay import COLOURS
from retinal_vessels.measurement.regions import ZONES
from retinal_vessels.plugin.layers.group import Group
from retinal_vessels.plugin.layers.roles import ZONE_ROLES
from retinal_vessels.plugin.session.trunks import ShownTrunk, ShownTrunks
from retinal_vessels.tree.disc import Disc

_INNER, _OUTER = ZONES["zone_b"]
_IN_VIEW = _OUTER + 0.6  # disc radii from the centre to the canvas's edge
_LINES_A_RADIUS = 65  # so that an edge is about one and a half pixels of the screen
_LETTER = np.array([18, 10])  # pixels of the screen: the height and width of one in a label
_GAPS = (0.1, 0.3, 0.55, 0.8)  # disc radii between a label and the ring
_TURNS = (0, 0.12, -0.12, 0.25, -0.25)  # radians that a label may move round the ring
_TRUNK_ROOM = np.array([0.2, 0.2])  # disc radii, which the widest trunk fits in
_LABEL_WEIGHT = 100  # how much worse it is to cover a label than a trunk
_KEPT = (*ZONE_ROLES, "zones B and C", "optic disc")
_COLOURS = {"artery": COLOURS["artery"], "vein": "#00c8ff", "unknown": "#ffffff"}
_LEFT_OUT, _CHOSEN = "#202020", "#ffffff"
_UNUSED_OPACITY = 0.35
Box = tuple[AnyArray, AnyArray]  # its middle and its extent


def zoom_to_zone(group: Group, disc: Disc) -> None:
    camera, image = group.viewer.scene.camera, group.image
    before = (0,) * (image.ndim - 2)
    centre = np.array(image.data_to_world((*before, disc.y, disc.x))[-2:])
    rim = np.array(image.data_to_world((*before, disc.y + disc.radius, disc.x))[-2:])
    camera.center = (0, *centre)
    camera.zoom = min(group.viewer.canvas.size) / (2 * _IN_VIEW * np.hypot(*(rim - centre)))


def uncover(group: Group) -> list[Layer]:
    """Hide the layers that would cover a vessel's walls, and return them."""
    return group.hide(*(role for role in group.layers if role not in _KEPT))


def draw_edges(group: Group, shown: ShownTrunks, chosen: ShownTrunk | None) -> None:
    """Draw each trunk's walls in its kind's colour, and bars across the ends of the chosen one."""
    disc = shown.measured.disc
    assert disc
    lines, colours = [], []
    for one in shown.trunks:
        walls = shown.edges(one.trunk)
        colour = _LEFT_OUT if "left_out" in one.marks else _COLOURS[one.kind]
        opacity = 1 if one.stands_out else _UNUSED_OPACITY
        bars = _end_bars(walls, disc) if one is chosen else []
        lines += walls + bars
        colours += [Color(colour, opacity).rgba] * len(walls) + [Color(_CHOSEN).rgba] * len(bars)
    group.show_lines("trunk edges", lines, colours, edge_width=disc.radius / _LINES_A_RADIUS)


def draw_labels(group: Group, shown: ShownTrunks, *, with_widths: bool) -> None:
    """Label the trunks that stand out, each at an end where there is room."""
    disc, size = shown.measured.disc, shown.measured.scale.size
    assert disc
    labelled = [one for one in shown.trunks if one.stands_out]
    # From here on, places and extents are in disc radii from the disc's centre.
    points = (shown.measured.tree.lines.points - disc[:2]) / disc.radius
    frame = (np.array([(1, 1), group.shape]) - 1 - disc[:2]) / disc.radius
    letter = _LETTER * 2 * _IN_VIEW / min(group.viewer.canvas.size)
    trunks = [(point, _TRUNK_ROOM) for one in labelled for point in points[one.trunk.stretch]]
    texts, labels = [], list[Box]()
    for one in labelled:
        width = f": {one.trunk.calibre * size:.3g}" if with_widths and one.trunk.used else ""
        lines = [f"#{one.trunk.vessel}{width}", *one.remarks]
        extent = letter * (len(lines), max(map(len, lines)))
        places = _places_beside(points[one.trunk.stretch[[0, -1]]], extent).clip(*frame)
        covered = _LABEL_WEIGHT * _covered(places, extent, labels)
        covered += _covered(places, extent, trunks)
        labels.append((places[covered.argmin()], extent))
        texts.append("\n".join(lines))
    middles = np.reshape([middle for middle, _ in labels], (-1, 2))
    features = {"label": np.array(texts, str)}
    group.show("trunk labels", disc[:2] + middles * disc.radius, features=features)


def _places_beside(ends: AnyArray, extent: AnyArray) -> AnyArray:
    """Return where in the view a trunk's label might be, with the places nearest its ends first."""
    places = []
    for turn, gap in product(_TURNS, _GAPS):
        angles = np.arctan2(*ends.T) + turn
        inner, outer = np.column_stack([np.sin(angles), np.cos(angles)])
        places.append(outer * (_OUTER + gap + np.abs(outer) @ extent / 2))
        places.append(inner * (_INNER - gap - np.abs(inner) @ extent / 2))
    return np.clip(places, extent / 2 - _IN_VIEW, _IN_VIEW - extent / 2)


def _covered(places: AnyArray, extent: AnyArray, boxes: list[Box]) -> AnyArray:
    """Return the area of the boxes that a label would cover, in each of the places."""
    stacked: AnyArray = np.array(boxes).reshape(-1, 2, 2)
    middles, extents = stacked[:, 0], stacked[:, 1]
    overlaps = (extent + extents) / 2 - np.abs(places[:, None] - middles)
    return overlaps.clip(0).prod(axis=2).sum(axis=1)


def _end_bars(walls: list[AnyArray], disc: Disc) -> list[AnyArray]:
    bars = []
    for left, right in ((walls[0][0], walls[1][0]), (walls[-2][-1], walls[-1][-1])):
        beyond = (right - left) * disc.radius / 10 / (np.hypot(*(right - left)) + 1e-9)
        bars += [np.array([left - beyond, left]), np.array([right, right + beyond])]
    return bars
