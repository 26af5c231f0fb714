"""Emptying a layer and filling it again, in place of removing it and adding another.

napari collects all garbage for each layer that it removes, which holds the window for a quarter of
a second. A layer that stays also keeps the opacity and contrast that the user gave it.
"""

from typing import Any

import numpy as np
from napari.layers import Image, Labels

from retinal_vessels.plugin.roles import KEY, SPARE, new_tag, tag_of

PLACEMENT = ("scale", "translate", "units", "rotate", "shear", "affine")
_CORNERS = np.array([(0, 0), (0, 1), (1, 0)])


def retire(layer: Any, photograph: Any) -> None:
    """Hide and empty one of a photograph layer's own, which then waits for its role's next data."""
    tag = tag_of(layer)
    notes = {"was": tag.get("made_as", tag["role"]), "visible": layer.visible}
    spare = {KEY: new_tag(SPARE, owner=photograph.unique_id, **notes)}
    is_raster = isinstance(layer, Image | Labels)
    nothing: Any = np.zeros((1,) * layer.ndim, layer.data.dtype) if is_raster else []
    refill(layer, nothing, {"metadata": spare, "name": f"{notes['was']} (empty)"})
    layer.editable = layer.visible = False


def spares_of(photograph: Any, layers: Any) -> list[Any]:
    """Return a photograph layer's empty layers."""
    return [layer for layer in layers if tag_of(layer).get("owner") == photograph.unique_id]


def refill(layer: Any, data: Any, options: dict[str, Any]) -> None:
    """Give a layer other data, and those options that do not place it."""
    visible = tag_of(layer).get("visible", layer.visible)
    layer.editable = False  # ends any drawing, and forgets what could be undone
    if isinstance(layer, Labels):
        layer._overlays["polygon"].points = []  # napari has no public way to drop a half-drawn one
    if not layer.visible:  # napari does not bring a hidden layer up to date with its data
        layer.visible = True
    layer.data = data
    for name, value in options.items():
        if name not in PLACEMENT:
            setattr(layer, name, value)
    layer.editable = True
    if not visible:
        layer.visible = False


def lies_on(layer: Any, other: Any) -> bool:
    """Say whether two layers' pixels fall in the same places."""
    return layer.units[-2:] == other.units[-2:] and np.allclose(_corners(layer), _corners(other))


def lies_at(layer: Any, scale: tuple[float, float], unit: str) -> bool:
    """Say whether a layer has this scale, and has not been moved or turned."""
    return f"{layer.units[-1]:~}" == unit and np.allclose(_corners(layer), _CORNERS * scale)


def _corners(layer: Any) -> Any:
    padded = np.pad(_CORNERS, ((0, 0), (layer.ndim - 2, 0)))
    return [layer.data_to_world(corner)[-2:] for corner in padded]
