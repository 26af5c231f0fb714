"""The Measure widget."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from napari import Viewer

from retinal_vessels.analysis.api import WITHOUT_PICTURES
from retinal_vessels.analysis.corrections import as_correction
from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.running import up_to_date
from retinal_vessels.arrays import AnyArray
from retinal_vessels.errors import InputError
from retinal_vessels.findings.record import ACCEPTED
from retinal_vessels.io.tables import write_table
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.plugin.controls import Choice, Fold, ask_path, column, row
from retinal_vessels.plugin.forms import SettingsForm
from retinal_vessels.plugin.layer_choice import VESSELS, LayerChoice
from retinal_vessels.plugin.layers.group import Group
from retinal_vessels.plugin.layers.groups import Target
from retinal_vessels.plugin.layers.styles import warm_up
from retinal_vessels.plugin.plot import load_matplotlib
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.plugin.tools.table import VESSEL_TOOLS
from retinal_vessels.plugin.widgets.measured import MeasurementTabs
from retinal_vessels.plugin.widgets.tools import CorrectionTools
from retinal_vessels.progress import Progress

if TYPE_CHECKING:
    from retinal_vessels.measurement.result import Measurements

_STEPS = [name for name in WITHOUT_PICTURES if name != "vessels"]  # the mask is as it is drawn


class MeasureWidget(Stage):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.mask = LayerChoice(self, "mask", "The vessels to measure.", [VESSELS, "expert"])
        self.colour = Choice(
            "colour by",
            ["calibre", "tortuosity", "kind"],
            "What the colours and the histogram show.",
        )
        self.form = SettingsForm(MeasureSettings())
        self.results = MeasurementTabs(self, lambda: self.colour.value)
        self.tools = CorrectionTools(self, ("Disc", "Fovea", *VESSEL_TOOLS, "Region"))
        self._settings_of: object = None
        self._layer_size: object = None  # the last pixel size that came from a layer's scale
        self._loaded_size: object = None  # the last that came from an eye's record
        self._measured_from: object = None  # the eye's measurements, while the tabs show those
        self._mask_group: Group | None = None
        self.call_button = self.button(
            "Measure",
            "Find the disc, fovea, arteries and veins, and measure the mask.",
            self.run,
            self.mask.why_no_choice,
        )
        export = self.button(
            "Export…", "Measure, and write every table as CSV.", self._ask, self.mask.why_no_choice
        )
        self.colour.changed.connect(
            lambda: self.job.start(lambda _: None, lambda _: self.results.draw_quantity())
        )
        self.lay_out(
            column(self.mask.box, self.colour, labels=True),
            row(*(self.tools.buttons[name] for name in ("Disc", "Fovea", "Region"))),
            row(*(self.tools.buttons[name] for name in VESSEL_TOOLS)),
            Fold("Scale and advanced", self.form),
            pinned=row(self.call_button, export),
            results=self.results.tabs,
        )

    @property
    def measured(self) -> "Measurements | None":
        return self.results.measured

    def run(self, path: Path | None = None) -> None:
        """Measure the mask as it is now, and write the tables if there is a `path`."""
        target = self.link.current()[0] if self.link.target else self._mask_without_photograph()
        name, mask, settings = self.mask.name, self.mask.read(), self.form.read()
        if (scale := target.group.pixel_size()) and settings.pixel_size is None:
            settings = settings.changed(pixel_size=scale[0], unit=scale[1])
            self._layer_size = settings.pixel_size
        request = self.session.request(target.eye_id) if target.eye_id else None
        is_own = self.mask.box.value == VESSELS
        other = None if is_own else mask

        def work(progress: Progress) -> tuple["Measurements", Analysis | None]:
            from retinal_vessels.measurement.api import measure

            load_matplotlib()
            warm_up("centrelines", "junctions", "optic disc")
            eye = _analysed(request.eye, other, settings, progress) if request else None
            measured = (
                eye.measurements if eye else measure(mask, settings=settings, progress=progress)
            )
            if path:
                _write_tables(measured, name, path)
            return measured, eye

        def finish(outcome: tuple["Measurements", Analysis | None]) -> Iterator[None]:
            measured, eye = outcome
            self._measured_from = _measurements_key(eye) if is_own else None
            if request and eye:
                found = eye if is_own else _anatomy_only(request.eye, eye)
                self.session.answer(request, found, segmented=False)
                self.link.sync()
                while target.is_open and target.group.missing:
                    yield
                yield
            yield from self.results.show(target, measured, eye)
            wrote = f"Wrote {path.name} and the tables beside it." if path else ""
            self.job.say(
                wrote
                or (eye.row()["message"] if eye else "")
                or f"{len(measured.segments)} segments, in {measured.unit}. White dots are "
                "bifurcations, green ones crossings. Click a vessel for its profile."
            )

        self.job.start(work, finish)

    def leave(self) -> None:
        self.tools.put_down()

    def refresh(self) -> None:
        self.mask.refresh()
        self.tools.refresh()
        measured_target, target, eye = self.results.target, self.link.target, self.eye
        if measured_target and (
            not measured_target.is_open or (target and target.key != measured_target.key)
        ):
            self.results.clear()  # they are another photograph's numbers
        self._show_settings(eye)
        super().refresh()
        newest = _measurements_key(eye)
        following = self.results.target and self._measured_from and not self.job.busy
        if eye and target and following and newest and newest != self._measured_from:
            self._measured_from = newest  # a correction has been measured, or a rejection overruled
            self.job.start(lambda _: eye.measurements, lambda m: self.results.show(target, m, eye))

    def _show_settings(self, eye: Analysis | None) -> None:
        """Fill in the eye's settings. Only a pixel size that was typed stays for the next eye."""
        target, own = self.link.target, eye.record.recipe.measure if eye else None
        if self._settings_of == (target and target.key, own):
            return
        self._settings_of, filled = (target and target.key, own), self.form.read()
        if own is None:
            own = filled if self._size_was_typed(filled) else filled.changed(pixel_size=None)
        elif filled.pixel_size is None and own.pixel_size == self._layer_size:
            own = own.changed(pixel_size=None, unit=filled.unit)  # the layer goes on giving it
        if own != filled:
            self._loaded_size = own.pixel_size
            self.form.load(own)

    def _size_was_typed(self, filled: MeasureSettings) -> bool:
        return filled.pixel_size != self._loaded_size

    def _mask_without_photograph(self) -> Target:
        if self._mask_group is None or self._mask_group.image is not self.mask.box.value:
            self._mask_group = Group(self.viewer, self.mask.box.value)
            self.link.unowned.append(self._mask_group)
        return Target(self._mask_group, self._mask_group.plane, None)

    def _ask(self) -> None:
        if path := ask_path("Export the measurements", "save", "*.csv"):
            self.run(path)


def _measurements_key(eye: Analysis | None) -> object:
    """Return what tells an eye's measurements from its earlier ones, or None if it has none."""
    if eye is None or not (value := eye.record["measurements"].value):
        return None
    return value, eye.record.review == ACCEPTED, eye.record.recipe.measure


def _analysed(
    eye: Analysis, mask: AnyArray | None, settings: MeasureSettings, progress: Progress
) -> Analysis:
    """Return the eye measured with these settings, and with another `mask` if one is given."""
    record = replace(eye.record, recipe=replace(eye.record.recipe, measure=settings), error="")
    if mask is not None and record.origin.shape:
        record = record.with_finding(
            "vessels", correction=as_correction("vessels", mask, record.origin.shape)
        )
    return up_to_date(eye.with_record(record), _STEPS, progress)


def _anatomy_only(before: Analysis, measured: Analysis) -> Analysis:
    """Keep what was found in the photograph while another mask than its own was measured."""
    vessels = before.record["vessels"]
    return measured.with_record(
        measured.record.with_finding("vessels", correction=vessels.correction)
    )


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
