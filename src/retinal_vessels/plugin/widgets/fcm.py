"""The FCM clustering widget."""

from collections.abc import Iterator
from typing import Any

from napari import Viewer

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.arrays import Bytes
from retinal_vessels.methods.registry import METHODS, PRESETS
from retinal_vessels.plugin.controls import choice, column, fold
from retinal_vessels.plugin.forms import SettingsForm
from retinal_vessels.plugin.layers.series import Series, series_of
from retinal_vessels.plugin.session import segmented
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.progress import Progress
from retinal_vessels.segmentation import THRESHOLD


class FcmWidget(Stage):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.preset = choice("preset", PRESETS, "Our features and rules, or Bhuiyan et al.'s.")
        self.form = SettingsForm(METHODS["fcm"].preset(self.preset.value), hidden=["seed"])
        self.run_button = self.button(
            "Cluster", "Show memberships, clusters and vessels.", self.run, self.why_no_photograph
        )
        self.preset.changed.connect(lambda name: self.form.load(METHODS["fcm"].preset(name)))
        self.lay_out(column(self.preset, labels=True), self.run_button, fold("Advanced", self.form))

    def run(self) -> None:
        target, eye_id = self.link.current()
        request, settings = self.session.request(eye_id), self.form.read()

        def work(progress: Progress) -> tuple[Analysis, Series, Bytes]:
            model: Any = METHODS["fcm"].model(settings)
            found = segmented(request.eye, model, THRESHOLD, False, progress)
            memberships, clusters = model.clusters(found.photograph)
            working = found.photograph.working(settings.diameter)
            return found, series_of(working, memberships), clusters

        def finish(outcome: tuple[Analysis, Series, Bytes]) -> Iterator[None]:
            found, memberships, clusters = outcome
            if target.is_open:
                target.group.put_series("memberships", memberships, target.plane, "cluster")
                yield
            if target.is_open:
                target.group.put("clusters", clusters, target.plane)
                yield
            yield from self.show_result(target, request, found)
            self.job.say(f"{len(memberships.maps)} clusters. {self.job.status.value}")

        self.job.start(work, finish)
