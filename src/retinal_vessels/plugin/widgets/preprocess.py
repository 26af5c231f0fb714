"""The Preprocess widget."""

from functools import partial

import numpy as np
from magicgui.widgets import CheckBox
from napari import Viewer

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.running import up_to_date
from retinal_vessels.arrays import Floats
from retinal_vessels.photograph.channels import prepare_channel
from retinal_vessels.photograph.settings import PhotographSettings
from retinal_vessels.plugin.controls.forms import SettingsForm
from retinal_vessels.plugin.controls.layout import column
from retinal_vessels.plugin.layers.syncing import layer_for
from retinal_vessels.plugin.session.session import with_recipe
from retinal_vessels.plugin.stage.features import shared_field
from retinal_vessels.plugin.stage.jobs import background, job, next_turn, with_progress
from retinal_vessels.plugin.stage.magic import MagicStage
from retinal_vessels.vessels.features.choice import Features
from retinal_vessels.vessels.settings import GaborSettings


class PreprocessWidget(MagicStage):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.channel = shared_field(self, "channel")
        self.contrast = shared_field(self, "contrast")
        self.form = SettingsForm(PhotographSettings())
        self.everywhere = CheckBox(
            text="for every photograph in the list",
            tooltip="Give these two settings to all the photographs, and not to this one alone.",
        )
        self.main_button(
            "Preprocess",
            "Show the channel and the field of view (FOV). The diameter, the kind of vessels and "
            "any corrections that you paint on the FOV hold for the other widgets too.",
        )
        self._settings_of: object = None
        self.lay_out(
            column(self.channel, self.contrast, labels=True),
            self.form,
            self.everywhere,
            pinned=self.call_button,
        )

    @job
    async def run(self) -> None:
        session, settings, features = self.session, self.form.read(), self.link.features
        target, eye = self.link.current()
        session.set_recipe(eye.record.id, settings=settings)
        request = session.request(eye.record.id)
        if self.everywhere.value:
            change, ids = partial(with_recipe, settings=settings), session.listed.rows.table.ids
            await background(session.listed.ledger.change, ids, change)
        eye = await with_progress(up_to_date, request.eye, ["fov"])
        image, limits = await background(_prepared, eye, features)
        session.answer(request, eye, segmented=False)
        target.show("preprocessed", image, limits)
        await next_turn()
        if target.is_open:
            self.link.sync()
            layer_for(session, target.group, "found FOV")
            target.group.reveal("found FOV")
        diameter = eye.photograph.diameter
        self.status.say(f"The field of view is taken to be {diameter:.0f} pixels wide.")

    def follow(self) -> None:
        if (eye := self.eye) and self._settings_of != (eye.record.id, eye.record.recipe.settings):
            self._settings_of = eye.record.id, eye.record.recipe.settings
            if self.form.read() != eye.record.recipe.settings:
                self.form.load(eye.record.recipe.settings)


def _prepared(eye: Analysis, features: Features) -> tuple[Floats, tuple[float, float]]:
    """Return the channel, which is darkest outside the field of view, and its range."""
    working = eye.photograph.working(GaborSettings.diameter)
    image = working.restore(prepare_channel(working, features.channel, features.contrast))
    darkest = image.min(where=eye.fov, initial=np.inf)
    image[~eye.fov] = darkest
    return image, (float(darkest), float(image.max()))
