"""The Train classifier widget: paint, and see the result."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox
from napari import Viewer
from napari.layers import Labels

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.arrays import Floats
from retinal_vessels.methods.examples import Example
from retinal_vessels.methods.model import Model
from retinal_vessels.methods.registry import DEFAULT_MODEL, METHODS, load_model
from retinal_vessels.painting.aids import uncertainty
from retinal_vessels.plugin.controls import ask_path, choice, column, fold, row
from retinal_vessels.plugin.forms import SettingsForm
from retinal_vessels.plugin.layers.group import read_plane
from retinal_vessels.plugin.layers.groups import Target
from retinal_vessels.plugin.layers.styles import MASKS, tag_of
from retinal_vessels.plugin.session import segmented
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.plugin.widgets.brushes import Brushes
from retinal_vessels.plugin.widgets.experiments import Experiments
from retinal_vessels.progress import Progress, between

_METHODS = [("Refine the network", "refine"), ("SVM", "svm"), ("GMM", "gmm")]
_STROKES = "strokes, on all photographs"
_DENSE = 0.02  # of the frame: a mask that marks this much is taken to be complete


class TrainWidget(Stage):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.method = choice(
            "method", _METHODS, "Correct the built-in network, or learn from Gabor features alone."
        )
        self.preset = choice(
            "preset", lambda _: list(METHODS[self.method.value].presets), "Ours, or the paper's."
        )
        self.source = choice(
            "learn from", self._label_choices, "Your strokes, or a layer such as an expert's mask."
        )
        self.form = SettingsForm(METHODS[self.method.value].preset(self.preset.value))
        self.live = CheckBox(text="live", value=True, tooltip="Train again after every stroke.")
        self.uncertainty = CheckBox(
            text="uncertainty", tooltip="Show where a stroke would help most."
        )
        self.brushes = Brushes(self)
        self.experiments = Experiments(self, self.form, lambda: self.method.value, self.examples)
        self.run_button = self.button(
            "Train", "Learn, and show the result.", self.run, self.why_no_photograph
        )
        self.apply_button = self.button(
            "Apply",
            "Run the model on this photograph.",
            self.apply,
            self.why_no_photograph,
            self.why_no_model,
        )
        self._applied_to: object = None
        self._form_choices: object = None
        self.method.changed.connect(self._choose_method)
        self.preset.changed.connect(self._choose_method)
        self.uncertainty.changed.connect(self._toggle_uncertainty)
        self.lay_out(
            column(self.method, labels=True),
            self.brushes.panel,
            row(self.run_button, self.live, self.uncertainty),
            row(
                self.button(
                    "Save model…", "Write an .rvm file.", self._ask_to_save, self.why_no_model
                ),
                self.button("Load…", "Read an .rvm file.", self._ask_to_load),
                self.apply_button,
            ),
            fold("Advanced", column(self.preset, self.source, labels=True), self.form),
            fold("Experiments", self.experiments.panel),
            results=self.experiments.tabs,
        )

    def why_no_model(self) -> str:
        return "" if self.session.training.model else "There is no model. Train or load one first."

    def examples(self) -> list[Example] | None:
        """Return the chosen layer as an example, or None for the strokes."""
        target, eye_id = self.link.current()
        if (layer := self.source.value) == _STROKES:
            return None
        labels, role = np.array(read_plane(layer, target.plane)), tag_of(layer).get("role")
        dense = role != "strokes" and labels.max() == 1 and labels.mean() > _DENSE
        complete = dense or role in (*MASKS, "arteries and veins")
        return [Example(self.session.eye(eye_id).photograph, labels > 0 if complete else labels)]

    def run(self, *, quiet: bool = False) -> None:
        """Train with the settings as they are filled in, and show the result."""
        examples = self.examples()
        if examples is None and not self.session.project().entries and not quiet:
            self.brushes.pick("Vessel")  # the message will ask for strokes, so give them a layer
        method, preset = self.method.value, self.preset.value
        usual, chosen = METHODS[method].preset(preset).to_dict(), self.form.read().to_dict()
        changes = {name: value for name, value in chosen.items() if value != usual[name]}
        self._form_choices = method, preset, changes
        self.session.train_with(method=method, preset=preset, changes=changes)
        project = self.session.project()
        self.session.learnt = project.entries
        self._segment(lambda progress: project.train(examples, progress), quiet=quiet)

    def apply(self) -> None:
        model: Any = self.session.training.model
        self._segment(lambda _: model)

    def load(self, path: Path) -> None:
        def finish(model: Model[Any]) -> None:
            self.session.train_with(model=model)
            self.live.value = False  # or the next stroke would replace it
            self.job.say(f"Loaded a {model.method} model, and turned live off. Press Apply.")
            self.link.notify()

        self.job.start(lambda _: load_model(path), finish)

    def save(self, path: Path) -> None:
        model: Any = self.session.training.model
        self.brushes.job.start(
            lambda _: model.save(path),
            lambda _: self.job.say(f"Saved {path.name}."),
            after_others=True,
        )

    def refresh(self) -> None:
        super().refresh()
        self.source.reset_choices()
        training, target = self.session.training, self.link.target
        if self._form_choices != (training.method, training.preset, training.changes):
            self._form_choices = training.method, training.preset, training.changes
            with self.method.changed.blocked(), self.preset.changed.blocked():
                self.method.value = training.method
                self.preset.reset_choices()
                self.preset.value = training.preset
            self.form.load(METHODS[training.method].preset(training.preset, **training.changes))
        if target and "strokes" in target.group.layers:
            self.brushes.give_keys(target.group.layers["strokes"])
        if target and self.live.value and self.source.value == _STROKES:
            with self.job.reporting(quiet=True):
                self._train_if_changed(target)

    def _train_if_changed(self, target: Target) -> None:
        """Follow any stroke, erasure, undo or step to another photograph."""
        session, eye = self.session, self.eye
        painted, model = session.project().entries, session.training.model
        # A mask that is there already is replaced only for the sake of strokes on it.
        has_vessels = eye and eye.record["vessels"].value
        if painted != session.learnt:
            concerned = {entry.eye.record.id for entry in {*painted} ^ {*session.learnt}}
            if has_vessels and target.eye_id not in concerned:
                return
            session.learnt = painted
            if painted or self.method.value != "refine":
                self.run(quiet=True)
            else:  # the last stroke is gone, and with it the refinement
                session.train_with(model=None)
                self._segment(lambda _: load_model(DEFAULT_MODEL), quiet=True, keep=False)
        elif model and target.key != self._applied_to and not has_vessels and not session.results:
            self._segment(lambda _: model, quiet=True)

    def _segment(
        self, learn: Callable[[Progress], Model[Any]], *, quiet: bool = False, keep: bool = True
    ) -> None:
        target, eye_id = self.link.current()
        self._applied_to, session = target.key, self.session
        request, wants_uncertainty = session.request(eye_id), self.uncertainty.value

        def work(progress: Progress) -> tuple[Model[Any], Analysis, Floats | None]:
            model, eye = learn(between(progress, 0, 0.7)), request.eye
            found = segmented(
                eye, model, eye.record.recipe.threshold, False, between(progress, 0.7, 1)
            )
            return model, found, _uncertainty_of(found) if wants_uncertainty else None

        def finish(outcome: tuple[Model[Any], Analysis, Floats | None]) -> Iterator[None]:
            model, found, unsure = outcome
            if keep:
                session.train_with(model=model)
            yield from self.show_result(target, request, found)
            self._show_uncertainty(target, unsure)

        self.job.start(work, finish, quiet=quiet)

    def _choose_method(self) -> None:
        with self.preset.changed.blocked():
            self.preset.reset_choices()
        self._form_choices = None
        self.session.train_with(method=self.method.value, preset=self.preset.value, changes={})
        self.refresh()
        if self.live.value and (eye := self.eye) and eye.record["strokes"].value:
            with self.job.reporting(quiet=True):
                self.run(quiet=True)

    def leave(self) -> None:
        self.brushes.put_down()
        if target := self.link.target:
            target.group.hide("uncertainty")

    def _toggle_uncertainty(self, wanted: bool) -> None:
        target, eye = self.link.target, self.eye
        if target and not wanted:
            target.group.remove("uncertainty")
        elif target and eye and eye.record["vessels"].value:  # of the result that is there
            self.job.start(
                lambda _: _uncertainty_of(eye), lambda u: self._show_uncertainty(target, u)
            )
        elif target:
            model = self.session.training.model
            self._segment(lambda _: model or load_model(DEFAULT_MODEL), keep=False)

    def _show_uncertainty(self, target: Target, unsure: Floats | None) -> None:
        if unsure is not None and target.is_open:
            target.group.show("uncertainty", unsure, target.plane)

    def _label_choices(self, _: object) -> list[tuple[str, Labels | str]]:
        layers = (layer for layer in self.viewer.layers if isinstance(layer, Labels))
        return [(_STROKES, _STROKES), *((layer.name, layer) for layer in layers)]

    def _ask_to_save(self) -> None:
        if path := ask_path("Save the model", "save", "*.rvm"):
            self.save(path)

    def _ask_to_load(self) -> None:
        if path := ask_path("Load a model", "open", "*.rvm"):
            self.load(path)


def _uncertainty_of(eye: Analysis) -> Floats:
    return uncertainty(eye.vessels.probability, eye.get("strokes"))
