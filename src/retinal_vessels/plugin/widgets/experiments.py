"""Cross-validation and the training curves, inside the Train widget."""

from collections.abc import Callable
from typing import Any

import numpy as np
from magicgui.widgets import Widget

from retinal_vessels.plugin.controls import Fold, fill, new_table, row, tabs
from retinal_vessels.plugin.forms import SettingsForm
from retinal_vessels.plugin.plot import Plot, load_matplotlib
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.progress import Progress
from retinal_vessels.vessels.examples import Example


class Experiments:
    """`fold` holds the controls, and `tabs` what they find, if they have `found` anything.

    They work on the stage's `method`, its `settings` and their `form`, and its `examples` or else
    the strokes.
    """

    def __init__(
        self,
        stage: Stage,
        form: SettingsForm,
        method: Callable[[], str],
        settings: Callable[[], Any],
        examples: Callable[[], list[Example] | None],
    ) -> None:
        self._stage, self._form, self._method, self._examples = stage, form, method, examples
        self._settings = settings
        self.table = new_table("Cross-validated scores.")
        self.plot = Plot(stage.viewer, "The last curve asked for.")
        self.tabs = tabs(Scores=self.table, Curve=self.plot)
        self.found = False
        needs = stage.why_no_photograph, self._why_no_classifier
        self.validate_button = stage.button(
            "Cross-validate",
            "Score 5 folds, split by photograph if several are painted.",
            lambda: self.validate(search=False),
            *needs,
        )
        self.search_button = stage.button(
            "Search",
            "Cross-validate around C and the kernel's parameters, and fill in the best.",
            lambda: self.validate(search=True),
            *needs,
        )
        self.variance_button = stage.button(
            "PCA curve",
            "Plot the variance by component.",
            self.draw_variance,
            lambda: self._why_no_model("svm", "gmm"),
        )
        self.mdl_button = stage.button(
            "MDL curve",
            "Plot each class's description length against its number of components.",
            self.draw_mdl,
            lambda: self._why_no_model("gmm"),
        )
        self.fold = Fold(
            "Experiments",
            row(self.validate_button, self.search_button),
            row(self.variance_button, self.mdl_button),
        )

    def validate(self, *, search: bool) -> None:
        examples = self._examples() or self._stage.session.project().examples()
        method, settings = self._method(), self._settings()

        def work(progress: Progress) -> tuple[Any, dict[str, Any]]:
            from retinal_vessels.evaluation import validation

            load_matplotlib()
            grid = validation.search_grid(settings) if search else None
            table = validation.cross_validate(
                examples, method, grid=grid, progress=progress, **settings.to_dict()
            )
            return table, validation.best_settings(table)

        def finish(outcome: tuple[Any, dict[str, Any]]) -> None:
            from retinal_vessels.evaluation.plots import plot_search

            table, best = outcome
            scores = table.drop(columns="protocol")
            self._reveal(self.table)
            fill(self.table, list(scores.columns), list(scores.itertuples(index=False)))
            self._stage.job.say(
                table["protocol"][0] + (". The best is filled in." if best else ".")
            )
            if best:
                self._form.load(settings.changed(**best))
                with self.plot.drawing() as axes:
                    plot_search(axes, table)

        self._stage.job.start(work, finish)

    def draw_variance(self) -> None:
        model: Any = self._stage.session.training.model

        def finish(_: None) -> None:
            from retinal_vessels.evaluation.plots import plot_variance

            self._reveal(self.plot)
            with self.plot.drawing() as axes:
                plot_variance(axes, model.projection.explained, model.settings.components)

        self._stage.job.start(lambda _: load_matplotlib(), finish)

    def draw_mdl(self) -> None:
        """Plot the model's own search. One on strokes has made none, so that is done now."""
        model: Any = self._stage.session.training.model
        examples, project = self._examples(), self._stage.session.project()
        kept = np.bincount(model.mixtures.is_vessel)
        was_searched = np.count_nonzero(model.mixtures.mdl, axis=1).min() > 1

        def work(progress: Progress) -> Any:
            from retinal_vessels.evaluation.validation import mdl_curve

            load_matplotlib()
            if was_searched:
                return model.mdl()
            return mdl_curve(examples or project.examples(), model.settings, progress)

        def finish(curve: Any) -> None:
            from retinal_vessels.evaluation.plots import plot_mdl

            self._reveal(self.plot)
            with self.plot.drawing() as axes:
                plot_mdl(axes, curve)
            note = "" if was_searched else " Strokes count for less there, since they are alike."
            self._stage.job.say(f"The model has {kept[1]} + {kept[0]} components.{note}")

        self._stage.job.start(work, finish)

    def _reveal(self, result: Widget) -> None:
        self.found = self.fold.is_open = True
        self._stage.refresh_soon.start()
        self.tabs.setCurrentWidget(result.native)

    def _why_no_classifier(self) -> str:
        return "Choose the SVM or the GMM first." if self._method() == "refine" else ""

    def _why_no_model(self, *methods: str) -> str:
        model = self._stage.session.training.model
        names = " or ".join(method.upper() for method in methods)
        return "" if model and model.method in methods else f"Train a model with the {names} first."
