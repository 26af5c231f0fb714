"""The FCM clustering widget."""

from pathlib import Path
from typing import Any

from napari import Viewer

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.arrays import Bytes
from retinal_vessels.plugin.controls.fields import asking
from retinal_vessels.plugin.controls.layout import Fold, column, row
from retinal_vessels.plugin.layers.series import Series, series_of
from retinal_vessels.plugin.session.segmenting import segmented
from retinal_vessels.plugin.stage.features import describe
from retinal_vessels.plugin.stage.jobs import job, next_turn, with_progress
from retinal_vessels.plugin.stage.magic import MagicStage
from retinal_vessels.plugin.stage.method_form import MethodForm
from retinal_vessels.plugin.stage.results import ResultView
from retinal_vessels.plugin.widgets.script import script_button
from retinal_vessels.progress import Progress
from retinal_vessels.vessels.registry import METHODS
from retinal_vessels.vessels.segmentation import THRESHOLD


class FcmWidget(MagicStage):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._method = method = MethodForm(self.link, "fcm", hidden=["seed"])
        self.preset, self.features, self.form = method.preset, method.features, method.form
        self._results = ResultView(self)
        self.main_button("Cluster", "Show memberships, clusters and vessels.")
        self.save_button = self.button(
            "Save model…",
            "Write these settings as an .rvm file.",
            asking(self.save, "Save the model", "save", "*.rvm"),
        )
        self.script_button = script_button(self)
        self.preset.picked.connect(lambda: method.start_afresh("fcm"))
        self.lay_out(
            column(self.preset, self.features, method.about, labels=True),
            Fold("Advanced", self.form),
            row(self.save_button, self.script_button),
            pinned=self.call_button,
        )

    def model(self) -> Any:
        """Return fuzzy C-means with the settings as they are filled in."""
        return METHODS["fcm"].model(self._method.read())

    def save(self, path: Path) -> None:
        self.model().save(path)
        self.status.say(f"Saved {path.name}.")

    def follow(self) -> None:
        self._method.follow()

    @job
    async def run(self) -> None:
        target, eye = self.link.current()
        request, model = self.session.request(eye.record.id), self.model()
        memberships, clusters = await with_progress(_clusters, model, request.eye)
        found = await with_progress(segmented, request.eye, model, THRESHOLD, False)
        if target.is_open:
            target.group.put_series("memberships", memberships, target.plane, "cluster")
        await next_turn()
        target.put("clusters", clusters)
        await next_turn()
        await self._results.show(target, request, found)
        self.link.clustering = model
        features = describe(model.settings.features)
        self.status.say(f"{len(memberships.maps)} clusters of {features}. {self.status.value}")


def _clusters(model: Any, eye: Analysis, progress: Progress) -> tuple[Series, Bytes]:
    memberships, clusters = model.clusters(eye.photograph, progress)
    return series_of(eye.photograph.working(model.settings.diameter), memberships), clusters
