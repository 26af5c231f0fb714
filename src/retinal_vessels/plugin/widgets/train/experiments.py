"""Cross-validation and the training curves, inside the Train widget."""

from types import ModuleType
from typing import Any

import numpy as np
from magicgui.widgets import Widget

from retinal_vessels.plugin.controls.layout import Fold, row, tabs
from retinal_vessels.plugin.controls.plot import Plot, load_matplotlib
from retinal_vessels.plugin.controls.table import TextTable
from retinal_vessels.plugin.stage.jobs import background, job, with_progress
from retinal_vessels.plugin.stage.method_form import MethodForm
from retinal_vessels.plugin.stage.stage import Part, Stage
from retinal_vessels.plugin.widgets.train.sources import Sources


class Experiments(Part):
    """`fold` holds the controls, and `tabs` what they find, if they have `found` anything.

    They work on the `method` that is filled in, and on the chosen `sources`.
    """

    def __init__(self, stage: Stage, method: MethodForm, sources: Sources) -> None:
        super().__init__(stage, stage.job)
        self._method, self._sources = method, sources
        self.table = TextTable("Cross-validated scores.")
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

    @job
    async def validate(self, *, search: bool) -> None:
        examples = self._sources.examples(self.stage.session.project())
        method, settings = self._method.name, self._method.read()
        validation, plots = await background(_import_experiments)
        grid = validation.search_grid(settings) if search else None
        chosen = await background(examples)
        table = await with_progress(
            validation.cross_validate, chosen, method, grid=grid, **settings.to_dict()
        )
        best, scores = validation.best_settings(table), table.drop(columns="protocol")
        self._reveal(self.table)
        self.table.fill(list(scores.columns), scores.itertuples(index=False))
        self.status.say(table["protocol"][0] + (". The best is filled in." if best else "."))
        if best:
            self._method.form.load(settings.changed(**best))
            with self.plot.drawing() as axes:
                plots.plot_search(axes, table)

    @job
    async def draw_variance(self) -> None:
        model: Any = self.stage.session.training.model
        _, plots = await background(_import_experiments)
        self._reveal(self.plot)
        with self.plot.drawing() as axes:
            plots.plot_variance(axes, model.projection.explained, model.settings.components)

    @job
    async def draw_mdl(self) -> None:
        """Plot the model's own search. One on strokes has made none, so that is done now."""
        model: Any = self.stage.session.training.model
        examples = self._sources.examples(self.stage.session.project())
        validation, plots = await background(_import_experiments)
        if np.count_nonzero(model.mixtures.mdl, axis=1).min() > 1:
            curve, note = await background(model.mdl), ""
        else:
            chosen = await background(examples)
            curve = await with_progress(validation.mdl_curve, chosen, model.settings)
            note = " Strokes count for less there, since they are alike."
        self._reveal(self.plot)
        with self.plot.drawing() as axes:
            plots.plot_mdl(axes, curve)
        kept = np.bincount(model.mixtures.is_vessel)
        self.status.say(f"The model has {kept[1]} + {kept[0]} components.{note}")

    def _reveal(self, result: Widget) -> None:
        self.found = self.fold.is_open = True
        self.stage.refresh_soon.start()
        self.tabs.setCurrentWidget(result.native)

    def _why_no_classifier(self) -> str:
        return "Choose the SVM or the GMM first." if self._method.name == "refine" else ""

    def _why_no_model(self, *methods: str) -> str:
        model = self.stage.session.training.model
        names = " or ".join(method.upper() for method in methods)
        return "" if model and model.method in methods else f"Train a model with the {names} first."


def _import_experiments() -> tuple[ModuleType, ModuleType]:
    """These imports are slow, so a job does them in the background."""
    from retinal_vessels.evaluation import plots, validation

    load_matplotlib()
    return validation, plots
