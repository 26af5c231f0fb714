"""Zone B close up, with the edges of its trunks and nothing that hides their walls."""

from typing import Any

import numpy as np
from napari.utils.colormaps.standardize_color import transform_color

from retinal_vessels.arrays import AnyArray
from retinal_vessels.findings.overlay import COLOURS
from retinal_vessels.measurement.regions import ZONES
from retinal_vessels.plugin.layers import private
from retinal_vessels.plugin.layers.geometry import as_vectors
from retinal_vessels.plugin.layers.group import Group
from retinal_vessels.plugin.layers.roles import ZONE_ROLES
from retinal_vessels.plugin.session.trunks import ShownTrunk, ShownTrunks
from retinal_vessels.tree.disc import Disc

_INNER, _OUTER = ZONES["zone_b"]
_IN_VIEW = _OUTER + 0.6  # disc radii from the centre to the canvas's edge
_LINES_A_RADIUS = 65  # so that an edge is about one and a half pixels of the screen
_LETTER = np.array([0.2, 0.1])  # a label's height and width for each, in disc radii
_GAPS = (0.1, 0.3, 0.55)  # disc radii between a label and the ring
_TRUNK_ROOM = np.array([0.2, 0.2])  # disc radii, which the widest trunk fits in
_KEPT = (*ZONE_ROLES, "zones B and C", "optic disc")
_COLOURS = {"artery": COLOURS["artery"], "vein": "#00c8ff", "unknown": "#ffffff"}
_LEFT_OUT, _CHOSEN = "#202020", "#ffffff"
_UNUSED_OPACITY = 0.35


def zoom_to_zone(group: Group, disc: Disc) -> None:
    camera, image = group.viewer.scene.camera, group.image
    before = (0,) * (image.ndim - 2)
    centre = np.array(image.data_to_world((*before, disc.y, disc.x))[-2:])
    rim = np.array(image.data_to_world((*before, disc.y + disc.radius, disc.x))[-2:])
    camera.center = (0, *centre)
    camera.zoom = min(group.viewer.canvas.size) / (2 * _IN_VIEW * np.hypot(*(rim - centre)))


def covering_roles(group: Group) -> list[str]:
    """Return the visible layers that would hide a vessel's walls."""
    return [role for role, layer in group.layers.items() if layer.visible and role not in _KEPT]


def draw_edges(group: Group, shown: ShownTrunks, chosen: ShownTrunk | None) -> None:
    """Draw each trunk's walls in its kind's colour, and bars across the ends of the chosen one."""
    assert shown.measured.disc
    pieces, colours = [as_vectors([])], [np.zeros((0, 4))]
    for one in shown.trunks:
        walls = shown.edges(one.trunk)
        colour = transform_color(_LEFT_OUT if "left_out" in one.marks else _COLOURS[one.kind])
        colour[:, 3] = 1 if one.trunk.used or one.marks else _UNUSED_OPACITY
        drawn = [(as_vectors(walls, 3), colour)]
        if one is chosen:
            drawn.append((_end_bars(walls, shown.measured.disc), transform_color(_CHOSEN)))
        pieces += [vectors for vectors, _ in drawn]
        colours += [np.repeat(rgba, len(vectors), axis=0) for vectors, rgba in drawn]
    options: dict[str, Any] = {"edge_width": shown.measured.disc.radius / _LINES_A_RADIUS}
    if shown.trunks:
        options["edge_color"] = np.concatenate(colours)
    private.skip_thumbnails(group.show("trunk edges", np.concatenate(pieces), **options))


def draw_labels(group: Group, shown: ShownTrunks, *, with_widths: bool) -> None:
    """Label the trunks that count or have a mark, each at an end where there is room."""
    disc, size = shown.measured.disc, shown.measured.scale.size
    assert disc
    labelled = [one for one in shown.trunks if one.trunk.used or one.marks]
    # A box is a middle and an extent. Each point of a trunk has one, so that no label covers it.
    boxes = [
        [(point - disc[:2]) / disc.radius, _TRUNK_ROOM]
        for one in labelled
        for point in shown.measured.tree.lines.points[one.trunk.stretch]
    ]
    texts, middles = [], []
    for one in labelled:
        width = f": {one.trunk.calibre * size:.3g}" if with_widths and one.trunk.used else ""
        lines = [f"#{one.trunk.vessel}{width}", *one.remarks]
        ends = shown.measured.tree.lines.points[one.trunk.stretch[[0, -1]]] - disc[:2]
        extent = _LETTER * (len(lines), max(map(len, lines)))
        middles.append(_free_place(ends, extent, np.array(boxes)))
        boxes.append([middles[-1], extent])
        texts.append("\n".join(lines))
    places = disc[:2] + np.reshape(middles, (-1, 2)) * disc.radius
    places = places.clip(0, np.subtract(group.shape, 1))
    group.show("trunk labels", places, features={"label": np.array(texts, str)})


def _free_place(ends: AnyArray, extent: AnyArray, taken: AnyArray) -> AnyArray:
    """Return where a label covers the least of the boxes that are `taken`.

    All is in disc radii from the centre. A label moves out from either end of its trunk.
    """
    inwards, outwards = ends / np.hypot(*ends.T)[:, None]
    candidates = []
    for gap in _GAPS:
        candidates.append(outwards * (_OUTER + gap + np.abs(outwards) @ extent / 2))
        candidates.append(inwards * (_INNER - gap - np.abs(inwards) @ extent / 2))
    places = np.clip(candidates, extent / 2 - _IN_VIEW, _IN_VIEW - extent / 2)
    overlaps = (extent + taken[:, 1]) / 2 - np.abs(places[:, None] - taken[:, 0])
    return places[overlaps.clip(0).prod(axis=2).sum(axis=1).argmin()]


def _end_bars(walls: list[AnyArray], disc: Disc) -> AnyArray:
    bars = []
    for left, right in ((walls[0][0], walls[1][0]), (walls[-2][-1], walls[-1][-1])):
        beyond = (right - left) * disc.radius / 10 / (np.hypot(*(right - left)) + 1e-9)
        bars += [np.array([left - beyond, left]), np.array([right, right + beyond])]
    return as_vectors(bars)
