"""Keys and mouse clicks that a widget listens to while it is open."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

import numpy as np
from napari import Viewer
from napari.layers import Layer
from napari.utils.events import Event
from qtpy.QtWidgets import QWidget

_SLACK = 4  # screen pixels that a click may move by


def on_click(
    viewer: Viewer, owner: QWidget, action: Callable[[Layer, tuple[float, float]], None]
) -> None:
    """Call `action` with the selected layer and the y, x of each click. A drag still pans."""

    def follow(viewer: Viewer, event: Event) -> Iterator[None]:
        pressed, position = np.array(event.pos), event.position
        layer = viewer.layers.selection.active
        yield
        while event.type == "mouse_move":
            yield
        if (
            layer is not None
            and layer.mode == "pan_zoom"
            and abs(event.pos - pressed).max() <= _SLACK
        ):
            y, x = layer.world_to_data(position)[-2:]
            action(layer, (float(y), float(x)))

    def stop() -> None:
        with suppress(ValueError):
            viewer.mouse_drag_callbacks.remove(follow)

    viewer.mouse_drag_callbacks.append(follow)
    owner.destroyed.connect(stop)


def bind_keys(
    provider: Viewer | Layer, owner: QWidget, actions: Mapping[str, Callable[[], object]]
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
