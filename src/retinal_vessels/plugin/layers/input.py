"""Keys and mouse clicks that a widget listens to while it is open."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

import numpy as np
from napari import Viewer
from napari.layers import Layer
from napari.utils.events import Event
from qtpy.QtCore import QObject, Slot
from qtpy.QtWidgets import QApplication, QWidget

from retinal_vessels.plugin.layers import private

Point = tuple[float, float]  # y, x
CLICK_SLACK = 4  # screen pixels that a click may move by


def point_of(layer: Layer, event: Event) -> Point:
    """Return where the pointer is, in a layer's pixels."""
    y, x = layer.world_to_data(event.position)[-2:]
    return float(y), float(x)


def on_click(viewer: Viewer, owner: QWidget, action: Callable[[Layer, Point], None]) -> None:
    """Call `action` with the selected layer and the y, x of each click. A drag still pans."""

    def follow(viewer: Viewer, event: Event) -> Iterator[None]:
        pressed = np.array(event.pos)
        layer = viewer.layers.selection.active
        yield
        while event.type == "mouse_move":
            yield
        is_click = abs(event.pos - pressed).max() <= CLICK_SLACK
        if is_click and layer is not None and layer.mode == "pan_zoom":
            action(layer, point_of(layer, event))

    def stop() -> None:
        with suppress(ValueError):
            viewer.mouse_drag_callbacks.remove(follow)

    viewer.mouse_drag_callbacks.append(follow)
    owner.destroyed.connect(stop)


class FocusGuard(QObject):
    """Gives the canvas the focus that a hidden or disabled control of the `owner` gives up.

    Qt would pass it to the next control, which might take the keys as text.
    """

    def __init__(self, viewer: Viewer, owner: QWidget) -> None:
        super().__init__(owner)
        self._viewer = viewer
        QApplication.instance().focusChanged.connect(self._on_focus_changed)

    @Slot(QWidget, QWidget)  # type: ignore[untyped-decorator]
    def _on_focus_changed(self, last: QWidget | None, _: QWidget | None) -> None:
        if last is None or (last.isVisible() and last.isEnabled()):
            return
        if self.parent().isAncestorOf(last):
            private.focus_canvas(self._viewer)


class Keys:
    """A viewer's keys that widgets have asked for. Of several widgets, one in view gets the key."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self._actions: dict[str, dict[QWidget, Callable[[], object]]] = {}

    def bind(self, owner: QWidget, actions: Mapping[str, Callable[[], object]]) -> None:
        """Bind keys until their `owner` is closed, but for those that somebody else has bound.

        An action that returns a function has that called when the key is released.
        """
        for key, action in actions.items():
            with suppress(ValueError):
                if key not in self._actions:
                    self._viewer.bind_key(key, self._handler(key))
                self._actions.setdefault(key, {})[owner] = action
        viewer, bound = self._viewer, self._actions

        def unbind() -> None:
            for key in bound.keys() & actions.keys():
                bound[key].pop(owner, None)
                if not bound[key]:
                    del bound[key]
                    viewer.bind_key(key, None, overwrite=True)

        owner.destroyed.connect(unbind)

    def _handler(self, key: str) -> Callable[[Viewer], Iterator[None]]:
        def pressed(viewer: Viewer) -> Iterator[None]:
            owner = max(self._actions[key], key=QWidget.isVisible)
            release = self._actions[key][owner]()
            yield
            if callable(release):
                release()

        return pressed
