"""The Batch widget."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from magicgui.widgets import CheckBox, FileEdit
from qtpy.QtWidgets import QListWidget

from retinal_vessels.io.datasets import Case
from retinal_vessels.io.labels import read_mask
from retinal_vessels.io.results import read_probability, result_paths
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.plugin.browsing import Contents, show_entry
from retinal_vessels.plugin.controls import (
    SettingsForm,
    column,
    fold,
    native,
    row,
    threshold_slider,
)
from retinal_vessels.plugin.jobs import JobBar
from retinal_vessels.plugin.models import ModelChoice
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.progress import Progress

if TYPE_CHECKING:
    from retinal_vessels.batch.records import Record
    from retinal_vessels.batch.run import BatchResult


class BatchWidget(Stage):
    needs_photograph = False

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.inputs = _path(
            "photographs", "d", "A folder, a zip, or a pattern such as study/*.jpg."
        )
        self.output = _path("results", "d", "The folder to write to.")
        self.discs = _path("optic discs", "r", "Optional: a CSV with file, x, y and radius.")
        self.model = ModelChoice(self.workspace)
        self.threshold = threshold_slider()
        self.measure = CheckBox(text="measure", tooltip="Add measurements to results.csv.")
        self.overwrite = CheckBox(text="overwrite", tooltip="Segment again what is already done.")
        self.form = SettingsForm(MeasureSettings())
        self.listing = QListWidget(
            toolTip="Failed and doubtful ones come first. Click one to open it.",
            uniformItemSizes=True,
            visible=False,
        )
        self.listing.setFixedHeight(96)
        self.listing.currentRowChanged.connect(self.open_result)
        self.opening = JobBar()  # its own, so that looking at a result never cancels a run
        self.records: list[Record] = []
        self._folder = Path()
        self.run_button = self.button(
            "Run batch", "Segment what is not yet done, on every core.", self.run, self._has_folders
        )
        for path in (self.inputs, self.output):
            path.changed.connect(lambda: self.refresh())
        self.lay_out(
            column(self.inputs, self.output, self.model.box, self.threshold, labels=True),
            fold("Measurement settings", column(self.discs, labels=True), self.form),
            row(self.run_button, self.measure, self.overwrite),
        )
        self.extend([native(self.listing), self.opening])  # below the progress and the summary
        self.chooser.visible = False

    def run(self) -> None:
        inputs, output, model = str(self.inputs.value), str(self.output.value), self.model.read()
        options: dict[str, Any] = {
            "settings": self.workspace.project.settings,
            "threshold": round(self.threshold.value, 2),
            "measure": self.form.read() if self.measure.value else None,
            "discs": self.discs.value if self.measure.value and _is_set(self.discs) else None,
            "overwrite": self.overwrite.value,
        }

        def work(progress: Progress) -> "BatchResult":
            from retinal_vessels.batch.run import run_batch

            return run_batch(inputs, output, model, progress=progress, **options)

        self.job.start(work, self._show_records)

    def refresh(self) -> None:
        super().refresh()
        self.model.refresh()

    def open_result(self, index: int) -> None:
        if index < 0:
            return
        record, workspace = self.records[index], self.workspace
        case = Case(Path(record.stem).name, record.locate(self._folder))
        mask, probability, *_ = result_paths(self._folder / record.stem)
        workspace.sync()
        entry = workspace.project.with_cases([case]).entries[-1]

        def work(_: Progress) -> tuple[Contents, dict[str, Any]]:
            if record.status != "ok":
                return Contents.of(entry), {}
            maps = {"probability": read_probability(probability), "vessels": read_mask(mask)}
            return Contents.of(entry), maps

        def finish(outcome: tuple[Contents, dict[str, Any]]) -> Iterator[None]:
            if all(known.key is not entry.key for known in workspace.project.entries):
                workspace.update(entries=(*workspace.project.entries, entry))
            workspace.shown = None
            if workspace.target_of(entry) is None:
                yield from show_entry(workspace, entry, outcome[0])
            for role, data in outcome[1].items():
                if target := workspace.target_of(entry):
                    target.put(role, data)
                    yield
            self.opening.say(record.message)

        self.opening.start(work, finish, whole=True)

    def _show_records(self, result: "BatchResult") -> None:
        self._folder = result.output
        self.listing.clear()
        self.records = sorted(result.records, key=lambda r: (r.status == "ok", not r.message))
        self.listing.addItems([f"{r.file}   {r.message}".strip() for r in self.records])
        self.listing.show()
        self.job.say(f"{result}. results.csv and report.html are in {result.output}.")

    def _has_folders(self) -> str:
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
