"""Keys and mouse clicks that a widget listens to while it is open."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

import numpy as np
from napari import Viewer
from napari.layers import Layer
from napari.utils.events import Event
from qtpy.QtCore import QObject
from qtpy.QtWidgets import QWidget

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
        if (
            layer is not None
            and layer.mode == "pan_zoom"
            and abs(event.pos - pressed).max() <= CLICK_SLACK
        ):
            action(layer, point_of(layer, event))

    def stop() -> None:
        with suppress(ValueError):
            viewer.mouse_drag_callbacks.remove(follow)

    viewer.mouse_drag_callbacks.append(follow)
    owner.destroyed.connect(stop)


def bind_keys(
    provider: Viewer | Layer, owner: QObject, actions: Mapping[str, Callable[[], object]]
) -> None:
    """Bind keys on a viewer or a layer, but for those that somebody else has bound there."""
    bound = []
    for key, action in actions.items():
        with suppress(ValueError):
            provider.bind_key(key, _handler(action))
            bound.append(key)

    def unbind() -> None:
        for key in bound:
            provider.bind_key(key, None, overwrite=True)

    owner.destroyed.connect(unbind)


def _handler(action: Callable[[], object]) -> Callable[[Viewer | Layer], Iterator[None]]:
    def pressed(provider: Viewer | Layer) -> Iterator[None]:
        """An action that returns a function has that called when the key is released."""
        release = action()
        yield
        if callable(release):
            release()

    return pressed
