"""Cross-validation and the training curves, inside the Train widget."""

from typing import TYPE_CHECKING, Any

from retinal_vessels.plugin.controls import Table, column, native, row
from retinal_vessels.plugin.plot import Plot, load_matplotlib
from retinal_vessels.progress import Progress

if TYPE_CHECKING:
    from retinal_vessels.plugin.widgets.train import TrainWidget


class Experiments:
    """`panel` holds the controls. They work on the Train widget's labels, settings and model."""

    def __init__(self, train: "TrainWidget") -> None:
        self._train = train
        self.table = Table("Cross-validated scores.", 90)
        self.plot = Plot(train.viewer, "The last curve asked for.")
        needs = train.has_photograph, self._is_classifier
        self.validate_button = train.button(
            "Cross-validate",
            "Score 5 folds, split by photograph if several are painted.",
            lambda: self.validate(search=False),
            *needs,
        )
        self.search_button = train.button(
            "Search",
            "Cross-validate around C and the kernel's parameters, and fill in the best.",
            lambda: self.validate(search=True),
            *needs,
        )
        self.variance_button = train.button(
            "PCA curve",
            "Plot the variance by component.",
            lambda: self.draw("variance"),
            lambda: self._model_is("svm", "gmm"),
        )
        self.mdl_button = train.button(
            "MDL curve",
            "Plot each class's description length.",
            lambda: self.draw("mdl"),
            lambda: self._model_is("gmm"),
        )
        self.panel = column(
            row(self.validate_button, self.search_button),
            row(self.variance_button, self.mdl_button),
            native(self.table),
            self.plot,
        )

    def validate(self, *, search: bool) -> None:
        train = self._train
        examples = train.examples() or train.workspace.project.examples()
        method, settings = train.method.value, train.form.read()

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
            self.table.fill(list(scores.columns), list(scores.itertuples(index=False)))
            train.job.say(table["protocol"][0] + (". The best is filled in." if best else "."))
            if best:
                train.form.load(settings.changed(**best))
                with self.plot.drawing() as axes:
                    plot_search(axes, table)

        train.job.start(work, finish)

    def draw(self, curve: str) -> None:
        model: Any = self._train.workspace.project.model

        def finish(_: None) -> None:
            from retinal_vessels.evaluation import plots

            with self.plot.drawing() as axes:
                if curve == "mdl":
                    plots.plot_mdl(axes, model.mdl())
                else:
                    plots.plot_variance(axes, model.projection.explained, model.settings.components)

        self._train.job.start(lambda _: load_matplotlib(), finish)

    def _is_classifier(self) -> str:
        return "Choose the SVM or the GMM first." if self._train.method.value == "refine" else ""

    def _model_is(self, *methods: str) -> str:
        model = self._train.workspace.project.model
        names = " or ".join(method.upper() for method in methods)
        return "" if model and model.method in methods else f"Train a model with the {names} first."
