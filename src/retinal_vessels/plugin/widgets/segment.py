"""The Segment widget."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from magicgui.widgets import CheckBox

from retinal_vessels.methods.api import segment
from retinal_vessels.methods.model import Model
from retinal_vessels.methods.registry import load_model
from retinal_vessels.plugin.controls import column, row, threshold_slider
from retinal_vessels.plugin.models import ModelChoice
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.plugin.target import Target
from retinal_vessels.progress import Progress
from retinal_vessels.segmentation import Segmentation


class SegmentWidget(Stage):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.model = ModelChoice(self.workspace)
        self.threshold = threshold_slider()
        self.best = CheckBox(
            text="best", tooltip="Average four flips. It takes four times as long."
        )
        self.run_button = self.button(
            "Segment", "Find the vessels, in every image of a stack.", self.run, self.has_photograph
        )
        self.threshold.changed.connect(self._cut)
        self.lay_out(
            column(self.model.box, self.threshold, labels=True), row(self.run_button, self.best)
        )

    def run(self) -> None:
        target, _ = self.workspace.current()
        others = [plane for plane in target.planes if plane != target]
        self._run_on([*others, target])

    def refresh(self) -> None:
        super().refresh()
        self.model.refresh()
        if not self.has_result() and self.workspace.shown:
            with self.threshold.changed.blocked():
                self.threshold.value = self.workspace.shown.result.provenance["threshold"]

    def _run_on(self, targets: list[Target]) -> None:
        target, *rest = targets
        photograph = self.workspace.entry(target).photograph
        chosen, threshold, best = self.model.read(), self._threshold(), self.best.value

        def work(progress: Progress) -> tuple[Segmentation, Model[Any]]:
            model = load_model(chosen)
            options: dict[str, Any] = {"threshold": threshold, "best": best, "warn": False}
            return segment(photograph, model, progress=progress, **options), model

        def finish(outcome: tuple[Segmentation, Model[Any]]) -> Iterator[None]:
            yield from self.show_result(target, *outcome)
            if rest and target.is_open:
                self._run_on(rest)

        self.job.start(work, finish)

    def _threshold(self) -> float:
        return round(self.threshold.value, 2)

    def _cut(self) -> None:
        target, shown = self.workspace.target, self.workspace.shown
        if target and shown and shown.key == target.key:
            result = shown.result.at_threshold(self._threshold())
            self.workspace.shown = replace(shown, result=result)
            target.put("vessels", result.mask)
        elif target and (layer := target.find("probability")) is not None:
            target.put("vessels", target.read(layer) >= self._threshold())
