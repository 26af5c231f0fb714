"""Every use of napari's private names. Each is safe if a later napari lacks the name."""

import gc
from contextlib import suppress

from napari import Viewer
from napari.components import LayerList
from napari.layers import Labels, Layer
from qtpy.QtWidgets import QWidget


def unwrapped(viewer: Viewer) -> Viewer:
    """Return the viewer behind the proxy that napari gives to widgets."""
    return getattr(viewer, "__wrapped__", viewer)


def window_of(viewer: Viewer) -> QWidget | None:
    return getattr(viewer.window, "_qt_window", None)


def focus_canvas(viewer: Viewer) -> None:
    with suppress(AttributeError, RuntimeError):
        viewer.window._qt_viewer.setFocus()


def make_canvas_current(viewer: Viewer) -> None:
    """napari 0.10 frees textures in whichever OpenGL context is current, and can crash."""
    with suppress(AttributeError, RuntimeError):
        viewer.window._qt_viewer.canvas.native.makeCurrent()


def draw_now(viewer: Viewer) -> None:
    """Mesa crashes if layers are removed, and others reordered, with no frame drawn between."""
    gc.collect()  # vispy frees a removed layer's buffers in the frame after they are collected
    with suppress(AttributeError, RuntimeError):
        viewer.window._qt_viewer.canvas.native.grabFramebuffer()


def insert_unselected(layers: LayerList, index: int, layer: Layer) -> None:
    """Leave selected the layer that the user may be painting on. Each change of that is slow."""
    active, usual = layers.selection.active, getattr(layers, "_activate_on_insert", True)
    layers._activate_on_insert = active is None
    try:
        layers.insert(index, layer)
    finally:
        layers._activate_on_insert = usual
    if active is not None:
        layers.selection.active = active


def can_undo(layer: Layer) -> bool:
    """Say whether a layer may have something to undo or redo."""
    histories = (getattr(layer, name, True) for name in ("_undo_history", "_redo_history"))
    return isinstance(layer, Labels) and any(histories)


def drop_half_drawn_polygon(layer: Layer) -> None:
    with suppress(AttributeError, KeyError):
        layer._overlays["polygon"].points = []


def skip_thumbnails(layer: Layer) -> None:
    """napari draws a Vectors layer's thumbnail line by line, which takes longer than a trace."""
    layer._max_vectors_thumbnail = 0
