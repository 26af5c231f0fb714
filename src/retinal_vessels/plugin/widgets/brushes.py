"""The painting tools of the Train widget."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.io.labels import BACKGROUND, VESSEL, read_labels
from retinal_vessels.painting.aids import as_strokes, brush_sizes, trace_vessel
from retinal_vessels.plugin.controls import ask_path, column, row
from retinal_vessels.plugin.jobs import JobBar
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.plugin.target import Target

_TOOLS = {
    "Vessel": ("Q", "Paint along a vessel."),
    "Background": ("W", "Paint over what is not a vessel."),
    "Erase": ("E", "Remove strokes."),
    "Trace": ("T", "Click two points on a vessel to paint it between them."),
}
_PIXELS_A_TURN = 300_000  # that napari writes, with their undo, in about 40 ms


class Brushes:
    """`panel` holds the buttons. Each makes the strokes layer if it is not there."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self._workspace = stage, stage.workspace
        self.tool = "Vessel"
        self._closed = Event()
        stage.native.destroyed.connect(lambda *_, closed=self._closed: closed.set())
        self._first_click: dict[object, tuple[float, float]] = {}  # under its photograph's key
        self.job = JobBar()  # its own, so that retraining never drops a trace
        self.buttons = {
            name: stage.button(
                name, f"{tip} Key: {key}.", partial(self.pick, name), stage.has_photograph
            )
            for name, (key, tip) in _TOOLS.items()
        }
        self.import_button = stage.button(
            "Import…",
            "Take a mask or strokes from a file as labels.",
            self._ask,
            stage.has_photograph,
        )
        vessel, background, erase, trace = self.buttons.values()
        self.panel = column(
            row(vessel, background, erase), row(trace, self.import_button), self.job
        )

    def strokes(self) -> tuple[Target, Any]:
        """Return the photograph and its strokes layer, with the keys and the trace tool on it."""
        target, layer = self._workspace.drawing_layer("strokes")
        if self._on_mouse not in layer.mouse_drag_callbacks:
            layer.mouse_drag_callbacks.append(self._on_mouse)
            for name, (key, _) in _TOOLS.items():
                layer.bind_key(key, self._key(name), overwrite=True)
        return target, layer

    def pick(self, tool: str) -> None:
        target, layer = self.strokes()
        self.tool, self._first_click = tool, {}
        self._stage.viewer.layers.selection.active = layer
        layer.visible = True
        layer.mode = {"Erase": "erase", "Trace": "pan_zoom"}.get(tool, "paint")
        layer.selected_label = BACKGROUND if tool == "Background" else VESSEL
        layer.brush_size = brush_sizes(target.shape)[VESSEL if tool == "Vessel" else BACKGROUND]
        if tool == "Trace":
            self._stage.job.say("Click where the vessel starts, and then where it ends.")

    def trace(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        target, layer = self.strokes()
        photograph = self._workspace.entry(target).photograph
        self.job.start(
            lambda _: trace_vessel(photograph, start, end),
            lambda path: _paint(target, layer, path, VESSEL),
        )

    def import_labels(self, path: Path) -> None:
        """Fill what is unpainted from a file. One undo takes it back."""
        target, layer = self.strokes()
        photograph = self._workspace.entry(target).photograph

        def finish(labels: AnyArray) -> Iterator[None]:
            rows = max(1, _PIXELS_A_TURN // labels.shape[1])
            with layer.block_history():
                for top in range(0, len(labels), rows):
                    if layer is not target.find("strokes"):
                        return
                    band = slice(top, top + rows)
                    y, x = np.nonzero((labels[band] > 0) & (target.read(layer)[band] == 0))
                    _paint(target, layer, (y + top, x), labels[band][y, x])
                    yield

        self.job.start(lambda _: as_strokes(read_labels(path), photograph.fov), finish)

    def _ask(self) -> None:
        if path := ask_path("Import labels", "open"):
            self.import_labels(path)

    def _key(self, tool: str) -> Callable[[Any], None]:
        return lambda layer: None if self._closed.is_set() else self.pick(tool)

    def _on_mouse(self, layer: Any, event: Any) -> Iterator[None]:
        pressed, point = np.array(event.pos), tuple(layer.world_to_data(event.position)[-2:])
        yield
        while event.type == "mouse_move":
            yield
        clicked = np.abs(event.pos - pressed).max() <= 4  # a drag pans, as usual
        if (
            self.tool == "Trace"
            and layer.mode == "pan_zoom"
            and clicked
            and not self._closed.is_set()
        ):
            key = self._workspace.current()[0].key
            if first := self._first_click.pop(key, None):
                self.trace(first, point)
            else:
                self._first_click = {key: point}
                self._stage.job.say("Now click where it ends.")


def _paint(target: Target, layer: Any, where: tuple[AnyArray, ...], value: Any) -> None:
    plane = () if target.plane is None else (np.full(len(where[0]), target.plane),)
    if layer is target.find("strokes"):  # or it shows another photograph by now
        layer.data_setitem((*plane, *where), value)
