"""The Preprocess widget."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from magicgui.widgets import CheckBox
from napari import Viewer

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.running import up_to_date
from retinal_vessels.arrays import AnyArray
from retinal_vessels.photograph.channels import prepare_channel
from retinal_vessels.photograph.settings import PhotographSettings
from retinal_vessels.plugin.controls import column
from retinal_vessels.plugin.features import shared_field
from retinal_vessels.plugin.forms import SettingsForm
from retinal_vessels.plugin.layers.syncing import layer_for
from retinal_vessels.plugin.magic import MagicStage
from retinal_vessels.plugin.session import with_recipe
from retinal_vessels.progress import Progress
from retinal_vessels.vessels.settings import GaborSettings


class PreprocessWidget(MagicStage):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.channel = shared_field(self.link, "channel")
        self.contrast = shared_field(self.link, "contrast")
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

    def run(self) -> None:
        session, settings = self.session, self.form.read()
        target, eye_id = self.link.current()
        session.set_recipe(eye_id, settings=settings)
        others = list(self.link.listing.rows.table.ids) if self.everywhere.value else []
        request = session.request(eye_id)
        channel, contrast = self.link.features.channel, self.link.features.contrast

        def work(progress: Progress) -> tuple[Analysis, AnyArray]:
            session.listed.ledger.change(others, partial(with_recipe, settings=settings))
            progress(0, "Finding the field of view")
            eye = up_to_date(request.eye, ["fov"])
            working = eye.photograph.working(GaborSettings.diameter)
            progress(0.5, "Preparing the channel")
            image = working.restore(prepare_channel(working, channel, contrast))
            image[~eye.fov] = image.min(where=eye.fov, initial=np.inf)
            return eye, image

        def finish(prepared: tuple[Analysis, AnyArray]) -> Iterator[None]:
            eye, image = prepared
            session.answer(request, eye, segmented=False)
            if target.is_open:
                layer = target.group.show("preprocessed", image, target.plane)
                limits = image.min(), image.max() + 1e-6
                layer.contrast_limits_range = layer.contrast_limits = limits
                yield
            if target.is_open:
                self.link.sync()
                layer_for(session, target.group, "found FOV")
                target.group.reveal("found FOV")
            diameter = eye.photograph.diameter
            self.job.say(f"The field of view is taken to be {diameter:.0f} pixels wide.")

        self.job.start(work, finish)

    def refresh(self) -> None:
        super().refresh()
        self.channel.display(self.link.features.channel)
        self.contrast.display(self.link.features.contrast)
        if (eye := self.eye) and self._settings_of != (eye.record.id, eye.record.recipe.settings):
            self._settings_of = eye.record.id, eye.record.recipe.settings
            if self.form.read() != eye.record.recipe.settings:
                self.form.load(eye.record.recipe.settings)
