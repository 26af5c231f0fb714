"""The Evaluate widget."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from napari import Viewer

from retinal_vessels.analysis.eye import Analysis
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
from retinal_vessels.plugin.controls import Fold, ask_path, column, fill, new_table, row, tabs
from retinal_vessels.plugin.figures import save_evaluation
from retinal_vessels.plugin.forms import SettingsForm
from retinal_vessels.plugin.layer_choice import VESSELS, LayerChoice
from retinal_vessels.plugin.layers.styles import COVERS, tag_of
from retinal_vessels.plugin.magic import MagicStage
from retinal_vessels.plugin.plot import Plot, load_matplotlib
from retinal_vessels.progress import Progress
from retinal_vessels.vessels.segmentation import Segmentation


class EvaluateWidget(MagicStage):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._result = LayerChoice(
            self, "result", "The mask to score.", ["new result", VESSELS, "second observer"]
        )
        self._expert = LayerChoice(self, "expert", "The complete mask to score it by.", ["expert"])
        self.result, self.expert = self._result.box, self._expert.box
        self.form = SettingsForm(EvaluationSettings())
        self.table = new_table("Each result scored so far on this photograph.")
        self.plot = Plot(self.viewer, "ROC curves. A dot marks each mask's threshold.")
        self.scores: dict[str, Scores] = {}
        self._errors = np.zeros((0, 0), np.uint8)
        self._compared: tuple[object, object] = None, None
        self.main_button(
            "Evaluate",
            "Score inside the field of view, and show the errors. Run another method and press "
            "again to compare.",
            self._result.why_no_choice,
            self._expert.why_no_choice,
        )
        export = self.button("Export…", "Write the table as CSV.", self._ask, self._why_no_scores)
        figure = self.button(
            "Save figure…",
            "Write the curves and the error map for print.",
            self._ask_for_figure,
            self._why_no_scores,
        )
        self.lay_out(
            column(self.result, self.expert, labels=True),
            Fold("Advanced", self.form),
            pinned=row(self.call_button, export, figure),
            results=tabs(Scores=self.table, Curves=self.plot),
        )

    def run(self) -> None:
        target, eye_id = self.link.current()
        eye, settings = self.session.eye(eye_id), self.form.read()
        if self.result.value is self.expert.value:
            raise InputError("The result and the expert are the same layer. Choose another.")
        mask, truth, made_by = self._result.read(), self._expert.read(), self._model_result(eye)
        given = None if eye.record["fov"].correction else target.group.layers.get("FOV")
        fov = None if given is None else np.array(given.data) > 0
        name = _describe(made_by) if made_by else self._result.name
        compared = target.key, self.expert.value

        def work(progress: Progress) -> tuple[Scores, Bytes]:
            progress(0, "Scoring")
            inside = eye.fov if fov is None else fov
            result = (
                Segmentation(made_by.vessels.probability, mask > 0, inside) if made_by else mask
            )
            scores = evaluate(result, truth, inside, settings=settings)
            progress(0.4, "Comparing centrelines")
            scores.centrelines()
            load_matplotlib()
            return scores, error_map(result, truth, inside)

        def finish(outcome: tuple[Scores, Bytes]) -> Iterator[None]:
            from retinal_vessels.evaluation.plots import plot_roc

            if compared != self._compared:
                self._compared, self.scores = compared, {}
            self.scores.pop(name, None)
            scores, self._errors = outcome
            self.scores[name] = scores
            rows = [[score, *(getattr(s, score) for s in self.scores.values())] for score in SCORES]
            fill(self.table, ["", *(name.replace(", ", "\n") for name in self.scores)], rows)
            vessels = self.session.eye(eye_id).record["vessels"].value if target.is_open else None
            if target.is_open and vessels == eye.record["vessels"].value:
                target.group.hide(*COVERS, "strokes")
                target.group.show("errors", self._errors, target.plane)
            yield
            with self.plot.drawing() as axes:
                plot_roc(axes, self.scores)
            undefined = "".join(f" {score}: {why}." for score, why in scores.reasons.items())
            self.job.say(
                f"White: hit. Blue: missed. Green: false alarm. "
                f"Scored on {scores.protocol}.{undefined}"
            )
            self.refresh()

        self.job.start(work, finish)

    def export(self, path: Path) -> None:
        rows = [{"result": name, **scores.to_dict()} for name, scores in self.scores.items()]
        write_csv(path, rows, list(rows[0]))

    def save_figure(self, path: Path) -> None:
        scores, errors = dict(self.scores), self._errors
        self.job.start(
            lambda _: save_evaluation(path, scores, errors),
            lambda _: self.job.say(f"Saved {path.name}."),
        )

    def refresh(self) -> None:
        self._result.refresh()
        self._expert.refresh()
        target = self.link.target
        if self.scores and (target is None or target.key != self._compared[0]):
            self.scores = {}  # they are another photograph's
            fill(self.table, [], [])
            self.plot.erase()
        super().refresh()

    def _model_result(self, eye: Analysis) -> Analysis | None:
        """Return the eye that has the chosen mask's probability, if that is a model's own."""
        chosen, newer = self.result.value, self.session.new_result
        if chosen != VESSELS:
            is_new = tag_of(chosen).get("role") == "new result"
            return newer if is_new and newer and newer.record.id == eye.record.id else None
        probability = eye.record["probability"].value
        return (
            eye
            if probability and probability.at_hand and not eye.record["vessels"].correction
            else None
        )

    def _why_no_scores(self) -> str:
        return "" if self.scores else "Evaluate first."

    def _ask(self) -> None:
        if path := ask_path("Export the scores", "save", "*.csv"):
            self.export(path)

    def _ask_for_figure(self) -> None:
        if path := ask_path("Save the figure", "save", "*.png"):
            self.save_figure(path)


def _describe(eye: Analysis) -> str:
    maker = eye.record["vessels"].maker
    settings = getattr(eye.models.get(maker), "settings", None)
    return f"{maker.partition(' ')[0]} {getattr(settings, 'features', '')}".strip()
