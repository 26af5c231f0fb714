"""The FCM clustering widget."""

from collections.abc import Iterator
from typing import Any

from retinal_vessels.arrays import Bytes, Floats
from retinal_vessels.methods.api import segment
from retinal_vessels.methods.registry import METHODS, PRESETS
from retinal_vessels.plugin.controls import SettingsForm, choice, column, fold
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.progress import Progress
from retinal_vessels.segmentation import Segmentation


class FcmWidget(Stage):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.preset = choice("preset", PRESETS, "Our features and rules, or Bhuiyan et al.'s.")
        self.form = SettingsForm(METHODS["fcm"].preset(self.preset.value), hidden=["seed"])
        self.run_button = self.button(
            "Cluster", "Show memberships, clusters and vessels.", self.run, self.has_photograph
        )
        self.preset.changed.connect(lambda name: self.form.load(METHODS["fcm"].preset(name)))
        self.lay_out(column(self.preset, labels=True), fold("Advanced", self.form), self.run_button)

    def run(self) -> None:
        target, entry = self.workspace.current()
        settings = self.form.read()

        def work(progress: Progress) -> tuple[Any, Segmentation, Floats, Bytes]:
            model: Any = METHODS["fcm"].model(settings)
            result = segment(entry.photograph, model, warn=False, progress=progress)
            memberships, clusters = model.clusters(entry.photograph)
            return model, result, memberships, clusters

        def finish(outcome: tuple[Any, Segmentation, Floats, Bytes]) -> Iterator[None]:
            model, result, memberships, clusters = outcome
            if target.is_open:
                target.put_series("memberships", memberships)
                yield
            if target.is_open:
                target.put("clusters", clusters)
                yield
            yield from self.show_result(target, result, model)
            self.job.say(f"{len(memberships)} clusters. {self.job.status.value}")

        self.job.start(work, finish)
