"""The FCM clustering widget."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from napari import Viewer

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.arrays import Bytes
from retinal_vessels.plugin.controls import Choice, Fold, ask_path, column, row
from retinal_vessels.plugin.features import FeatureChoice, describe
from retinal_vessels.plugin.forms import SettingsForm
from retinal_vessels.plugin.layers.series import Series, series_of
from retinal_vessels.plugin.magic import MagicStage
from retinal_vessels.plugin.session import segmented
from retinal_vessels.plugin.widgets.script import script_button
from retinal_vessels.progress import Progress
from retinal_vessels.vessels.registry import METHODS, PRESETS
from retinal_vessels.vessels.segmentation import THRESHOLD


class FcmWidget(MagicStage):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.preset = Choice("preset", PRESETS, "Our rules, or Bhuiyan et al.'s.")
        self._features = FeatureChoice(self.link)
        self.features = self._features.box
        self.form = SettingsForm(METHODS["fcm"].preset(self.preset.value), ["seed", "features"])
        self.main_button("Cluster", "Show memberships, clusters and vessels.")
        self.save_button = self.button(
            "Save model…", "Write these settings as an .rvm file.", self._ask_to_save
        )
        self.script_button = script_button(self)
        self.preset.changed.connect(self._choose_preset)
        self.lay_out(
            column(self.preset, self.features, self._features.about, labels=True),
            Fold("Advanced", self.form),
            row(self.save_button, self.script_button),
            pinned=self.call_button,
        )

    def model(self) -> Any:
        """Return fuzzy C-means with the settings as they are filled in."""
        return METHODS["fcm"].model(self.form.read().changed(features=self._features.read()))

    def save(self, path: Path) -> None:
        self.model().save(path)
        self.job.say(f"Saved {path.name}.")

    def refresh(self) -> None:
        super().refresh()
        self._features.refresh()

    def run(self) -> None:
        target, eye_id = self.link.current()
        request, model = self.session.request(eye_id), self.model()

        def work(progress: Progress) -> tuple[Analysis, Series, Bytes]:
            found = segmented(request.eye, model, THRESHOLD, False, progress)
            memberships, clusters = model.clusters(found.photograph)
            working = found.photograph.working(model.settings.diameter)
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
            self.link.clustering = model
            features = describe(model.settings.features)
            self.job.say(f"{len(memberships.maps)} clusters of {features}. {self.job.status.value}")

        self.job.start(work, finish)

    def _choose_preset(self, name: str) -> None:
        settings: Any = METHODS["fcm"].preset(name)
        self.form.load(settings)
        self._features.follow_preset(settings.features)
        self.refresh()

    def _ask_to_save(self) -> None:
        if path := ask_path("Save the model", "save", "*.rvm"):
            self.save(path)
