"""The Measure widget."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from retinal_vessels.errors import InputError
from retinal_vessels.io.tables import write_table
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.plugin import geometry
from retinal_vessels.plugin.controls import (
    SettingsForm,
    Table,
    ask_path,
    choice,
    column,
    fold,
    native,
    row,
)
from retinal_vessels.plugin.layer_choice import LayerChoice
from retinal_vessels.plugin.plot import Plot, load_matplotlib
from retinal_vessels.plugin.roles import warm_up
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.plugin.target import Target
from retinal_vessels.progress import Progress

if TYPE_CHECKING:
    from retinal_vessels.measurement.result import Measurements

_COLUMNS = ["segment", "length", "calibre", "tortuosity", "kind", "reason"]
_MOST_ROWS = 2000


class MeasureWidget(Stage):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.mask = LayerChoice(
            self.workspace, "mask", "The vessels to measure.", ["final mask", "vessels", "expert"]
        )
        self.colour = choice(
            "colour by",
            ["calibre", "tortuosity", "kind"],
            "What the colours and the histogram show.",
        )
        self.form = SettingsForm(MeasureSettings())
        self.summary = Table("The summary of each region.", 130)
        self.table = Table("A row for each vessel segment. Choose one to see it.", 150)
        self.plot = Plot(self.viewer, "Histogram over segments, in the centrelines' colours.")
        self.measured: Measurements | None = None
        self._target: Target | None = None
        self.run_button = self.button("Measure", "Measure the mask.", self.run, self.mask.is_chosen)
        export = self.button(
            "Export…", "Measure, and write every table as CSV.", self._ask, self.mask.is_chosen
        )
        tools = [
            self.button(text, tip, action, self.has_photograph)
            for text, tip, action in (
                (
                    "Disc",
                    "Drag a circle over the optic disc, for zones B and C.",
                    partial(self._draw, "optic disc", "add_ellipse"),
                ),
                (
                    "Region",
                    "Draw a shape to be measured apart.",
                    partial(self._draw, "regions", "add_polygon"),
                ),
                ("Artery", "Click on segments to call them arteries.", partial(self._assign, 1)),
                ("Vein", "Click on segments to call them veins.", partial(self._assign, 2)),
            )
        ]
        self.disc_button, self.region_button, self.artery_button, self.vein_button = tools
        self.colour.changed.connect(
            lambda: self.job.start(lambda _: None, lambda _: self._colour_in())
        )
        self.table.currentCellChanged.connect(lambda index, *_: self.show_segment(index))
        self.lay_out(
            column(self.mask.box, self.colour, labels=True),
            row(*tools),
            fold("Scale and advanced", self.form),
            row(self.run_button, export),
            native(self.summary),
            native(self.table),
            self.plot,
        )

    def run(self, path: Path | None = None) -> None:
        """Measure the mask as it is now, and write the tables if there is a `path`."""
        layer, photograph = self.mask.box.value, None
        if self.workspace.target:
            target, entry = self.workspace.current()
            photograph = entry.photograph
        else:  # a mask on its own
            target = Target.shown(self.viewer, layer)
        name, mask, settings = layer.name, np.array(target.read(layer)), self.form.read()
        if settings.pixel_size is None and (scale := target.pixel_size()):
            settings = settings.changed(pixel_size=scale[0], unit=scale[1])
        disc, shapes = geometry.marked_disc(target), geometry.drawn_regions(target)
        assigned = target.find("arteries and veins")
        kinds = None if assigned is None else np.array(target.read(assigned))

        def work(progress: Progress) -> "Measurements":
            from retinal_vessels.measurement.api import measure

            load_matplotlib()
            warm_up("centrelines", "junctions")
            fov = photograph.fov if photograph else None
            measured = measure(
                mask,
                fov=fov,
                disc=disc,
                regions=shapes(),
                kinds=kinds,
                settings=settings,
                progress=progress,
            )
            if path:
                _write_tables(measured, name, path)
            return measured

        def finish(measured: "Measurements") -> Iterator[None]:
            yield from self._show(target, measured)
            if path:
                self.job.say(f"Wrote {path.name} and the tables beside it.")

        self.job.start(work, finish)

    def show_segment(self, index: int) -> None:
        if self.measured and self._target and self._target.is_open and index >= 0:
            geometry.point_out(self._target, self.measured.centrelines[index])

    def refresh(self) -> None:
        self.mask.refresh()
        shown = self.workspace.target
        if self._target and (not self._target.is_open or (shown and shown.key != self._target.key)):
            self.measured = self._target = None  # they are another photograph's numbers
            for part in (self.summary, self.table, self.plot.native):
                part.hide()
        super().refresh()

    def _show(self, target: Target, measured: "Measurements") -> Iterator[None]:
        self.measured, self._target = measured, target
        regions = measured.regions.set_index("region").T
        vessels = [(key, measured.summary[key]) for key in ("crae", "crve", "avr")]
        self.summary.fill(["", *regions.columns], [*regions.itertuples(), *vessels])
        self.table.fill(
            _COLUMNS, list(measured.segments[_COLUMNS][:_MOST_ROWS].itertuples(index=False))
        )
        yield
        yield from self._colour_in()
        if target.is_open:
            if (selected := target.find("selected vessel")) is not None:
                selected.visible = False
            geometry.show_junctions(target, measured.junctions)
            yield
        shown = self.workspace.shown
        problem = shown.result.problem if shown and shown.key == target.key else ""
        self.job.say(
            problem
            or f"{len(measured.segments)} segments, in {measured.unit}. White dots are "
            "bifurcations, and orange ones crossings."
        )
        self.refresh()

    def _colour_in(self) -> Iterator[None]:
        if not (self.measured and self._target and self._target.is_open):
            return
        quantity = self.colour.value
        values = self.measured.segments[quantity]
        colour_of = geometry.colour_scale(values)
        geometry.show_centrelines(self._target, self.measured.centrelines, colour_of(values))
        yield
        with self.plot.drawing() as axes:
            if quantity == "kind":
                counts = values.value_counts()
                axes.bar(counts.index.astype(str), counts, color=colour_of(counts.index))
            else:
                _, edges, bars = axes.hist(values.dropna(), bins=20)
                for bar, colour in zip(bars, colour_of((edges[1:] + edges[:-1]) / 2), strict=True):
                    bar.set_facecolor(colour)
            unit = f" ({self.measured.unit})" if quantity == "calibre" else ""
            axes.set(xlabel=quantity + unit.replace("$", ""), ylabel="segments")
        yield

    def _draw(self, role: str, mode: str) -> None:
        def finish(_: None) -> None:
            layer = self.workspace.drawing_layer(role)[1]
            self.viewer.layers.selection.active = layer
            layer.visible, layer.mode = True, mode

        self.job.start(lambda _: warm_up(role), finish)

    def _assign(self, kind: int) -> None:
        target, layer = self.workspace.drawing_layer("arteries and veins")
        self.viewer.layers.selection.active = layer
        layer.visible, layer.mode, layer.selected_label = True, "paint", kind
        layer.brush_size = round(5 * geometry.line_width(target))
        self.job.say("Click on each segment, and then press Measure.")

    def _ask(self) -> None:
        if path := ask_path("Export the measurements", "save", "*.csv"):
            self.run(path)


def _write_tables(measured: "Measurements", mask_name: str, path: Path) -> None:
    """Write the segments to `path`, and the other tables beside it."""
    tables = measured.tables()
    tables["summary"].insert(0, "mask", mask_name)
    paths = {name: path.with_stem(f"{path.stem}_{name}") for name in tables} | {"segments": path}
    # The dialog has asked only about `path`. If that is there, the others are of the same export.
    if not path.exists() and (taken := next(filter(Path.exists, paths.values()), None)):
        raise InputError(f"{taken.name} would be replaced. Choose another name.")
    for name, table in tables.items():
        write_table(paths[name], table)
