"""The part of the Open widget that analyses a folder into a study."""

from pathlib import Path
from typing import Any

from magicgui.widgets import CheckBox, FileEdit
from napari import Viewer
from qtpy.QtWidgets import QSizePolicy

from retinal_vessels.errors import InputError
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.photograph.settings import PhotographSettings
from retinal_vessels.plugin.controls.fields import threshold_slider
from retinal_vessels.plugin.controls.forms import SettingsForm
from retinal_vessels.plugin.controls.layout import Fold, column, row
from retinal_vessels.plugin.session import saving
from retinal_vessels.plugin.stage.jobs import job, with_progress
from retinal_vessels.plugin.stage.model_choice import ModelChoice
from retinal_vessels.plugin.stage.stage import Stage
from retinal_vessels.study.batch import run_batch
from retinal_vessels.vessels.segmentation import THRESHOLD


class BatchWidget(Stage):
    needs_photograph = False

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, status_lines=2)
        self.inputs = _path(
            "photographs", "d", "A folder, a zip, or a pattern such as study/*.jpg."
        )
        self.output = _path("results", "d", "The study's folder, which is made if need be.")
        self.discs = _path("optic discs", "r", "Optional: a CSV with file, x, y and radius.")
        self.model = ModelChoice(self)
        self.threshold = threshold_slider()
        self.measure = CheckBox(
            text="measure", value=True, tooltip="Find the disc, fovea, arteries and veins too."
        )
        self.overwrite = CheckBox(
            text="overwrite", tooltip="Do again what is done. Corrections are kept."
        )
        self.photographs = SettingsForm(PhotographSettings())
        self.form = SettingsForm(MeasureSettings())
        self.call_button = self.button(
            "Run batch",
            "Do what is not yet done, on every core. You can review meanwhile.",
            self.run,
            self._why_no_folders,
        )
        for path in (self.inputs, self.output):
            path.changed.connect(lambda: self.refresh())
        self.lay_out(
            column(self.inputs, self.output, self.model, self.threshold, labels=True),
            Fold("Photograph settings", self.photographs),
            Fold("Measurement settings", column(self.discs, labels=True), self.form),
            pinned=row(self.call_button, self.measure, self.overwrite),
        )
        self.margins = (0, 0, 0, 0)
        self.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.chooser.visible = False

    @job
    async def run(self) -> None:
        inputs, output, session = str(self.inputs.value), Path(str(self.output.value)), self.session
        settings, threshold = self.photographs.read(), round(self.threshold.value, 2)
        # What is left at its default does not change the photographs that are there already.
        options: dict[str, Any] = {
            "model": self.model.read() if self.model.is_chosen else None,
            "settings": settings,
            "threshold": None if threshold == THRESHOLD else threshold,
            "measure": self.form.read() if self.measure.value else None,
            "discs": self.discs.value if self.measure.value and _is_set(self.discs) else None,
            "overwrite": self.overwrite.value,
            "grader": session.grader,
        }
        if getattr(options["model"], "is_for_one_photograph", False):
            raise InputError(
                "That model learnt from one photograph's layers. Train it without them."
            )
        self.link.sync()
        study, conflicting = await with_progress(saving.study_for, session, inputs, output)
        if conflicting:
            self.status.warn(saving.conflict_warning(output, conflicting))
        self.link.list_study(study)
        result = await with_progress(run_batch, inputs, output, **options)
        self.status.say(f"{str(result).removesuffix('.')}. The table and report are in {output}.")

    def _why_no_folders(self) -> str:
        chosen = _is_set(self.inputs) and _is_set(self.output)
        return "" if chosen else "Choose the photographs, and a folder for the results."


def _path(label: str, mode: Any, tooltip: str) -> FileEdit:
    edit = FileEdit(label=label, mode=mode, tooltip=tooltip)
    edit.choose_btn.text = "…"
    edit.line_edit.min_width = 60
    edit.line_edit.tooltip = edit.choose_btn.tooltip = tooltip
    return edit


def _is_set(edit: FileEdit) -> bool:
    return bool(edit.line_edit.value.strip())
