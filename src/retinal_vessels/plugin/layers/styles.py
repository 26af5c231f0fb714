"""The roles of the layers that the plugin makes, and how each looks."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Layer
from vispy.visuals import LineVisual

from retinal_vessels.analysis.overlay import COLOURS, KIND_COLOURS
from retinal_vessels.evaluation.scores import FALSE_ALARM, HIT, MISS
from retinal_vessels.io.labels import BACKGROUND, VESSEL

KEY = "retinal_vessels"  # in the metadata of our own layers, and of no others
PHOTOGRAPH = "photograph"
MASKS = ("vessels", "new result", "expert", "second observer", "FOV", "found FOV")
# Opaque maps, of which only one is shown at a time.
PREVIEWS = ("preprocessed", "Gabor orientations", "Gabor responses", "memberships", "feature")
COVERS = (*PREVIEWS, "found FOV")  # what is hidden under a tool or a result
ZONE_ROLES = ("trunk edges", "trunk labels")
LayerData = tuple[Any, dict[str, Any], str]

# Okabe and Ito's palette, which colour-blind users can tell apart.
_YELLOW, _BLUE = "#f0e442", "#0072b2"
_WHITE, _GREEN, _STRAY = "#ffffff", "#00ff00", "#ff00ff"
# A fundus is red, orange or yellow. These are none of them, and differ in lightness too.
ERROR_COLOURS = {HIT: _WHITE, MISS: "#2050ff", FALSE_ALARM: _GREEN}
_TRUNK_TEXT = {"string": "{label}", "color": _WHITE, "size": 9}
_INVISIBLE = {"face_color": "transparent", "border_color": "transparent", "size": 1}
LEGENDS = {
    "arteries and veins": dict(
        zip(("artery", "vein", "crossing"), KIND_COLOURS.values(), strict=True)
    ),
    "errors": dict(zip(("hit", "missed", "false alarm"), ERROR_COLOURS.values(), strict=True)),
    "strokes": {"vessel stroke": _YELLOW, "background stroke": _BLUE},
}


class Style(NamedTuple):
    """napari's `kind` of layer, and its options. Its `sizes` grow with the photograph."""

    kind: str
    options: dict[str, Any]
    sizes: Mapping[str, float] = {}


def _labels(colours: dict[int, Any], **options: Any) -> Style:
    # A list, because a dictionary of colours makes napari compile code for a second.
    listed = [colours.get(label, _STRAY) for label in range(1, 256)]
    return Style("labels", {"colormap": ["#00000000", *listed], **options})


def _map(colormap: str, **options: Any) -> Style:
    usual = {"colormap": colormap, "contrast_limits": (0, 1), "rgb": False}
    return Style("image", usual | options)


def _lines(colour: str, width: float, opacity: float = 1) -> Style:
    options = {"vector_style": "line", "edge_color": colour, "opacity": opacity, "ndim": 2}
    return Style("vectors", options, {"edge_width": width})


def _outlines(colour: str) -> Style:
    options = {"face_color": "transparent", "edge_color": colour, "opacity": 1, "ndim": 2}
    return Style("shapes", options, {"edge_width": 1.5})


def _points(size: float, **options: Any) -> Style:
    return Style("points", {"ndim": 2, **options}, {"size": size})


# From the bottom of the list of layers to its top.
STYLES = {
    "preprocessed": Style("image", {"rgb": False}),
    "Gabor orientations": _map("hsv", contrast_limits=(0, 180)),
    "Gabor responses": _map("gray", auto_contrast=True),  # wide filters answer far more strongly
    "memberships": _map("viridis", visible=False),
    "feature": Style("image", {"rgb": False}),
    "probability": _map("magma", visible=False),
    "uncertainty": _map("magenta", blending="additive", opacity=0.5),
    "FOV": _labels({1: _WHITE}, opacity=0.2, visible=False),
    "found FOV": _labels({1: _WHITE}, opacity=0.2),
    "expert": _labels({1: _GREEN}, opacity=0.6, visible=False),
    "second observer": _labels({1: _YELLOW}, opacity=0.6, visible=False),
    "clusters": Style("labels", {"visible": False}),
    "CRAE and CRVE vessels": _lines(COLOURS["equivalent"], 8),  # a halo, under the vessel's kind
    "vessels": _labels({1: COLOURS["vessel"]}, opacity=0.55),
    "arteries and veins": _labels(KIND_COLOURS, opacity=0.9),
    "new result": _labels({1: _WHITE}, opacity=0.6),
    "errors": _labels(ERROR_COLOURS, opacity=1),
    "centrelines": _lines(_WHITE, 1.5),
    "junctions": _points(4, border_color="black"),
    "selected vessel": _lines(_WHITE, 5, opacity=0.7),
    "zones B and C": _lines(COLOURS["zone"], 1, opacity=0.8),
    "trunk edges": _lines(_WHITE, 1)._replace(sizes={}),
    "trunk labels": Style("points", {"ndim": 2, "text": _TRUNK_TEXT, **_INVISIBLE}),
    "regions": _outlines(_YELLOW),
    "optic disc": _outlines(COLOURS["disc"]),
    "fovea": _points(18, symbol="cross", face_color=COLOURS["fovea"]),
    "strokes": _labels({VESSEL: _YELLOW, BACKGROUND: _BLUE}, opacity=0.9),
    "tool": _lines(_WHITE, 1)._replace(sizes={}),
    "visit": Style("image", {"rgb": True}),
    "change": _lines(_WHITE, 1.6),
    "compared piece": _points(16, face_color="transparent", border_color=_WHITE),
    "surround": _labels({1: "#000000"}, opacity=1),
}


def tag_of(layer: Layer | None) -> dict[str, Any]:
    """Return what the plugin noted on a layer that it made."""
    return {} if layer is None else layer.metadata.get(KEY, {})


def layer_data(data: Any, role: str, photograph: str, **options: Any) -> LayerData:
    """Describe a new layer that belongs to the photograph of this name."""
    kind, style, _ = STYLES[role]
    data = data.astype(np.uint8) if kind == "labels" else data
    own = {"name": f"{photograph} {role}", "metadata": {KEY: {"role": role}}}
    return data, {**own, **style, **options}, kind


@cache
def warm_up(*roles: str) -> None:
    """Make napari do the imports and compiling of a first layer now, off the GUI thread."""
    for kind in {STYLES[role].kind for role in roles}:
        Layer.create(np.zeros((2, 2), np.uint8) if kind in ("image", "labels") else [], {}, kind)
        if kind == "labels":
            LineVisual(method="agg")  # works out the dashes that the drawing tools use
