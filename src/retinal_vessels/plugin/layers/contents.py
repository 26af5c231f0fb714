"""Reading and replacing what one layer holds, with as little work for napari as can be."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import numpy as np
from imagecodecs import deflate_crc32
from napari.layers import Image, Labels, Layer

from retinal_vessels.arrays import AnyArray
from retinal_vessels.plugin.layers import private

Plane = int | None  # of a stack. A single photograph has the one plane None


def full_data(layer: Layer) -> Any:
    """Return a layer's finest level, without loading it."""
    return layer.data[0] if layer.multiscale else layer.data


def read_plane(layer: Layer, plane: Plane) -> Any:
    """Return one photograph's part of a layer, without copying or loading it."""
    return full_data(layer)[plane] if plane is not None and layer.ndim > 2 else full_data(layer)


def checksum(data: AnyArray) -> int:
    raw: Any = np.ascontiguousarray(data).data
    return deflate_crc32(raw)


def refill(layer: Layer, data: Any, plane: Plane, options: dict[str, Any]) -> None:
    if layer.mode != "pan_zoom" or private.can_undo(layer):
        _end_editing(layer)
    same_shape = isinstance(layer, Image | Labels) and layer.data.shape == data.shape
    if plane is not None or (same_shape and isinstance(layer, Labels)):
        read_plane(layer, plane)[:] = data
        layer.refresh(extent=False)
        return
    # napari does not bring a hidden layer's extent up to date with its data.
    flashed = not (layer.visible or same_shape)
    if flashed:
        layer.visible = True
    # With the same extent the viewer need not work out its axes again, which takes a while.
    with layer.events.data.blocker() if same_shape else nullcontext():
        layer.data = data.astype(np.uint8) if isinstance(layer, Labels) else data
    set_options(layer, options)
    if flashed:
        layer.visible = False


def _end_editing(layer: Layer) -> None:
    """End any drawing, and forget what could be undone. The tool stays in the user's hand."""
    mode, layer.editable = layer.mode, False
    private.drop_half_drawn_polygon(layer)
    layer.editable, layer.mode = True, mode


def show_again(layers: Iterable[Layer]) -> None:
    for layer in layers:
        layer.visible = True


def set_options(layer: Layer, options: dict[str, Any]) -> None:
    """Set those options that the layer has and that differ, since each is a redraw."""
    for name, value in options.items():
        present = getattr(layer, name, value)
        if not (np.isscalar(value) and np.all(np.equal(present, value))):
            setattr(layer, name, value)
