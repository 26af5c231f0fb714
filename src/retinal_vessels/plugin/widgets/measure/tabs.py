"""The tables and plots of the Measure widget."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from napari.layers import Layer

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.measurement.calibre.cross_sections import cross_section
from retinal_vessels.measurement.columns import MAIN_COLUMNS
from retinal_vessels.measurement.result import Measurements
from retinal_vessels.plugin.controls.layout import tabs
from retinal_vessels.plugin.controls.plot import Plot, plot_section
from retinal_vessels.plugin.controls.table import TextTable
from retinal_vessels.plugin.layers import geometry
from retinal_vessels.plugin.layers.group import Group
from retinal_vessels.plugin.layers.groups import Target
from retinal_vessels.plugin.layers.input import on_click
from retinal_vessels.plugin.stage.jobs import background, job, next_turn
from retinal_vessels.plugin.stage.stage import Part, Stage

_COLUMNS = [
    "segment",
    "length",
    "calibre",
    "tortuosity",
    "kind",
    "confidence",
    "equivalent",
    "reason",
]
_MOST_ROWS = 2000
_CROSSING_COLOUR = (0, 1, 0, 1)


class MeasurementTabs(Part):
    """`tabs` show the `measured` vessels of a `target`, coloured by the `quantity`."""

    def __init__(self, stage: Stage, quantity: Callable[[], str]) -> None:
        super().__init__(stage, stage.side_job())
        self._quantity = quantity
        self.measured: Measurements | None = None
        self.target: Target | None = None
        self._eye: Analysis | None = None
        self.summary = TextTable("The eye's numbers, the main ones first.")
        self.table = TextTable(
            "A row for each vessel segment. Choose one to see it.", self.show_segment
        )
        self.histogram = Plot(stage.viewer, "Histogram over segments, in the centrelines' colours.")
        self.profile = Plot(stage.viewer, "The brightness across the chosen vessel, and its edges.")
        self.tabs = tabs(
            Summary=self.summary,
            Segments=self.table,
            Histogram=self.histogram,
            Profile=self.profile,
        )
        on_click(stage.viewer, stage.native, self._on_click)

    async def show(self, target: Target, measured: Measurements, eye: Analysis | None) -> None:
        self.measured, self.target, self._eye = measured, target, eye
        values = measured.row()
        names = {name: None for name in (*MAIN_COLUMNS, "unit", *values) if name in values}
        self.summary.fill(["", "value"], [(name, values[name]) for name in names])
        await next_turn()
        segments = measured.segments[_COLUMNS][:_MOST_ROWS]
        self.table.fill(_COLUMNS, segments.itertuples(index=False))
        await next_turn()
        await self.draw_quantity()
        await next_turn()
        if target.is_open:
            target.group.hide("selected vessel")
            _show_junctions(target.group, measured.junctions)

    def follow(self) -> None:
        target, now = self.target, self.link.target
        if target and (not target.is_open or (now and now.key != target.key)):
            self.measured = self.target = self._eye = None  # they are another photograph's
            self.summary.fill()
            self.table.fill()
            self.histogram.erase()
            self.profile.erase()

    async def draw_quantity(self) -> None:
        measured, target, quantity = self.measured, self.target, self._quantity()
        if not (measured and target and target.is_open):
            return
        values = measured.segments[quantity]
        colour_of = geometry.colour_scale(values)
        target.group.show_lines("centrelines", measured.centrelines, colour_of(values))
        await next_turn()
        with self.histogram.drawing() as axes:
            if quantity == "kind":
                counts = values.value_counts()
                axes.bar(counts.index.astype(str), counts, color=colour_of(counts.index))
            else:
                _, edges, bars = axes.hist(values.dropna(), bins=20)
                for bar, colour in zip(bars, colour_of((edges[1:] + edges[:-1]) / 2), strict=True):
                    bar.set_facecolor(colour)
            unit = f" ({measured.unit})" if quantity == "calibre" else ""
            axes.set_xlabel(quantity + unit, parse_math=False)
            axes.set_ylabel("segments")

    @job
    async def show_segment(self, segment: int, *, centre: bool = True) -> None:
        """Point a vessel out, and plot its profile."""
        measured, target, eye = self.measured, self.target, self._eye
        if not (measured and target and target.is_open and segment >= 0):
            return
        line = measured.centrelines[segment]
        layer = target.group.show_lines("selected vessel", [line])
        if centre:
            target.group.viewer.scene.camera.center = layer.data_to_world(line[len(line) // 2])
        if not (eye and eye.original):
            return
        section = await background(cross_section, measured, eye.photograph, segment)
        if section is None:
            self.profile.erase()
            self.status.say("No part of this vessel is clear enough of others for a profile.")
            return
        with self.profile.drawing() as axes:
            plot_section(axes, section, measured.unit)

    def _on_click(self, layer: Layer, point: tuple[float, float]) -> None:
        target, busy_with = self.target, ("strokes", "arteries and veins")
        if not (self.measured and target and self.tabs.isVisible()):
            return
        own = [one for role, one in target.group.layers.items() if role not in busy_with]
        if layer in (target.group.image, *own):
            segment = self.measured.tree.segments.nearest(point)
            if segment is not None:
                self.show_segment(segment, centre=False)
                self.tabs.setCurrentWidget(self.profile.native)


def _show_junctions(group: Group, junctions: pd.DataFrame) -> None:
    if junctions.empty:
        group.remove("junctions")
        return
    crossing = (junctions["kind"] == "crossing").to_numpy()[:, None]
    colours = np.where(crossing, _CROSSING_COLOUR, 1.0)
    points, features = junctions[["y", "x"]].to_numpy(float), junctions[["kind", "angle"]]
    group.show("junctions", points, features=features, face_color=colours)
