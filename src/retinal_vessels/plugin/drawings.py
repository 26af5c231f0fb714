"""The user's work on a photograph: reading it off the layers, and showing it again."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from retinal_vessels.painting.packed import Packed
from retinal_vessels.painting.project import OUTLINES, Entry, as_outlines
from retinal_vessels.plugin.geometry import line_width
from retinal_vessels.plugin.roles import checksum, tag_of
from retinal_vessels.plugin.target import Target

# For each of an entry's drawings, the role that shows it, and then any other that it is read from.
_ROLES = {
    "fov": ["found FOV", "FOV"],
    "final": ["final mask", "vessels"],
    "kinds": ["arteries and veins"],
    "disc": ["optic disc"],
    "regions": ["regions"],
    "strokes": ["strokes"],
}
_RESULTS = ("found FOV", "FOV", "vessels")  # drawings only once they are edited
_SHAPES = [_ROLES[name][0] for name in OUTLINES]
DRAWN_ROLES = [role for roles in _ROLES.values() for role in roles if role not in _RESULTS]


def read_drawings(target: Target, drawn_on: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield each drawing that the layers show, and None for one that was erased or undone.

    `drawn_on` remembers the layer that gave each. A drawing whose layer has gone is not yielded.
    """
    drawn = drawn_layers(target)
    for name, roles in _ROLES.items():
        if name in drawn:
            drawn_on[name] = drawn[name]
            yield name, _read(target, name, drawn[name])
        elif (last := drawn_on.pop(name, None)) is not None and last in map(target.find, roles):
            yield name, None


def drawn_layers(target: Target) -> dict[str, Any]:
    """Return the layer that each of an entry's drawings is read from."""
    return {
        name: layer
        for name, roles in _ROLES.items()
        for role in reversed(roles)
        if (layer := target.find(role)) is not None
        and (role not in _RESULTS or target.is_edited(layer))
        and (role != "vessels" or target.lacks_final)
    }


def saved_drawings(entry: Entry) -> dict[str, Any]:
    """Return an entry's drawings by role, as `show_drawing` takes them."""
    return {roles[0]: saved for name, roles in _ROLES.items() if (saved := getattr(entry, name))}


def show_drawing(target: Target, role: str, drawing: Any) -> Any:
    """Put labels or outlines in the role's layer, as the user's own and not as a result."""
    if role not in _SHAPES:
        layer = target.put(role, np.asarray(drawing))
        tag_of(layer)["checksums"].clear()
        return layer
    width = line_width(target)
    layer = target.replace(role, [])
    layer.current_edge_width = width
    for kind, corners in drawing:
        layer.add(np.array(corners), shape_type=kind, edge_width=width)
    return layer


def drawing_layer(target: Target, role: str, entries: dict[Target, Entry]) -> Any:
    """Return the layer to draw on. A new one shows what the `entries` of its planes hold."""
    if (layer := target.find(role)) is not None:
        return layer
    saved = {plane: saved_drawings(entry).get(role) for plane, entry in entries.items()}
    if role in _SHAPES:
        return show_drawing(target, role, saved.get(target) or ())
    layer = target.put(role, np.zeros(target.shape, np.uint8))
    for plane, drawing in saved.items():
        if drawing is not None:
            plane.read(layer)[:] = np.asarray(drawing)
            layer.refresh()
    return layer


def _read(target: Target, name: str, layer: Any) -> Any:
    if name in OUTLINES:
        return as_outlines(zip(layer.shape_type, layer.data, strict=True))
    data = np.asarray(target.read(layer))
    packed, state = tag_of(layer).setdefault("packed", {}), (data.shape, checksum(data))
    if packed.get(target.plane, (None,))[0] != state:  # packing takes far longer than checking
        values = data > 0 if name in ("final", "fov") else data
        packed[target.plane] = state, Packed.of(values) if data.any() else None
    return packed[target.plane][1]
