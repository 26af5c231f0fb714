"""The Measure widget."""

from dataclasses import replace
from pathlib import Path

from napari import Viewer

from retinal_vessels.analysis.api import WITHOUT_PICTURES
from retinal_vessels.analysis.corrections import as_correction
from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.running import up_to_date
from retinal_vessels.arrays import AnyArray
from retinal_vessels.errors import InputError
from retinal_vessels.findings.record import ACCEPTED
from retinal_vessels.io.tables import write_table
from retinal_vessels.measurement.result import Measurements
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.plugin.controls.fields import Choice, asking
from retinal_vessels.plugin.controls.layout import Fold, column, row
from retinal_vessels.plugin.controls.plot import load_matplotlib
from retinal_vessels.plugin.layers.group import Group
from retinal_vessels.plugin.layers.groups import Target
from retinal_vessels.plugin.layers.roles import warm_up
from retinal_vessels.plugin.stage.jobs import background, job, next_turn, with_progress
from retinal_vessels.plugin.stage.layer_choice import VESSELS, LayerChoice
from retinal_vessels.plugin.stage.stage import Stage
from retinal_vessels.plugin.tools.buttons import CorrectionTools
from retinal_vessels.plugin.tools.table import VESSEL_TOOLS
from retinal_vessels.plugin.widgets.measure.form import MeasureForm
from retinal_vessels.plugin.widgets.measure.tabs import MeasurementTabs
from retinal_vessels.progress import Progress

_STEPS = [name for name in WITHOUT_PICTURES if name != "vessels"]  # the mask is as it is drawn
_LEGEND = "White dots are bifurcations, green ones crossings. Click a vessel for its profile."


class MeasureWidget(Stage):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.mask = LayerChoice(self, "mask", "The vessels to measure.", [VESSELS, "expert"])
        self.colour = Choice(
            "colour by",
            ["calibre", "tortuosity", "kind"],
            "What the colours and the histogram show.",
        )
        self._settings = MeasureForm(self)
        self.form = self._settings.form
        self.results = MeasurementTabs(self, lambda: self.colour.value)
        self.tools = CorrectionTools(self, ("Disc", "Fovea", *VESSEL_TOOLS, "Region"))
        self._measured_from: object = None  # the eye's measurements, while the tabs show those
        self._mask_group: Group | None = None
        self.call_button = self.button(
            "Measure",
            "Find the disc, fovea, arteries and veins, and measure the mask.",
            self.run,
            self.mask.why_no_choice,
        )
        export = self.button(
            "Export…",
            "Measure, and write every table as CSV.",
            asking(self.run, "Export the measurements", "save", "*.csv"),
            self.mask.why_no_choice,
        )
        self.colour.changed.connect(lambda: self.results.job.start(self.results.draw_quantity()))
        self.lay_out(
            column(self.mask, self.colour, labels=True),
            self.tools.row("Disc", "Fovea", "Region"),
            self.tools.row(*VESSEL_TOOLS),
            Fold("Scale and advanced", self.form),
            pinned=row(self.call_button, export),
            results=self.results.tabs,
        )

    @property
    def measured(self) -> Measurements | None:
        return self.results.measured

    @job
    async def run(self, path: Path | None = None) -> None:
        """Measure the mask as it is now, and write the tables if there is a `path`."""
        target = self.link.current()[0] if self.link.target else self._mask_without_photograph()
        name, mask = self.mask.current_choice, self.mask.read()
        settings, is_own = self._settings.read(target.group), self.mask.value == VESSELS
        request = self.session.request(target.eye_id) if target.eye_id else None
        before = request.eye if request else None
        measured, eye = await with_progress(_measured, before, mask, is_own, settings)
        if path:
            await background(_write_tables, measured, name, path)
        self._measured_from = _measurements_key(eye) if is_own else None
        if request and eye:
            found = eye if is_own else _anatomy_only(request.eye, eye)
            self.session.answer(request, found, segmented=False)
            self.link.sync()
            while target.is_open and target.group.missing:
                await next_turn()
            await next_turn()
        await self.results.show(target, measured, eye)
        if path:
            self.status.say(f"Wrote {path.name} and the tables beside it.")
        elif eye and (message := eye.row()["message"]):
            self.status.say(message)
        else:
            self.status.say(f"{len(measured.segments)} segments, in {measured.unit}. {_LEGEND}")

    def leave(self) -> None:
        self.tools.put_down()

    @job
    async def follow(self) -> None:
        """Show the new numbers once a correction has been measured, or a rejection overruled."""
        self.results.follow()
        target, eye = self.link.target, self.eye
        newest = _measurements_key(eye)
        following = self.results.target and self._measured_from and not self.job.busy
        if eye and target and following and newest and newest != self._measured_from:
            self._measured_from = newest
            await self.results.show(target, await background(lambda: eye.measurements), eye)

    def _mask_without_photograph(self) -> Target:
        if self._mask_group is None or self._mask_group.image is not self.mask.value:
            self._mask_group = Group(self.viewer, self.mask.value)
            self.link.unowned.append(self._mask_group)
        return Target(self._mask_group, self._mask_group.plane, None)


def _measurements_key(eye: Analysis | None) -> object:
    """Return what tells an eye's measurements from its earlier ones, or None if it has none."""
    if eye is None or not (value := eye.record["measurements"].value):
        return None
    return value, eye.record.review == ACCEPTED, eye.record.recipe.measure


def _measured(
    eye: Analysis | None,
    mask: AnyArray,
    is_own: bool,
    settings: MeasureSettings,
    progress: Progress,
) -> tuple[Measurements, Analysis | None]:
    """Measure a mask, which may not be the eye's own. The eye with all that was found is second."""
    from retinal_vessels.measurement.api import measure

    load_matplotlib()
    warm_up("centrelines", "junctions", "optic disc")
    if eye is None:
        return measure(mask, settings=settings, progress=progress), None
    record = replace(eye.record, recipe=replace(eye.record.recipe, measure=settings), error="")
    if not is_own and record.origin.shape:
        correction = as_correction("vessels", mask, record.origin.shape)
        record = record.with_finding("vessels", correction=correction)
    eye = up_to_date(eye.with_record(record), _STEPS, progress)
    return eye.measurements, eye


def _anatomy_only(before: Analysis, measured: Analysis) -> Analysis:
    """Keep what was found in the photograph while another mask than its own was measured."""
    vessels = before.record["vessels"]
    return measured.with_record(
        measured.record.with_finding("vessels", correction=vessels.correction)
    )


def _write_tables(measured: Measurements, mask_name: str, path: Path) -> None:
    """Write the segments to `path`, and the other tables beside it."""
    tables = measured.tables()
    tables["summary"].insert(0, "mask", mask_name)
    paths = {name: path.with_stem(f"{path.stem}_{name}") for name in tables} | {"segments": path}
    # The dialog has asked only about `path`. If that is there, the others are of the same export.
    if not path.exists() and (taken := next(filter(Path.exists, paths.values()), None)):
        raise InputError(f"{taken.name} would be replaced. Choose another name.")
    for name, table in tables.items():
        write_table(paths[name], table)
