"""The tools that correct an eye's findings."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Layer

from retinal_vessels.errors import InputError
from retinal_vessels.findings.values import Value
from retinal_vessels.painting.aids import brush_sizes
from retinal_vessels.plugin.controls import row
from retinal_vessels.plugin.layers.styles import warm_up
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.plugin.widgets.clicks import on_click
from retinal_vessels.progress import Progress

# Each tool's layer, the mode that it puts that layer in, and what the user does then.
_TOOLS = {
    "Add": ("vessels", "paint", "Paint over a vessel that was missed."),
    "Erase": ("vessels", "erase", "Erase what is no vessel."),
    "Disc": ("optic disc", "add_ellipse", "Drag the disc or its handles, or drag out a new one."),
    "Fovea": ("fovea", "add", "Click on the fovea."),
    "Swap": (
        "arteries and veins",
        "pan_zoom",
        "Click a vessel to swap artery and vein, to its tips.",
    ),
    "Leave out": (
        "arteries and veins",
        "pan_zoom",
        "Click a vessel to leave it out of the AVR, or to take it back.",
    ),
    "Region": ("regions", "add_polygon", "Draw a shape that is to be measured apart."),
}


class CorrectionTools:
    """`panel` holds a button for each tool that is named."""

    def __init__(self, stage: Stage, names: tuple[str, ...]) -> None:
        self._stage, self._link = stage, stage.link
        self.job = stage.side_job()
        self.buttons = {
            name: stage.button(
                name, _TOOLS[name][2], partial(self.pick, name), stage.why_no_photograph
            )
            for name in names
        }
        self.panel = row(*self.buttons.values())
        self._restore_layers: Callable[[], None] | None = None
        self._picked_on: object = None
        on_click(stage.viewer, stage.native, self._on_click)

    def pick(self, tool: str) -> None:
        role, mode, advice = _TOOLS[tool]

        def finish(_: None) -> None:
            layer, group = self._link.layer(role), self._link.current()[0].group
            self.deactivate()
            self._link.tool, self._picked_on = (self, tool), self._link.current()[0].key
            kinds = group.layers.get("arteries and veins")
            covering = kinds if role == "vessels" and kinds is not None and kinds.visible else None
            self._restore_layers = partial(_restore_layers, layer, covering)
            if covering is not None:
                covering.visible = False
            self._stage.viewer.layers.selection.active = layer
            group.reveal(role)
            has_disc = tool == "Disc" and len(layer.data)
            layer.mode = "select" if has_disc else mode
            if has_disc:
                layer.selected_data = {0}
            if role == "vessels":
                thin, wide = brush_sizes(group.shape).values()
                layer.selected_label, layer.brush_size = 1, 2 * (thin if tool == "Add" else wide)
            self._stage.job.say(advice)

        self.job.start(lambda _: warm_up(role), finish, after_others=True)

    def refresh(self) -> None:
        """A tool does not follow to the next eye, where a drag that is meant to pan would edit."""
        target = self._link.target
        if self._restore_layers and (target is None or target.key != self._picked_on):
            self.deactivate()

    def deactivate(self) -> None:
        if self._restore_layers:
            self._restore_layers()
            self._restore_layers, self._link.tool = None, (None, "")

    def click(self, tool: str, point: tuple[float, float]) -> None:
        """Swap the vessel at a point, or leave it out."""
        _, eye_id = self._link.current()
        session, name = self._link.session, "kinds" if tool == "Swap" else "left_out"

        def work(_: Progress) -> tuple[Any, Value | None]:
            from retinal_vessels.measurement.editing import nearest_segment, swap_kind

            eye = session.eye(eye_id)  # as it is after any earlier click
            measured, seen = eye.measurements, eye.record[name].value
            if tool == "Swap":
                return swap_kind(measured, eye.kinds, point, eye.disc), seen
            if (segment := nearest_segment(measured, point)) is None:
                raise InputError("There is no vessel at that point. Click on one.")
            before = eye.get(name) or []
            others = [at for at in before if nearest_segment(measured, at) != segment]
            return others if others != before else [*before, np.round(point, 1)], seen

        def finish(edit: tuple[Any, Value | None]) -> None:
            session.edit(eye_id, name, *edit)
            self._link.sync()
            self._stage.job.say(_TOOLS[tool][2])  # in place of any complaint about a miss

        self.job.start(work, finish, quiet=True, after_others=True)

    def _on_click(self, layer: Layer, point: tuple[float, float]) -> None:
        (owner, tool), target = self._link.tool, self._link.target
        on_kinds = target and layer is target.group.layers.get("arteries and veins")
        if owner is self and on_kinds and tool in ("Swap", "Leave out"):
            self.click(tool, point)


def _restore_layers(layer: Layer, hidden: Layer | None) -> None:
    layer.mode = "pan_zoom"
    if hidden is not None:
        hidden.visible = True
