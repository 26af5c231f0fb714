"""The Evaluate widget."""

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
from retinal_vessels.plugin.controls.fields import asking
from retinal_vessels.plugin.controls.forms import SettingsForm
from retinal_vessels.plugin.controls.layout import Fold, column, row, tabs
from retinal_vessels.plugin.controls.plot import Plot, load_matplotlib
from retinal_vessels.plugin.controls.table import TextTable
from retinal_vessels.plugin.layers.figures import save_evaluation
from retinal_vessels.plugin.layers.roles import COVERS, tag_of
from retinal_vessels.plugin.session.segmenting import has_probability, probability_of
from retinal_vessels.plugin.stage.jobs import job, next_turn, with_progress
from retinal_vessels.plugin.stage.layer_choice import VESSELS, LayerChoice
from retinal_vessels.plugin.stage.magic import MagicStage
from retinal_vessels.progress import Progress
from retinal_vessels.vessels.segmentation import Segmentation


class EvaluateWidget(MagicStage):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.result = LayerChoice(
            self, "result", "The mask to score.", ["new result", VESSELS, "second observer"]
        )
        self.expert = LayerChoice(self, "expert", "The complete mask to score it by.", ["expert"])
        self.form = SettingsForm(EvaluationSettings())
        self.table = TextTable("Each result scored so far on this photograph.")
        self.plot = Plot(self.viewer, "ROC curves. A dot marks each mask's threshold.")
        self.scores: dict[str, Scores] = {}
        self._errors = np.zeros((0, 0), np.uint8)
        self._compared: tuple[object, object] = None, None
        self.main_button(
            "Evaluate",
            "Score inside the field of view, and show the errors. Run another method and press "
            "again to compare.",
            self.result.why_no_choice,
            self.expert.why_no_choice,
        )
        export = self.button(
            "Export…",
            "Write the table as CSV.",
            asking(self.export, "Export the scores", "save", "*.csv"),
            self._why_no_scores,
        )
        figure = self.button(
            "Save figure…",
            "Write the curves and the error map for print.",
            asking(self.save_figure, "Save the figure", "save", "*.png"),
            self._why_no_scores,
        )
        self.lay_out(
            column(self.result, self.expert, labels=True),
            Fold("Advanced", self.form),
            pinned=row(self.call_button, export, figure),
            results=tabs(Scores=self.table, Curves=self.plot),
        )

    @job
    async def run(self) -> None:
        (target, eye), settings = self.link.current(), self.form.read()
        if self.result.value is self.expert.value:
            raise InputError("The result and the expert are the same layer. Choose another.")
        mask, truth, made_by = self.result.read(), self.expert.read(), self._model_result(eye)
        given = None if eye.record["fov"].correction else target.group.layers.get("FOV")
        fov = None if given is None else np.array(given.data) > 0
        name = _describe(made_by) if made_by else self.result.current_choice
        compared = target.key, self.expert.value

        def score(progress: Progress) -> tuple[Scores, Bytes]:
            progress(0, "Scoring")
            inside = eye.fov if fov is None else fov
            if made_by:
                result = Segmentation(probability_of(made_by), mask > 0, inside)
                scores = evaluate(result, truth, fov, settings=settings)
            else:
                scores = evaluate(mask, truth, inside, settings=settings)
            progress(0.4, "Comparing centrelines")
            scores.centrelines()
            load_matplotlib()
            return scores, error_map(mask, truth, inside)

        scores, self._errors = await with_progress(score)
        if compared != self._compared:
            self._compared, self.scores = compared, {}
        self.scores.pop(name, None)  # so that the newest comes last
        self.scores[name] = scores
        rows = [[kind, *(getattr(one, kind) for one in self.scores.values())] for kind in SCORES]
        self.table.fill(["", *(name.replace(", ", "\n") for name in self.scores)], rows)
        vessels = eye.record["vessels"].value
        if target.is_open and self.session.eye(eye.record.id).record["vessels"].value == vessels:
            target.group.hide(*COVERS, "strokes")
            target.show("errors", self._errors)
        await next_turn()
        self._plot_curves()
        undefined = "".join(f" {kind}: {why}." for kind, why in scores.reasons.items())
        self.status.say(
            f"White: hit. Blue: missed. Green: false alarm. Scored on {scores.protocol}.{undefined}"
        )

    def export(self, path: Path) -> None:
        rows = [{"result": name, **scores.to_dict()} for name, scores in self.scores.items()]
        write_csv(path, rows, list(rows[0]))

    def save_figure(self, path: Path) -> None:
        self.write(path, save_evaluation, dict(self.scores), self._errors)

    def follow(self) -> None:
        target = self.link.target
        if self.scores and (target is None or target.key != self._compared[0]):
            self.scores, self._errors = {}, self._errors[:0].copy()  # another photograph's
            self.table.fill()
            self.plot.erase()

    def _plot_curves(self) -> None:
        from retinal_vessels.evaluation.plots import plot_roc

        with self.plot.drawing() as axes:
            plot_roc(axes, self.scores)

    def _model_result(self, eye: Analysis) -> Analysis | None:
        """Return the eye that has the chosen mask's probability, if that is a model's own."""
        if self.result.value != VESSELS:
            is_new = tag_of(self.result.value).get("role") == "new result"
            return self.session.newer_result(eye) if is_new else None
        is_models = has_probability(eye) and not eye.record["vessels"].correction
        return eye if is_models else None

    def _why_no_scores(self) -> str:
        return "" if self.scores else "Evaluate first."


def _describe(eye: Analysis) -> str:
    maker = eye.record["vessels"].maker
    settings = getattr(eye.models.get(maker), "settings", None)
    return f"{maker.partition(' ')[0]} {getattr(settings, 'features', '')}".strip()
