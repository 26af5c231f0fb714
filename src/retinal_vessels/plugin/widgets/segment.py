"""The Segment widget."""

from magicgui.widgets import CheckBox
from napari import Viewer

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.plugin.controls.fields import threshold_slider
from retinal_vessels.plugin.controls.layout import column, row
from retinal_vessels.plugin.layers.groups import Target
from retinal_vessels.plugin.session.segmenting import cut_at, model_of, segmented
from retinal_vessels.plugin.stage.jobs import background, job, with_progress
from retinal_vessels.plugin.stage.magic import MagicStage
from retinal_vessels.plugin.stage.model_choice import ModelChoice
from retinal_vessels.plugin.stage.results import ResultView
from retinal_vessels.vessels.api import ModelLike
from retinal_vessels.vessels.registry import load_model


class SegmentWidget(MagicStage):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.model, self._results = ModelChoice(self), ResultView(self)
        self.threshold = threshold_slider()
        self.best = CheckBox(
            text="best", tooltip="Average four flips. It takes four times as long."
        )
        self.main_button("Segment", "Find the vessels, in every image of a stack.")
        self.threshold.changed.connect(self._cut)
        self.lay_out(
            column(self.model, self.threshold, labels=True), pinned=row(self.call_button, self.best)
        )

    def run(self) -> None:
        target, _ = self.link.current()
        planes = [Target(target.group, *entry) for entry in target.group.eyes.items()]
        self._run_on([*(other for other in planes if other != target), target], self.model.read())

    def follow(self) -> None:
        if (result := self._result()) and not self.job.busy:
            with self.threshold.changed.blocked():
                self.threshold.value = result.record.recipe.threshold

    @job
    async def _run_on(self, targets: list[Target], chosen: ModelLike) -> None:
        threshold, best = round(self.threshold.value, 2), self.best.value
        for target in targets:
            if not (target.is_open and target.eye_id):
                return
            request = self.session.request(target.eye_id)
            model = await background(load_model, chosen)
            found = await with_progress(segmented, request.eye, model, threshold, best)
            await self._results.show(target, request, found)

    def _result(self) -> Analysis | None:
        """The newest result for this eye, whether or not it has become the eye's mask."""
        eye = self.eye
        own = eye if eye and eye.record["vessels"].predicted else None
        return self.session.newer_result(eye) or own

    def _cut(self) -> None:
        with self.status.reporting():
            self.link.sync()
            if (result := self._result()) is None:
                return
            target, eye = self.link.current()
            probability = result.record["probability"].value
            if probability and probability.at_hand:
                found = cut_at(result, round(self.threshold.value, 2))
                self._results.show_mask(target, self.session.request(eye.record.id), found)
            else:
                self._run_on([target], model_of(result))
