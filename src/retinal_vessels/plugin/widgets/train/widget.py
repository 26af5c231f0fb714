"""The Train classifier widget: paint, and see the result."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from magicgui.widgets import CheckBox
from napari import Viewer

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.arrays import Floats
from retinal_vessels.painting.aids import uncertainty
from retinal_vessels.plugin.controls.fields import Choice, Text, asking
from retinal_vessels.plugin.controls.layout import Fold, column, heading, native, row
from retinal_vessels.plugin.layers.groups import Target
from retinal_vessels.plugin.session.segmenting import probability_of, segmented_live
from retinal_vessels.plugin.stage.jobs import background, job, with_progress
from retinal_vessels.plugin.stage.magic import MagicStage
from retinal_vessels.plugin.stage.method_form import MethodForm
from retinal_vessels.plugin.stage.results import ResultView
from retinal_vessels.plugin.tools.buttons import CorrectionTools
from retinal_vessels.plugin.tools.importing import import_labels
from retinal_vessels.plugin.tools.table import MASK_TOOLS
from retinal_vessels.plugin.widgets.script import script_button
from retinal_vessels.plugin.widgets.train.experiments import Experiments
from retinal_vessels.plugin.widgets.train.learnt import Learnt, PaintedCounts, describe_model
from retinal_vessels.plugin.widgets.train.sources import Sources
from retinal_vessels.progress import Progress, between
from retinal_vessels.vessels.model import Model
from retinal_vessels.vessels.registry import DEFAULT_MODEL, METHODS, load_model

_METHODS = [("SVM", "svm"), ("GMM", "gmm"), ("Refine the network", "refine")]
_BRUSHES = ("Vessel", "Background", "Erase strokes")


class TrainWidget(MagicStage):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, status_lines=2)
        self.method = Choice(
            "method", _METHODS, "Learn from Gabor features, or correct the built-in network."
        )
        self._method = method = MethodForm(self.link, self.method.value)
        self.preset, self.features, self.form = method.preset, method.features, method.form
        self._sources = Sources(self.link)
        self.source, self.layers = self._sources.labels, self._sources.layers
        self.live = CheckBox(text="live", value=True, tooltip="Train again after every stroke.")
        self.uncertainty = CheckBox(
            text="uncertainty", tooltip="Show where a stroke would help most."
        )
        self.tools = CorrectionTools(self, (*_BRUSHES, *MASK_TOOLS))
        self.painted, self.learnt = PaintedCounts(self), Learnt(self)
        self.experiments = Experiments(self, method, self._sources)
        self._results, self._importing = ResultView(self), self.side_job(in_order=True)
        self.model_name = Text()
        self._loaded: tuple[Model[Any] | None, str] = None, ""  # a model from a file, and its name
        self._applied_to: object = None
        self._form_choices: object = None
        self._trained_on: object = None  # the features and layers that live training last saw
        self.main_button("Train", "Learn, and show the result.")
        self.apply_button = self.button(
            "Apply",
            "Run the model on this photograph.",
            self.apply,
            self.why_no_photograph,
            self.why_no_model,
        )
        self.save_button = self.button(
            "Save model…",
            "Write an .rvm file.",
            asking(self.save, "Save the model", "save", "*.rvm"),
            self._why_not_saved,
        )
        self.script_button = script_button(self)
        load = self.button(
            "Load…", "Read an .rvm file.", asking(self.load, "Load a model", "open", "*.rvm")
        )
        import_button = self.button(
            "Import…",
            "Take a mask or strokes from a file as labels.",
            asking(self.import_labels, "Import labels", "open"),
            self.why_no_photograph,
        )
        self.method.picked.connect(self._choose_method)
        self.preset.picked.connect(self._choose_method)
        self.layers.changed.connect(lambda: self.refresh_soon.start())
        self.uncertainty.changed.connect(self._toggle_uncertainty)
        for one in (self.learnt.fold, self.experiments.fold):
            one.toggled.connect(lambda: self.refresh_soon.start())
        self.lay_out(
            column(self.method, self.features, method.about, labels=True),
            heading("Strokes", self.painted.text),
            row(*(self.tools.buttons[name] for name in _BRUSHES), import_button),
            heading("Mask", Text("Correct the last errors directly")),
            self.tools.mask_panel(),
            heading("Model", self.model_name),
            row(self.save_button, load, self.apply_button, self.script_button),
            self.learnt.fold,
            Fold("Advanced", column(self.preset, self.source, self.layers, labels=True), self.form),
            self.experiments.fold,
            pinned=row(self.call_button, self.live, self.uncertainty),
            results=column(self.learnt.table, native(self.experiments.tabs)).native,
        )

    def why_no_model(self) -> str:
        return "" if self.session.training.model else "There is no model. Train or load one first."

    def run(self, *, quiet: bool = False) -> None:
        """Train with the settings as they are filled in, and show the result."""
        if not quiet:  # live training has just heard of the last edit
            self.link.current()
        session, method, preset = self.session, self.method.value, self.preset.value
        if self._sources.are_strokes and not session.project().entries and not quiet:
            self.tools.pick("Vessel")  # the message will ask for strokes, so give them a layer
        usual, chosen = METHODS[method].preset(preset).to_dict(), self._method.read().to_dict()
        changes = {name: value for name, value in chosen.items() if value != usual[name]}
        self._form_choices, self._trained_on = (method, preset, changes), self._inputs()
        session.train_with(method=method, preset=preset, changes=changes)
        project = session.project()
        session.learnt = project.entries
        if layers := self._sources.images():
            position = self.link.browser.position
            here = tuple(entry for entry in project.entries if entry.eye.record.id == position)
            project = replace(project, entries=here, changes={**changes, "layers": layers})
        examples = self._sources.examples(project)
        learning = self._segment(lambda progress: project.train(examples(), progress))
        self.job.start(learning, quiet=quiet)

    @job
    async def apply(self) -> None:
        model: Any = self.session.training.model
        await self._segment(lambda _: model)

    @job
    async def load(self, path: Path) -> None:
        model = await background(load_model, path)
        self.session.train_with(model=model)
        self._loaded = model, path.name
        self.live.value = False  # or the next stroke would replace it
        self.status.say(f"Loaded {path.name}, and turned live off. Press Apply.")
        self.link.notify()

    def save(self, path: Path) -> None:
        model: Any = self.session.training.model
        self.write(path, model.save)

    def import_labels(self, path: Path) -> None:
        self._importing.start(import_labels(self.link, path))

    def leave(self) -> None:
        self.tools.put_down()
        if target := self.link.target:
            target.group.hide("uncertainty")

    def follow(self) -> None:
        self._follow_session()
        if (target := self.link.target) and self.live.value and self._sources.are_strokes:
            with self.status.reporting(quiet=True):
                self._train_if_changed(target)
        model, (loaded, file) = self.session.training.model, self._loaded
        name = describe_model(model) if model else "none yet"
        self.model_name.value = f"{file}: {name}" if model and model is loaded else name
        experiments = self.experiments.fold.is_open and self.experiments.found
        self.learnt.table.native.setVisible(self.learnt.fold.is_open and not experiments)
        self.experiments.tabs.parent().setVisible(experiments)
        self.show_results(self.learnt.fold.is_open or experiments)

    def _follow_session(self) -> None:
        """Fill in the method and the settings of a project that has been opened."""
        training = self.session.training
        if self._form_choices != (training.method, training.preset, training.changes):
            self._form_choices = training.method, training.preset, training.changes
            self.method.display(training.method)
            self._method.load(training.method, training.preset, training.changes)
        self._method.follow()
        self._sources.follow()
        self.layers.enabled = self.method.value != "refine"

    def _inputs(self) -> object:
        """Return what the result depends on, apart from strokes and the form."""
        features = self._method.read_features()
        return features and (features, [id(layer) for layer in self.layers.value])

    def _train_if_changed(self, target: Target) -> None:
        """Follow any stroke, erasure, undo, change of features, or step to another photograph."""
        session, eye = self.session, self.eye
        painted, model = session.project().entries, session.training.model
        # A mask that is there already is replaced only for the sake of strokes on it.
        has_vessels = eye and eye.record["vessels"].value
        inputs, self._trained_on = self._trained_on, self._inputs()
        if inputs not in (None, self._trained_on) and eye and eye.record["strokes"].value:
            self.run(quiet=True)
        elif concerned := session.unlearnt():
            if has_vessels and target.eye_id not in concerned:
                return
            session.learnt = painted
            if painted or self.method.value != "refine":
                self.run(quiet=True)
            else:  # the last stroke is gone, and with it the refinement
                session.train_with(model=None)
                self.job.start(self._segment(_built_in, keep=False), quiet=True)
        elif model and target.key != self._applied_to and not (has_vessels or session.results):
            self._applied_to = target.key
            if not model.is_for_one_photograph:
                self.job.start(self._segment(lambda _: model), quiet=True)

    async def _segment(self, learn: Callable[[Progress], Model[Any]], *, keep: bool = True) -> None:
        """Show the result of the model that `learn` gives, and perhaps `keep` it as the trained."""
        session, (target, eye) = self.session, self.link.current()
        self._applied_to, request = target.key, session.request(eye.record.id)

        def work(progress: Progress) -> tuple[Model[Any], Analysis]:
            model = learn(between(progress, 0, 0.7))
            return model, segmented_live(request.eye, model, between(progress, 0.7, 1))

        model, found = await with_progress(work)
        if keep:
            session.train_with(model=model)
        await self._results.show(target, request, found)
        await self._show_uncertainty(target, found)

    def _choose_method(self) -> None:
        self._method.start_afresh(self.method.value)
        method, preset = self.method.value, self.preset.value
        self._form_choices, self._trained_on = (method, preset, {}), None
        self.session.train_with(method=method, preset=preset, changes={})
        self.refresh()
        if self.live.value and (eye := self.eye) and eye.record["strokes"].value:
            with self.status.reporting(quiet=True):
                self.run(quiet=True)

    @job
    async def _toggle_uncertainty(self, wanted: bool) -> None:
        target, eye, model = self.link.target, self.eye, self.session.training.model
        if target and not wanted:
            target.group.remove("uncertainty")
        elif target and eye and eye.record["vessels"].value:  # of the result that is there
            await self._show_uncertainty(target, eye)
        elif target:
            await self._segment(lambda progress: model or _built_in(progress), keep=False)

    async def _show_uncertainty(self, target: Target, eye: Analysis) -> None:
        if self.uncertainty.value:
            said = self.status.value
            unsure = await background(_uncertainty_of, eye, target.group.thinning)
            if self.uncertainty.value:  # still
                target.show("uncertainty", unsure)
            self.status.say(said)

    def _why_not_saved(self) -> str:
        model = self.session.training.model
        if model and model.is_for_one_photograph:
            return "A model that learnt from image layers fits no other photograph."
        return self.why_no_model()


def _built_in(_: Progress) -> Model[Any]:
    return load_model(DEFAULT_MODEL)


def _uncertainty_of(eye: Analysis, step: int) -> Floats:
    strokes = eye.get("strokes")
    painted = None if strokes is None else strokes[::step, ::step]
    return uncertainty(probability_of(eye)[::step, ::step], painted)
