"""The painting tools of the Train widget."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from napari.layers import Labels, Layer

from retinal_vessels.arrays import AnyArray
from retinal_vessels.io.labels import BACKGROUND, VESSEL, read_labels
from retinal_vessels.painting.aids import as_strokes, brush_sizes, trace_vessel
from retinal_vessels.plugin.controls import ask_path, column, row
from retinal_vessels.plugin.layers.group import read_plane
from retinal_vessels.plugin.layers.groups import Target
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.plugin.widgets.clicks import bind_keys, on_click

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
        self._stage, self._link = stage, stage.link
        self._first_click: dict[object, tuple[float, float]] = {}  # under its photograph's key
        self._with_keys: Labels | None = None
        self.job = stage.side_job()  # so that retraining never drops a trace
        self.buttons = {
            name: stage.button(
                name, f"{tip} Key: {key}.", partial(self.pick, name), stage.why_no_photograph
            )
            for name, (key, tip) in _TOOLS.items()
        }
        self.import_button = stage.button(
            "Import…",
            "Take a mask or strokes from a file as labels.",
            self._ask,
            stage.why_no_photograph,
        )
        vessel, background, erase, trace = self.buttons.values()
        self.panel = column(row(vessel, background, erase), row(trace, self.import_button))
        on_click(stage.viewer, stage.native, self._on_click)

    def strokes(self) -> tuple[Target, Labels]:
        """Return the photograph and its strokes layer, with the keys on it."""
        layer = self._link.layer("strokes")
        self.give_keys(layer)
        return self._link.current()[0], layer

    def give_keys(self, layer: Labels) -> None:
        if layer is not self._with_keys:
            self._with_keys = layer
            keys = {key: partial(self.pick, name) for name, (key, _) in _TOOLS.items()}
            bind_keys(layer, self._stage.native, keys)

    def pick(self, tool: str) -> None:
        target, layer = self.strokes()
        self._link.tool, self._first_click = (self, tool), {}
        self._stage.viewer.layers.selection.active = layer
        target.group.reveal("strokes")
        layer.mode = {"Erase": "erase", "Trace": "pan_zoom"}.get(tool, "paint")
        layer.selected_label = BACKGROUND if tool == "Background" else VESSEL
        layer.brush_size = brush_sizes(target.group.shape)[
            VESSEL if tool == "Vessel" else BACKGROUND
        ]
        if tool == "Trace":
            self._stage.job.say("Click where the vessel starts, and then where it ends.")

    def put_down(self) -> None:
        """End tracing, so that a later click paints nothing, and select the photograph again."""
        target, selection = self._link.target, self._stage.viewer.layers.selection
        if self._link.tool[0] is self:
            self._link.tool, self._first_click = (None, ""), {}
            painting = target and selection.active is target.group.layers.get("strokes")
            if target and painting and target.group.image in self._stage.viewer.layers:
                selection.active = target.group.image

    def trace(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        target, layer = self.strokes()
        photograph = self._link.session.eye(self._link.current()[1]).photograph
        self.job.start(
            lambda _: trace_vessel(photograph, start, end),
            lambda path: _paint(target, layer, path, VESSEL),
            after_others=True,
        )

    def import_labels(self, path: Path) -> None:
        """Fill what is unpainted from a file. One undo takes it back."""
        target, layer = self.strokes()
        photograph = self._link.session.eye(self._link.current()[1]).photograph

        def fill(labels: AnyArray) -> Iterator[None]:
            rows = max(1, _PIXELS_A_TURN // labels.shape[1])
            index_type = np.min_scalar_type(-max(labels.shape))
            with layer.block_history():
                for top in range(0, len(labels), rows):
                    if not target.is_open:
                        return
                    band = slice(top, top + rows)
                    unpainted = read_plane(layer, target.plane)[band] == 0
                    # napari keeps these for its undo, so they are as small as they can be.
                    y, x = np.array(np.nonzero((labels[band] > 0) & unpainted), index_type)
                    _paint(target, layer, (y + top, x), labels[band][y, x])
                    yield

        self.job.start(
            lambda _: as_strokes(read_labels(path), photograph.fov),
            lambda labels: self._link.run_steps(fill(labels)),
            after_others=True,
        )

    def _ask(self) -> None:
        if path := ask_path("Import labels", "open"):
            self.import_labels(path)

    def _on_click(self, layer: Layer, point: tuple[float, float]) -> None:
        target = self._link.target
        if (
            target
            and self._link.tool == (self, "Trace")
            and layer is target.group.layers.get("strokes")
        ):
            if first := self._first_click.pop(target.key, None):
                self.trace(first, point)
            else:
                self._first_click = {target.key: point}
                self._stage.job.say("Now click where it ends.")


def _paint(
    target: Target, layer: Labels, where: tuple[AnyArray, ...], value: int | AnyArray
) -> None:
    plane = () if target.plane is None else (np.full(len(where[0]), target.plane),)
    if target.is_open:  # or the layer shows another photograph by now
        layer.data_setitem((*plane, *where), value)
