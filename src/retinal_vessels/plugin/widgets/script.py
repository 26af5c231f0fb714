"""The button that copies a script which repeats a result."""

import time
import uuid

from magicgui.widgets import PushButton
from qtpy.QtWidgets import QApplication

from retinal_vessels.errors import InputError
from retinal_vessels.painting.scripts import write_script
from retinal_vessels.plugin import opening
from retinal_vessels.plugin.scratch import data_folder
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.progress import Progress
from retinal_vessels.study.project_file import PROJECT_SUFFIX
from retinal_vessels.vessels.model import Model


def script_button(stage: Stage) -> PushButton:
    tooltip = "Copy Python that gives the model's result."
    return stage.button("Copy as script", tooltip, lambda: copy_script(stage), stage.why_no_vessels)


def copy_script(stage: Stage) -> None:
    session, eye_id = stage.session, stage.link.current()[1]
    name = f"{time.strftime('%Y-%m-%d')}-{uuid.uuid4().hex[:8]}{PROJECT_SUFFIX}"

    def work(_: Progress) -> str:
        eye = session.eye(eye_id)
        if not isinstance(model := eye.models.get(eye.record["vessels"].maker), Model):
            raise InputError("The model of this mask is not at hand. Segment it again first.")
        options = {"threshold": eye.record.recipe.threshold, "best": eye.record.recipe.best}
        entry = opening.entry_of(session, eye_id)
        return write_script(project, entry, model, options, data_folder("scripts") / name)

    def finish(script: str) -> None:
        QApplication.clipboard().setText(script)
        stage.job.say("The script is on the clipboard.")

    project = session.project()
    stage.job.start(work, finish, after_others=True)
