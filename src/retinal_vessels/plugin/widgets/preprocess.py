"""The Preprocess widget."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.methods.settings import GaborSettings
from retinal_vessels.plugin.controls import SettingsForm, choice, column
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.preprocess.channels import CHANNELS, CONTRASTS, prepare_channel
from retinal_vessels.progress import Progress


class PreprocessWidget(Stage):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.channel = choice("channel", list(CHANNELS), "The colour channel to show.")
        self.contrast = choice("contrast", list(CONTRASTS), "How to even out its contrast.")
        self.form = SettingsForm(self.workspace.project.settings)
        self.run_button = self.button(
            "Preprocess",
            "Show the channel and the field of view (FOV). The diameter, the kind of vessels and "
            "any corrections that you paint on the FOV hold for the other widgets too.",
            self.run,
            self.has_photograph,
        )
        self._settings = self.workspace.project.settings
        self.lay_out(column(self.channel, self.contrast, labels=True), self.form, self.run_button)

    def run(self) -> None:
        self._settings = self.form.read()
        if self._settings != self.workspace.project.settings:
            self.workspace.project = self.workspace.project.with_settings(self._settings)
        target, entry = self.workspace.current()
        photograph, channel, contrast = entry.photograph, self.channel.value, self.contrast.value

        def work(progress: Progress) -> tuple[AnyArray, AnyArray, float]:
            progress(0, "Finding the field of view")
            working = photograph.working(GaborSettings.diameter)
            progress(0.5, "Preparing the channel")
            image = working.restore(prepare_channel(working, channel, contrast))
            low = image[photograph.fov].min()
            return np.where(photograph.fov, image, low), photograph.fov, photograph.diameter

        def finish(prepared: tuple[AnyArray, AnyArray, float]) -> Iterator[None]:
            image, fov, diameter = prepared
            if target.is_open:
                layer = target.put("preprocessed", image)
                layer.contrast_limits_range = layer.contrast_limits = (
                    image.min(),
                    image.max() + 1e-6,
                )
                yield
            if target.is_open and not (entry.fov and target.find("found FOV") is not None):
                target.put("found FOV", fov)
            self.job.say(f"The field of view is taken to be {diameter:.0f} pixels wide.")

        self.job.start(work, finish)

    def refresh(self) -> None:
        super().refresh()
        if self._settings != self.workspace.project.settings:  # a project was opened
            self._settings = self.workspace.project.settings
            self.form.load(self._settings)
