"""The Train classifier widget: paint, and see the result."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox
from napari.layers import Labels
from qtpy.QtCore import QTimer

from retinal_vessels.arrays import Floats
from retinal_vessels.methods.api import segment
from retinal_vessels.methods.examples import Example
from retinal_vessels.methods.model import Model
from retinal_vessels.methods.registry import DEFAULT_MODEL, METHODS, load_model
from retinal_vessels.painting.aids import uncertainty
from retinal_vessels.plugin.controls import SettingsForm, ask_path, choice, column, fold, row
from retinal_vessels.plugin.roles import MASKS, SPARE, tag_of
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.plugin.widgets.brushes import Brushes
from retinal_vessels.plugin.widgets.experiments import Experiments
from retinal_vessels.progress import Progress, between
from retinal_vessels.segmentation import THRESHOLD, Segmentation

_METHODS = [("Refine the network", "refine"), ("SVM", "svm"), ("GMM", "gmm")]
_STROKES = "strokes, on all photographs"
_DENSE = 0.02  # of the frame: a mask that marks this much is taken to be complete


class TrainWidget(Stage):
    def __init__(self, napari_viewer: Any) -> None:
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
        self.doubt = CheckBox(text="uncertainty", tooltip="Show where a stroke would help most.")
        self.brushes, self.experiments = Brushes(self), Experiments(self)
        self.run_button = self.button(
            "Train", "Learn, and show the result.", self.run, self.has_photograph
        )
        self.apply_button = self.button(
            "Apply",
            "Run the model on this photograph.",
            self.apply,
            self.has_photograph,
            self.has_model,
        )
        self._applied_to: object = None
        self._shown_choices: object = None
        self._check_soon = QTimer(self.native, singleShot=True, interval=1, timeout=self._check)
        self._watched: Any = None
        self.method.changed.connect(self._choose_method)
        self.preset.changed.connect(self._choose_method)
        self.doubt.changed.connect(self._toggle_doubt)
        self.lay_out(
            column(self.method, labels=True),
            self.brushes.panel,
            row(self.run_button, self.live, self.doubt),
            row(
                self.button(
                    "Save model…", "Write an .rvm file.", self._ask_to_save, self.has_model
                ),
                self.button("Load…", "Read an .rvm file.", self._ask_to_load),
                self.apply_button,
            ),
            fold("Advanced", column(self.preset, self.source, labels=True), self.form),
            fold("Experiments", self.experiments.panel),
        )

    def has_model(self) -> str:
        return "" if self.workspace.project.model else "There is no model. Train or load one first."

    def examples(self) -> list[Example] | None:
        """Return the chosen layer as an example, or None for the project's strokes."""
        target, entry = self.workspace.current()
        if (layer := self.source.value) == _STROKES:
            return None
        labels = np.array(target.read(layer))
        role = tag_of(layer).get("role")
        dense = role != "strokes" and labels.max() == 1 and labels.mean() > _DENSE
        return [Example(entry.photograph, labels > 0 if role in MASKS or dense else labels)]

    def run(self, *, quiet: bool = False) -> None:
        """Train with the settings as they are filled in, and show the result."""
        examples = self.examples()
        if examples is None and not self.workspace.project.painted and not quiet:
            self.brushes.pick("Vessel")  # the message will ask for strokes, so give them a layer
        method, preset = self.method.value, self.preset.value
        usual, chosen = METHODS[method].preset(preset).to_dict(), self.form.read().to_dict()
        changes = {name: value for name, value in chosen.items() if value != usual[name]}
        self._shown_choices = method, preset, changes
        self.workspace.update(method=method, preset=preset, changes=changes)
        project = self.workspace.project
        self.workspace.learnt = project.painted
        self._segment(lambda progress: project.train(examples, progress), quiet=quiet)

    def apply(self) -> None:
        model: Any = self.workspace.project.model
        self._segment(lambda _: model)

    def load(self, path: Path) -> None:
        def finish(model: Model[Any]) -> None:
            self.workspace.update(model=model)
            self.live.value = False  # or the next stroke would replace it
            self.job.say(f"Loaded a {model.method} model, and turned live off. Press Apply.")

        self.job.start(lambda _: load_model(path), finish)

    def save(self, path: Path) -> None:
        model: Any = self.workspace.project.model
        self.brushes.job.start(
            lambda _: model.save(path), lambda _: self.job.say(f"Saved {path.name}.")
        )

    def refresh(self) -> None:
        super().refresh()
        self.source.reset_choices()
        project, target = self.workspace.project, self.workspace.target
        if self._shown_choices != (project.method, project.preset, project.changes):
            self._shown_choices = project.method, project.preset, project.changes
            with self.method.changed.blocked(), self.preset.changed.blocked():
                self.method.value = project.method
                self.preset.reset_choices()
                self.preset.value = project.preset
            self.form.load(METHODS[project.method].preset(project.preset, **project.changes))
        layer = target.find("strokes") if target else None
        if layer is not self._watched:
            self._watched = layer
            if layer is not None:
                self.brushes.strokes()
                for event in (layer.events.paint, layer.events.set_data):
                    event.connect(self._on_paint)
        self._check_soon.start()

    def _segment(self, learn: Any, *, quiet: bool = False, keep: bool = True) -> None:
        target, entry = self.workspace.current()
        self._applied_to = target.key
        shown, doubt = self.workspace.shown, self.doubt.value
        threshold = shown.result.provenance["threshold"] if shown else THRESHOLD

        def work(progress: Progress) -> tuple[Model[Any], Segmentation, Floats | None]:
            model = learn(between(progress, 0, 0.7))
            step = between(progress, 0.7, 1)
            result = segment(
                entry.photograph, model, threshold=threshold, warn=False, progress=step
            )
            return model, result, uncertainty(result.probability, entry.strokes) if doubt else None

        def finish(outcome: tuple[Model[Any], Segmentation, Floats | None]) -> Iterator[None]:
            model, result, unsure = outcome
            if keep:
                self.workspace.update(model=model)
            yield from self.show_result(target, result, model)
            if unsure is not None and target.is_open:
                target.put("uncertainty", unsure).visible = True

        self.job.start(work, finish, quiet=quiet)

    def _on_paint(self, event: object) -> None:
        with suppress(RuntimeError):  # the widget has been closed
            self._check_soon.start()

    def _check(self) -> None:
        """In live mode, catch up with any stroke, erasure, undo or step to another photograph."""
        target = self.workspace.target
        if not (self.live.value and target and self.source.value == _STROKES):
            return
        with self.job.reporting(quiet=True):
            if self._watched is not None:
                self.workspace.current()
            project, model = self.workspace.project, self.workspace.project.model
            if project.painted != self.workspace.learnt:
                if project.painted or self.method.value != "refine":
                    self.workspace.learnt = project.painted
                    self.run(quiet=True)
                else:  # the last stroke is gone, and with it the refinement
                    self.workspace.learnt = []
                    self.workspace.update(model=None)
                    self._segment(lambda _: load_model(DEFAULT_MODEL), quiet=True, keep=False)
            elif model and target.key != self._applied_to and target.find("vessels") is None:
                self._segment(lambda _: model, quiet=True)

    def _choose_method(self) -> None:
        with self.preset.changed.blocked():
            self.preset.reset_choices()
        self._shown_choices = None
        self.workspace.update(method=self.method.value, preset=self.preset.value, changes={})
        self.refresh()
        if self.live.value and self.workspace.target and self.workspace.project.painted:
            with self.job.reporting(quiet=True):
                self.run(quiet=True)

    def _toggle_doubt(self, wanted: bool) -> None:
        target, shown = self.workspace.target, self.workspace.shown
        if target and wanted:
            model = shown.model if shown else self.workspace.project.model
            self._segment(lambda _: model or load_model(DEFAULT_MODEL), keep=False)
        elif target:
            target.remove("uncertainty")

    def _label_choices(self, _: object) -> list[tuple[str, Any]]:
        used = (layer for layer in self.viewer.layers if tag_of(layer).get("role") != SPARE)
        layers = (layer for layer in used if isinstance(layer, Labels))
        return [(_STROKES, _STROKES), *((layer.name, layer) for layer in layers)]

    def _ask_to_save(self) -> None:
        if path := ask_path("Save the model", "save", "*.rvm"):
            self.save(path)

    def _ask_to_load(self) -> None:
        if path := ask_path("Load a model", "open", "*.rvm"):
            self.load(path)
