"""The button that copies a script which repeats a result."""

import time
import uuid

from magicgui.widgets import PushButton
from qtpy.QtWidgets import QApplication

from retinal_vessels.errors import InputError
from retinal_vessels.painting.scripts import write_script
from retinal_vessels.plugin.session import saving
from retinal_vessels.plugin.session.scratch import data_folder
from retinal_vessels.plugin.stage.jobs import background
from retinal_vessels.plugin.stage.stage import Stage
from retinal_vessels.study.projects.file import PROJECT_SUFFIX
from retinal_vessels.vessels.model import Model


def script_button(stage: Stage) -> PushButton:
    def copy() -> None:
        stage.job.start(_copy_script(stage), after_others=True)

    tooltip = "Copy Python that gives the model's result."
    return stage.button("Copy as script", tooltip, copy, stage.why_no_vessels)


async def _copy_script(stage: Stage) -> None:
    session, eye_id = stage.session, stage.link.current_id()
    project, entry = session.project(), await background(saving.entry_of, session, eye_id)
    eye = session.eye(eye_id)
    if not isinstance(model := eye.models.get(eye.record["vessels"].maker), Model):
        raise InputError("The model of this mask is not at hand. Segment it again first.")
    options = {"threshold": eye.record.recipe.threshold, "best": eye.record.recipe.best}
    name = f"{time.strftime('%Y-%m-%d')}-{uuid.uuid4().hex[:8]}{PROJECT_SUFFIX}"
    copy = data_folder("scripts") / name
    script = await background(write_script, project, entry, model, options, copy)
    QApplication.clipboard().setText(script)
    stage.status.say("The script is on the clipboard.")
