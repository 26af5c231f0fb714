"""Reading the user's work off a photograph's layers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from retinal_vessels.painting.packed import Packed
from retinal_vessels.plugin.target import Target

_ROLES = {"strokes": ["strokes"], "final": ["final mask", "vessels"], "fov": ["found FOV", "FOV"]}
_ALWAYS_DRAWN = ("strokes", "final mask")  # the others are results, until they are edited


def read_drawings(target: Target, drawn_on: dict[str, Any]) -> Iterator[tuple[str, Packed | None]]:
    """Yield each drawing that the layers show, and None for one that was erased or undone.

    `drawn_on` remembers the layer that gave each. A drawing whose layer has gone is not yielded.
    """
    for name, roles in _ROLES.items():
        layers = {role: layer for role in roles if (layer := target.find(role)) is not None}
        drawn = [x for role, x in layers.items() if role in _ALWAYS_DRAWN or target.is_edited(x)]
        if drawn:
            drawn_on[name] = drawn[0]
            data = np.asarray(target.read(drawn[0]))
            data = data if name == "strokes" else data > 0
            yield name, Packed.of(data) if data.any() else None
        elif drawn_on.pop(name, None) in layers.values():
            yield name, None
