"""The one tool that is in the user's hand, whichever widget it came from."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from napari import Viewer
from napari.layers import Labels, Layer
from napari.utils.events import Event
from qtpy.QtCore import QObject, QTimer, Signal

from retinal_vessels.painting.brush import brush_scale, brush_size
from retinal_vessels.plugin.layers.contents import show_again
from retinal_vessels.plugin.layers.groups import Target
from retinal_vessels.plugin.layers.input import CLICK_SLACK, Point, point_of
from retinal_vessels.plugin.layers.link import Link
from retinal_vessels.plugin.layers.roles import COVERS
from retinal_vessels.plugin.tools.mask import MaskEditor
from retinal_vessels.plugin.tools.table import TOOLS

_LEFT_BUTTON = 1
Release = Callable[[str, list[Point]], None]  # is told the tool, and a click's or a drag's points


class _Held(NamedTuple):
    name: str
    editor: MaskEditor  # of the widget that handed it out
    release: Release
    layer: Layer
    key: object  # of the photograph that it was picked on
    hidden: list[Layer]  # what would have covered its layer


class Hand(QObject):
    """Follows napari's own controls too: choosing label 2 there takes up Background."""

    changed = Signal()

    @classmethod
    def of(cls, link: Link) -> "Hand":
        return link.findChild(cls) or cls(link)

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._link = link
        self._held: _Held | None = None
        self._sizes = {name: tool.brush for name, tool in TOOLS.items() if tool.brush}
        self._last: tuple[object, ...] = ()
        self._follow_soon = QTimer(self, singleShot=True, timeout=self._follow)
        link.changed.connect(self._follow_soon.start)
        link.viewer.mouse_drag_callbacks.append(self._on_press)
        link.viewer.mouse_move_callbacks.append(self._on_move)

    @property
    def tool(self) -> str:
        """The name of the tool that the mouse now works, or nothing."""
        target, layer = self._link.target, self._link.viewer.layers.selection.active
        if target is None or layer is None:
            return ""
        for name, tool in TOOLS.items():
            is_held = self._held is not None and self._held.name == name
            if target.group.layers.get(tool.role) != layer or not (is_held or tool.brush):
                continue
            if layer.mode == tool.mode == "paint":
                if layer.selected_label == tool.label:
                    return name
            elif layer.mode == tool.mode or (name, layer.mode) == ("Disc", "select"):
                return name
        return ""

    def let_go(self, editor: MaskEditor) -> None:
        """Put down a tool whose widget has been closed."""
        # If the whole window is going, Qt or the garbage collector may have emptied us first.
        with suppress(RuntimeError, AttributeError):
            if self._link.is_open and self._held and self._held.editor is editor:
                self.put_down()

    def take(self, name: str, editor: MaskEditor, release: Release) -> None:
        self.put_down()
        tool, layer = TOOLS[name], self._link.layer(TOOLS[name].role)
        target = self._link.current()[0]
        hidden = target.group.hide("arteries and veins") if tool.role == "vessels" else []
        self._held = _Held(name, editor, release, layer, target.key, hidden)
        _uncover(target, tool.role)
        self._link.viewer.layers.selection.active = layer
        has_disc = name == "Disc" and len(layer.data)
        layer.mode = "select" if has_disc else tool.mode
        if has_disc:
            layer.selected_data = {0}
        if isinstance(layer, Labels):
            layer.selected_label = tool.label
        if tool.mode == "pick":  # a layer's own keys come before those of its class
            for key in ("Escape", "Enter"):
                layer.bind_key(key, lambda _: editor.cancel(), overwrite=True)
        self._follow()

    def put_down(self) -> None:
        held, self._held = self._held, None
        if held is None:
            return
        held.editor.cancel()
        if held.layer.mode == "pick":  # in which a click has chosen the label under it
            held.layer.selected_label = TOOLS[held.name].label
        held.layer.mode = "pan_zoom"
        show_again(held.hidden)
        self._follow_soon.start()

    def _follow(self) -> None:
        """Bring the brush and the buttons into line with the layers."""
        if not self._link.is_open:
            return
        target, layer = self._link.target, self._link.viewer.layers.selection.active
        if held := self._held:
            # Only strokes follow to the next eye, where a drag that is meant to pan must not edit.
            stays = target and (target.key == held.key or TOOLS[held.name].role == "strokes")
            if layer is not held.layer or not stays:
                self.put_down()
        if layer is not None and target and layer in target.group.layers.values():
            layer.events.mode.connect(self._on_layer_changed)
            if isinstance(layer, Labels):
                layer.events.selected_label.connect(self._on_layer_changed)
                layer.events.brush_size.connect(self._on_brush_size)
        now = self.tool, layer, target and target.key
        if now != self._last:
            self._last = now
            if target and self.tool in self._sizes:
                layer.brush_size = brush_size(self._sizes[self.tool], target.group.shape)
            self.changed.emit()

    def _on_layer_changed(self, event: Event) -> None:
        if self._link.is_open:
            self._follow_soon.start()

    def _on_brush_size(self, event: Event) -> None:
        target, tool, size = self._link.target, self.tool, event.source.brush_size
        if target and tool in self._sizes:
            self._sizes[tool] = size / brush_scale(target.group.shape)

    def _on_press(self, viewer: Viewer, event: Event) -> Iterator[None]:
        tool, target, held = self.tool, self._link.target, self._held
        if not (tool and target):
            return
        _uncover(target, TOOLS[tool].role)
        if not held or held.name != tool:
            return
        if event.button != _LEFT_BUTTON:
            held.editor.cancel()
            return
        pressed, points, dragged = np.array(event.pos), [point_of(held.layer, event)], False
        yield
        while event.type == "mouse_move":
            dragged = dragged or math.dist(event.pos, pressed) > CLICK_SLACK
            points.append(point_of(held.layer, event))
            if dragged and tool in ("Delete", "Cut"):
                held.editor.outline(points, closed=tool == "Delete")
            yield
        points.append(point_of(held.layer, event))
        if self._held is held:
            dragged = dragged or math.dist(event.pos, pressed) > CLICK_SLACK
            held.release(tool, points if dragged else points[:1])

    def _on_move(self, viewer: Viewer, event: Event) -> None:
        if (held := self._held) and held.name == self.tool == "Trace":
            held.editor.point_at(point_of(held.layer, event))


def _uncover(target: Target, role: str) -> None:
    """Show the photograph itself under a tool's layer."""
    target.group.hide(*COVERS, *(["strokes"] if role == "vessels" else []))
    target.group.reveal(role)
