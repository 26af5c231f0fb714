"""The Accept and export widget."""

import time
import uuid
from pathlib import Path

from napari import Viewer
from qtpy.QtWidgets import QApplication

from retinal_vessels.errors import InputError
from retinal_vessels.findings.record import ACCEPTED, UNSEEN
from retinal_vessels.methods.model import Model
from retinal_vessels.painting.scripts import write_script
from retinal_vessels.plugin import opening
from retinal_vessels.plugin.controls import ask_path, row
from retinal_vessels.plugin.scratch import data_folder
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.progress import Progress
from retinal_vessels.study.project_file import PROJECT_SUFFIX


class ExportWidget(Stage):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.accept_button = self.button(
            "Accept",
            "Vouch for this mask. No other result in the viewer replaces it then.",
            self.accept,
            self.why_no_vessels,
            lambda: "It is accepted already." if self._is_accepted() else "",
        )
        self.withdraw_button = self.button(
            "Withdraw",
            "Make the eye unseen again. Its corrections stay.",
            self.withdraw,
            lambda: "" if self._is_accepted() else "This photograph is not accepted.",
        )
        self.export_button = self.button(
            "Export…",
            "Write every segmented photograph to a results folder, with its table and report.",
            self._ask,
            self._why_no_results,
        )
        self.script_button = self.button(
            "Copy as script",
            "Copy Python that gives the model's result.",
            self.copy_script,
            self.why_no_vessels,
        )
        self.lay_out(
            row(self.accept_button, self.withdraw_button),
            row(self.export_button, self.script_button),
        )

    def accept(self) -> None:
        self.session.review(self.link.current()[1], ACCEPTED)
        self.link.sync()
        self.job.say("Accepted. You can still edit the mask, but no new result replaces it.")

    def withdraw(self) -> None:
        self.session.review(self.link.current()[1], UNSEEN)
        self.link.sync()

    def export(self, folder: Path) -> None:
        self.link.sync()
        session = self.session

        def finish(outcome: tuple[int, list[str]]) -> None:
            count, left_alone = outcome
            self.job.say(f"Exported {count - len(left_alone)} to {folder}.")
            if left_alone:
                self.job.warn(
                    f"These were corrected in {folder} too, so they were left as they are there: "
                    f"{', '.join(left_alone)}. Export them to another folder."
                )

        self.job.start(lambda progress: opening.export(session, folder, progress), finish)

    def copy_script(self) -> None:
        session, eye_id = self.session, self.link.current()[1]
        project, recipe = session.project(), session.eye(eye_id).record.recipe
        options = {"threshold": recipe.threshold, "best": recipe.best}
        name = f"{time.strftime('%Y-%m-%d')}-{uuid.uuid4().hex[:8]}{PROJECT_SUFFIX}"

        def work(_: Progress) -> str:
            eye = session.eye(eye_id)
            if not isinstance(model := eye.models.get(eye.record["vessels"].maker), Model):
                raise InputError("The model of this mask is not at hand. Segment it again first.")
            entry = opening.entry_of(session, eye_id)
            return write_script(project, entry, model, options, data_folder("scripts") / name)

        def finish(script: str) -> None:
            QApplication.clipboard().setText(script)
            self.job.say("The script is on the clipboard.")

        self.job.start(work, finish)

    def _ask(self) -> None:
        if folder := ask_path("Export to", "folder"):
            self.export(folder)

    def _is_accepted(self) -> bool:
        return bool((eye := self.eye) and eye.record.review == ACCEPTED)

    def _why_no_results(self) -> str:
        finished = (self.link.listing.rows.table.texts("status") == "ok").any()
        return "" if finished else self.why_no_vessels()
