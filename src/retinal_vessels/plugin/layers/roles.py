"""The role of each layer that the plugin makes, with its look and its place in the list."""

from functools import cache
from threading import Lock
from typing import Any

import numpy as np
from napari.layers import Layer
from vispy.visuals import LineVisual

from retinal_vessels.evaluation.scores import FALSE_ALARM, HIT, MISS
from retinal_vessels.plugin.layers.adapters import ADAPTERS
from retinal_vessels.plugin.layers.styles import (
    WHITE,
    YELLOW,
    Style,
    labels_style,
    lines_style,
    map_style,
    mask_style,
    points_style,
)

KEY = "retinal_vessels"  # in the metadata of our own layers, and of no others
PHOTOGRAPH = "photograph"
# Opaque maps, of which only one is shown at a time.
PREVIEWS = ("preprocessed", "Gabor orientations", "Gabor responses", "memberships", "feature")
COVERS = (*PREVIEWS, "found FOV")  # what is hidden under a tool or a result
ZONE_ROLES = ("trunk edges", "trunk labels")
LayerData = tuple[Any, dict[str, Any], str]

_GREEN = "#00ff00"
# A fundus is red, orange or yellow. These are none of them, and differ in lightness too.
ERROR_COLOURS = {HIT: WHITE, MISS: "#2050ff", FALSE_ALARM: _GREEN}
_TRUNK_TEXT = {"string": "{label}", "color": WHITE, "size": 9}
_INVISIBLE = {"face_color": "transparent", "border_color": "transparent", "size": 1}

# From the bottom of the list of layers to its top.
STYLES = {
    "preprocessed": map_style("gray", smooth=True),
    "Gabor orientations": map_style("hsv", contrast_limits=(0, 180)),
    "Gabor responses": map_style("gray", auto_contrast=True),  # wide filters answer more strongly
    "memberships": map_style("viridis", visible=False),
    "feature": map_style("gray", smooth=True),
    "probability": map_style("magma", visible=False),
    "uncertainty": map_style("magenta", smooth=True, blending="additive", opacity=0.5),
    "FOV": mask_style(WHITE, opacity=0.2, visible=False),
    "expert": mask_style(_GREEN, opacity=0.6, visible=False),
    "second observer": mask_style(YELLOW, opacity=0.6, visible=False),
    "clusters": Style("labels", {"visible": False}),
    **{role: adapter.style for role, adapter in ADAPTERS.items() if not adapter.on_top},
    "new result": mask_style(WHITE, opacity=0.6),
    "errors": labels_style(ERROR_COLOURS, ("hit", "missed", "false alarm"), opacity=1),
    "centrelines": lines_style(WHITE, 1.5),
    "junctions": points_style(4, border_color="black"),
    "selected vessel": lines_style(WHITE, 5, opacity=0.7),
    **{role: adapter.style for role, adapter in ADAPTERS.items() if adapter.on_top},
    "trunk edges": lines_style(WHITE),
    "trunk labels": Style("points", {"ndim": 2, "text": _TRUNK_TEXT, **_INVISIBLE}),
    "tool": lines_style(WHITE),
    "visit": Style("image", {"rgb": True}),
    "change": lines_style(WHITE, 1.6),
    "compared piece": points_style(16, face_color="transparent", border_color=WHITE),
    "surround": mask_style("#000000", opacity=1),
}
MASKS = [role for role, style in STYLES.items() if style.is_mask]
_warming_up = Lock()  # the first layer sets up pint's units, which fails if two threads do so


def tag_of(layer: Layer | None) -> dict[str, Any]:
    """Return what the plugin noted on a layer that it made."""
    return {} if layer is None else layer.metadata.get(KEY, {})


def layer_data(data: Any, role: str, photograph: str, **options: Any) -> LayerData:
    """Describe a new layer that belongs to the photograph of this name."""
    style = STYLES[role]
    data = data.astype(np.uint8) if style.kind == "labels" else data
    own = {"name": f"{photograph} {role}", "metadata": {KEY: {"role": role}}}
    return data, own | style.options | options, style.kind


def warm_up(*roles: str) -> None:
    """Make napari do the imports and compiling of a first layer now, off the GUI thread."""
    with _warming_up:
        for role in roles:
            _make_first_layer(STYLES[role].kind)


@cache
def _make_first_layer(kind: str) -> None:
    Layer.create(np.zeros((2, 2), np.uint8) if kind in ("image", "labels") else [], {}, kind)
    if kind == "labels":
        LineVisual(method="agg")  # works out the dashes that the drawing tools use
