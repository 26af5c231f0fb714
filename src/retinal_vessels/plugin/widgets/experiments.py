"""Cross-validation and the training curves, inside the Train widget."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import Widget

from retinal_vessels.methods.examples import Example
from retinal_vessels.plugin.controls import column, fill, new_table, row, tabs
from retinal_vessels.plugin.forms import SettingsForm
from retinal_vessels.plugin.plot import Plot, load_matplotlib
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.progress import Progress


class Experiments:
    """`panel` holds the controls, and `tabs` what they find.

    They work on the stage's `method`, its settings in `form`, and its `examples` or the strokes.
    """

    def __init__(
        self,
        stage: Stage,
        form: SettingsForm,
        method: Callable[[], str],
        examples: Callable[[], list[Example] | None],
    ) -> None:
        self._stage, self._form, self._method, self._examples = stage, form, method, examples
        self.table = new_table("Cross-validated scores.")
        self.plot = Plot(stage.viewer, "The last curve asked for.")
        self.tabs = tabs(Scores=self.table, Curve=self.plot)
        self.tabs.hide()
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
            lambda: self.draw("variance"),
            lambda: self._why_no_model("svm", "gmm"),
        )
        self.mdl_button = stage.button(
            "MDL curve",
            "Plot each class's description length.",
            lambda: self.draw("mdl"),
            lambda: self._why_no_model("gmm"),
        )
        self.panel = column(
            row(self.validate_button, self.search_button),
            row(self.variance_button, self.mdl_button),
        )

    def validate(self, *, search: bool) -> None:
        examples = self._examples() or self._stage.session.project().examples()
        method, settings = self._method(), self._form.read()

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

    def draw(self, curve: str) -> None:
        model: Any = self._stage.session.training.model

        def finish(_: None) -> None:
            from retinal_vessels.evaluation import plots

            self._reveal(self.plot)
            with self.plot.drawing() as axes:
                if curve == "mdl":
                    plots.plot_mdl(axes, model.mdl())
                else:
                    plots.plot_variance(axes, model.projection.explained, model.settings.components)

        self._stage.job.start(lambda _: load_matplotlib(), finish)

    def _reveal(self, result: Widget) -> None:
        self.tabs.show()
        self.tabs.setCurrentWidget(result.native)

    def _why_no_classifier(self) -> str:
        return "Choose the SVM or the GMM first." if self._method() == "refine" else ""

    def _why_no_model(self, *methods: str) -> str:
        model = self._stage.session.training.model
        names = " or ".join(method.upper() for method in methods)
        return "" if model and model.method in methods else f"Train a model with the {names} first."
