"""The Evaluate widget."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from retinal_vessels.arrays import Bytes
from retinal_vessels.errors import InputError
from retinal_vessels.evaluation.scores import (
    SCORES,
    EvaluationSettings,
    Scores,
    error_map,
    evaluate,
)
from retinal_vessels.io.tables import write_csv
from retinal_vessels.plugin.controls import SettingsForm, Table, ask_path, column, fold, native, row
from retinal_vessels.plugin.layer_choice import LayerChoice
from retinal_vessels.plugin.plot import Plot, load_matplotlib
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.progress import Progress
from retinal_vessels.segmentation import Segmentation


class EvaluateWidget(Stage):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.result = LayerChoice(
            self.workspace,
            "result",
            "The mask to score.",
            ["vessels", "final mask", "second observer"],
        )
        self.truth = LayerChoice(
            self.workspace, "expert", "The complete mask to score it by.", ["expert"]
        )
        self.form = SettingsForm(EvaluationSettings())
        self.table = Table("Each result scored so far on this photograph.", 250)
        self.plot = Plot(self.viewer, "ROC curves. A dot marks each mask's threshold.")
        self.scores: dict[str, Scores] = {}
        self._compared: tuple[object, object] = None, None
        self.run_button = self.button(
            "Evaluate",
            "Score inside the field of view, and show the errors. Run another method and press "
            "again to compare.",
            self.run,
            self.has_photograph,
            self.result.is_chosen,
            self.truth.is_chosen,
        )
        export = self.button(
            "Export…",
            "Write the table as CSV.",
            self._ask,
            lambda: "" if self.scores else "Evaluate first.",
        )
        self.lay_out(
            column(self.result.box, self.truth.box, labels=True),
            fold("Advanced", self.form),
            row(self.run_button, export),
            native(self.table),
            self.plot,
        )

    def run(self) -> None:
        target, entry = self.workspace.current()
        layer, settings = self.result.box.value, self.form.read()
        if layer is self.truth.box.value:
            raise InputError("The result and the expert are the same layer. Choose another.")
        mask, truth = (np.array(target.read(c.box.value)) for c in (self.result, self.truth))
        given = target.find("FOV")
        fov = np.array(target.read(given)) > 0 if given is not None and not entry.fov else None
        name, probability, shown = layer.name, None, self.workspace.shown
        is_ours = layer is target.find("vessels") and not target.is_edited(layer)
        if is_ours and (grey := target.find("probability")) is not None:
            probability = target.read(grey)
            name = _describe(shown.model) if shown and shown.key == target.key else name
        compared = target.key, self.truth.box.value

        def work(progress: Progress) -> tuple[Scores, Bytes]:
            progress(0, "Scoring")
            inside = entry.photograph.fov if fov is None else fov
            result = mask if probability is None else Segmentation(probability, mask > 0, inside)
            scores = evaluate(result, truth, inside, settings=settings)
            progress(0.4, "Comparing centrelines")
            scores.centrelines()
            load_matplotlib()
            return scores, error_map(result, truth, inside)

        def finish(outcome: tuple[Scores, Bytes]) -> Iterator[None]:
            from retinal_vessels.evaluation.plots import plot_roc

            if compared != self._compared:
                self._compared, self.scores = compared, {}
            self.scores[name] = scores = outcome[0]
            rows = [[score, *(getattr(s, score) for s in self.scores.values())] for score in SCORES]
            self.table.fill(["", *self.scores], rows)
            if target.is_open:
                target.put("errors", outcome[1])
            yield
            with self.plot.drawing() as axes:
                plot_roc(axes, self.scores)
            undefined = "".join(f" {score}: {why}." for score, why in scores.reasons.items())
            self.job.say(
                f"White: hit. Blue: missed. Orange: false alarm. "
                f"Scored on {scores.protocol}.{undefined}"
            )
            self.refresh()

        self.job.start(work, finish)

    def export(self, path: Path) -> None:
        rows = [{"result": name, **scores.to_dict()} for name, scores in self.scores.items()]
        write_csv(path, rows, list(rows[0]))

    def refresh(self) -> None:
        self.result.refresh()
        self.truth.refresh()
        target = self.workspace.target
        if self.scores and (target is None or target.key != self._compared[0]):
            self.scores = {}  # they are another photograph's
            self.table.hide()
            self.plot.native.hide()
        super().refresh()

    def _ask(self) -> None:
        if path := ask_path("Export the scores", "save", "*.csv"):
            self.export(path)


def _describe(model: Any) -> str:
    return f"{model.method} {getattr(model.settings, 'features', '')}".strip()
