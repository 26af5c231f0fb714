"""The kinds of layer that the plugin makes, how each looks, and how it is recognised.

A layer's metadata holds its role, and a token that it shares with its photograph. Users may rename
it freely.
"""

import uuid
from functools import cache
from typing import Any

import numpy as np
from imagecodecs import deflate_crc32
from napari.layers import Layer
from vispy.visuals import LineVisual

from retinal_vessels.arrays import AnyArray
from retinal_vessels.evaluation.scores import FALSE_ALARM, HIT, MISS
from retinal_vessels.io.labels import BACKGROUND, VESSEL
from retinal_vessels.io.results import VESSEL_COLOUR

KEY = "retinal_vessels"
PHOTOGRAPH = "photograph"
SET_ASIDE = "set aside"  # given to the user, and no longer any photograph's
SPARE = "spare"  # empty, and waiting to be used again
MASKS = ("final mask", "vessels", "expert", "second observer", "FOV", "found FOV")
LayerData = tuple[Any, dict[str, Any], str]

# Okabe and Ito's palette, which colour-blind users can tell apart.
_SKY, _ORANGE, _YELLOW, _BLUE, _RED = "#56b4e9", "#e69f00", "#f0e442", "#0072b2", "#d55e00"
_WHITE, _GREEN, _STRAY = "#ffffff", "#00ff00", "#ff00ff"


def _labels(colours: dict[int, Any], **options: Any) -> tuple[str, dict[str, Any]]:
    # A list, because a dictionary of colours makes napari compile code for a second.
    listed = [colours.get(label, _STRAY) for label in range(1, 256)]
    return "labels", {"colormap": ["#00000000", *listed], **options}


def _map(colormap: str, **options: Any) -> tuple[str, dict[str, Any]]:
    return "image", {"colormap": colormap, "contrast_limits": (0, 1), "rgb": False, **options}


_STYLES = {
    "FOV": _labels({1: _WHITE}, opacity=0.2, visible=False),
    "found FOV": _labels({1: _WHITE}, opacity=0.2),
    "expert": _labels({1: _GREEN}, opacity=0.6, visible=False),
    "second observer": _labels({1: _YELLOW}, opacity=0.6, visible=False),
    "vessels": _labels({1: f"#{bytes(VESSEL_COLOUR).hex()}"}, opacity=0.55),
    "final mask": _labels({1: _WHITE}, opacity=0.7),
    "withdrawn mask": _labels({1: _WHITE}, visible=False),
    "strokes": _labels({VESSEL: _YELLOW, BACKGROUND: _BLUE}, opacity=0.9),
    "errors": _labels({HIT: _WHITE, MISS: _SKY, FALSE_ALARM: _ORANGE}, opacity=1),
    "arteries and veins": _labels({1: _RED, 2: _BLUE}, opacity=1),
    "clusters": ("labels", {"visible": False}),
    "probability": _map("magma", visible=False),
    "memberships": _map("viridis", visible=False),
    "uncertainty": _map("magenta", blending="additive", opacity=0.5),
    "Gabor orientations": _map("hsv", contrast_limits=(0, 180)),
    "Gabor responses": _map("gray"),
    "centrelines": ("vectors", {"vector_style": "line", "opacity": 1}),
    "selected vessel": ("vectors", {"vector_style": "line", "edge_color": "white", "opacity": 0.7}),
    "junctions": ("points", {"border_color": "black"}),
    "optic disc": ("shapes", {"face_color": "transparent", "edge_color": "white", "ndim": 2}),
    "regions": ("shapes", {"face_color": "transparent", "edge_color": _YELLOW, "ndim": 2}),
}


def tag_of(layer: Any) -> dict[str, Any]:
    """Return what the plugin noted on a layer, which is nothing for anybody else's."""
    return {} if layer is None else layer.metadata.get(KEY, {})


def new_tag(role: str = PHOTOGRAPH, token: str | None = None, **notes: Any) -> dict[str, Any]:
    return {"role": role, "token": token or uuid.uuid4().hex, "checksums": {}, **notes}


def checksum(data: AnyArray) -> int:
    raw: Any = np.ascontiguousarray(data).data
    return deflate_crc32(raw)


def layer_data(data: Any, role: str, name: str, token: str, **options: Any) -> LayerData:
    """Describe a new layer that belongs to the photograph of this name and token."""
    kind, style = _STYLES.get(role, ("image", {"rgb": False}))
    tag = new_tag(role, token)
    if kind == "labels" and data.ndim == 2:
        data = data.astype(np.uint8)
        tag["checksums"][None] = checksum(data)
    return data, {"name": f"{name} {role}", "metadata": {KEY: tag}, **style, **options}, kind


@cache
def warm_up(*roles: str) -> None:
    """Make napari do the imports and compiling of a first layer now, off the GUI thread."""
    for kind in {_STYLES[role][0] for role in roles}:
        Layer.create(np.zeros((2, 2), np.uint8) if kind in ("image", "labels") else [], {}, kind)
        if kind == "labels":
            LineVisual(method="agg")  # works out the dashes that the drawing tools use
