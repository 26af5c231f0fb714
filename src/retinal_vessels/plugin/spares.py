"""Emptying a layer and filling it again, in place of removing it and adding another.

napari collects all garbage for each layer that it removes, which holds the window for a quarter of
a second. A layer that stays also keeps the tool, opacity and contrast that the user gave it.
"""

from typing import Any

import numpy as np
from napari.layers import Image, Labels

from retinal_vessels.plugin.roles import KEY, SPARE, new_tag, tag_of

PLACEMENT = ("scale", "translate", "units", "rotate", "shear", "affine")
_CORNERS = np.array([(0, 0), (0, 1), (1, 0)])


def retire(layer: Any, photograph: Any) -> None:
    """Hide and empty one of a photograph layer's own, which then waits for its role's next data."""
    role, visible = tag_of(layer)["role"], layer.visible
    layer.metadata[KEY] = new_tag(SPARE, owner=photograph.unique_id, was=role, visible=visible)
    if visible:  # hiding it twice would forget the tool
        layer.visible = False
    layer.name = f"{role} (empty)"
    if isinstance(layer, Image | Labels):
        layer.data = np.zeros((1,) * layer.ndim, layer.data.dtype)
    else:
        layer.data = []


def spares_of(photograph: Any, layers: Any) -> dict[str, Any]:
    """Return a photograph layer's empty layers, by the role that each had."""
    own = (layer for layer in layers if tag_of(layer).get("owner") == photograph.unique_id)
    return {tag_of(layer)["was"]: layer for layer in own}


def refill(layer: Any, data: Any, options: dict[str, Any]) -> None:
    """Give a layer other data, and those options that do not place it."""
    visible = tag_of(layer).get("visible", layer.visible)
    if isinstance(layer, Labels):
        layer.editable = False  # forgets what could be undone, and new data makes it editable
    layer.data = data
    for name, value in options.items():
        if name not in PLACEMENT:
            setattr(layer, name, value)
    if visible and not layer.visible:
        layer.visible = True


def lies_on(layer: Any, other: Any) -> bool:
    """Say whether two layers' pixels fall in the same places."""
    return layer.units[-2:] == other.units[-2:] and np.allclose(_corners(layer), _corners(other))


def lies_at(layer: Any, scale: tuple[float, float], unit: str) -> bool:
    """Say whether a layer has this scale, and has not been moved or turned."""
    return f"{layer.units[-1]:~}" == unit and np.allclose(_corners(layer), _CORNERS * scale)


def _corners(layer: Any) -> Any:
    padded = np.pad(_CORNERS, ((0, 0), (layer.ndim - 2, 0)))
    return [layer.data_to_world(corner)[-2:] for corner in padded]
