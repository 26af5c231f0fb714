"""The Segment widget."""

from collections.abc import Iterator

from magicgui.widgets import CheckBox
from napari import Viewer

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.errors import InputError
from retinal_vessels.plugin.controls import column, row, threshold_slider
from retinal_vessels.plugin.layers.groups import Target
from retinal_vessels.plugin.magic import MagicStage
from retinal_vessels.plugin.models import ModelChoice
from retinal_vessels.plugin.session import cut_at, segmented
from retinal_vessels.progress import Progress
from retinal_vessels.vessels.api import ModelLike
from retinal_vessels.vessels.model import Model
from retinal_vessels.vessels.registry import load_model


class SegmentWidget(MagicStage):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._models = ModelChoice(self.link)
        self.model = self._models.box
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
        self._run_on([*(other for other in planes if other != target), target], self._models.read())

    def refresh(self) -> None:
        super().refresh()
        self._models.refresh()
        if (result := self._result()) and not self.job.busy:
            with self.threshold.changed.blocked():
                self.threshold.value = result.record.recipe.threshold

    def _run_on(self, targets: list[Target], chosen: ModelLike) -> None:
        target, *rest = targets
        assert target.eye_id
        request = self.session.request(target.eye_id)
        threshold, best = round(self.threshold.value, 2), self.best.value

        def work(progress: Progress) -> Analysis:
            return segmented(request.eye, load_model(chosen), threshold, best, progress)

        def finish(found: Analysis) -> Iterator[None]:
            yield from self.show_result(target, request, found)
            if rest and target.is_open:
                self._run_on(rest, chosen)

        self.job.start(work, finish)

    def _result(self) -> Analysis | None:
        """The newest result for this eye, whether or not it has become the eye's mask."""
        eye, newer = self.eye, self.session.new_result
        if eye and newer and newer.record.id == eye.record.id:
            return newer
        return eye if eye and eye.record["vessels"].predicted else None

    def _cut(self) -> None:
        with self.job.reporting():
            self.link.sync()
            if (result := self._result()) is None:
                return
            target, eye_id = self.link.current()
            probability = result.record["probability"].value
            if probability and probability.at_hand:
                found = cut_at(result, round(self.threshold.value, 2))
                steps = self.show_result(target, self.session.request(eye_id), found)
                next(steps, None)  # the mask alone, since the probability has not changed
            elif isinstance(model := result.models.get(result.record["vessels"].maker), Model):
                self._run_on([target], model)
            else:
                raise InputError("The probability of this result has gone. Press Segment.")
