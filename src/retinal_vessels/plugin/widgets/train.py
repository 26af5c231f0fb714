"""The Train classifier widget: paint, and see the result."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, Select
from napari import Viewer
from napari.layers import Labels, Layer
from qtpy.QtWidgets import QAbstractItemView

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.arrays import Floats
from retinal_vessels.painting.aids import uncertainty
from retinal_vessels.plugin.controls import (
    Choice,
    Fold,
    Text,
    ask_path,
    column,
    heading,
    native,
    row,
)
from retinal_vessels.plugin.features import FeatureChoice
from retinal_vessels.plugin.forms import SettingsForm
from retinal_vessels.plugin.layers.group import read_plane
from retinal_vessels.plugin.layers.groups import Target
from retinal_vessels.plugin.layers.styles import MASKS, tag_of
from retinal_vessels.plugin.live import segmented_live
from retinal_vessels.plugin.magic import MagicStage
from retinal_vessels.plugin.tools.importing import import_labels
from retinal_vessels.plugin.widgets.experiments import Experiments
from retinal_vessels.plugin.widgets.learnt import Learnt, PaintedCounts, describe_model
from retinal_vessels.plugin.widgets.script import script_button
from retinal_vessels.plugin.widgets.tools import MASK_TOOLS, CorrectionTools
from retinal_vessels.progress import Progress, between
from retinal_vessels.vessels.examples import Example, is_complete
from retinal_vessels.vessels.model import Model
from retinal_vessels.vessels.registry import DEFAULT_MODEL, METHODS, load_model

_METHODS = [("SVM", "svm"), ("GMM", "gmm"), ("Refine the network", "refine")]
_BRUSHES = ("Vessel", "Background", "Erase strokes")
_STROKES = "strokes, on all photographs"


class TrainWidget(MagicStage):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, status_lines=2)
        self._make_fields()
        self.tools = CorrectionTools(self, (*_BRUSHES, *MASK_TOOLS))
        self.painted, self.learnt = PaintedCounts(self), Learnt(self)
        self.experiments = Experiments(
            self, self.form, lambda: self.method.value, self.settings, self.examples
        )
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
            "Save model…", "Write an .rvm file.", self._ask_to_save, self._why_not_saved
        )
        self.script_button = script_button(self)
        load = self.button("Load…", "Read an .rvm file.", self._ask_to_load)
        import_button = self.button(
            "Import…",
            "Take a mask or strokes from a file as labels.",
            self._ask_to_import,
            self.why_no_photograph,
        )
        self.method.picked.connect(self._choose_method)
        self.preset.picked.connect(self._choose_method)
        self.layers.changed.connect(lambda: self.refresh_soon.start())
        self.uncertainty.changed.connect(self._toggle_uncertainty)
        for one in (self.learnt.fold, self.experiments.fold):
            one.toggled.connect(lambda: self.refresh_soon.start())
        self.lay_out(
            column(self.method, self.features, self._features.about, labels=True),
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

    def settings(self) -> Any:
        """Return the method's settings as they are filled in."""
        settings = self.form.read()
        if self.method.value == "refine":
            return settings
        return settings.changed(features=self._features.read())

    def examples(self) -> list[Example] | None:
        """Return the chosen layer as an example, or None for the strokes."""
        if (layer := self.source.value) == _STROKES:
            return None
        target, eye_id = self.link.current()
        labels, role = np.array(read_plane(layer, target.plane)), tag_of(layer).get("role")
        eye = self.session.eye(eye_id)
        complete = role in (*MASKS, "arteries and veins")
        if role is None and labels.shape == target.group.shape and labels.max() == 1:
            complete = is_complete(labels > 0, eye.fov)
        return [Example(eye.photograph, labels > 0 if complete else labels)]

    def run(self, *, quiet: bool = False) -> None:
        """Train with the settings as they are filled in, and show the result."""
        if not quiet:  # live training has just heard of the last edit
            self.link.current()
        examples, session = self.examples(), self.session
        if examples is None and not session.project().entries and not quiet:
            self.tools.pick("Vessel")  # the message will ask for strokes, so give them a layer
        method, preset = self.method.value, self.preset.value
        usual, chosen = METHODS[method].preset(preset).to_dict(), self.settings().to_dict()
        changes = {name: value for name, value in chosen.items() if value != usual[name]}
        self._form_choices, self._trained_on = (method, preset, changes), self._inputs()
        session.train_with(method=method, preset=preset, changes=changes)
        project = session.project()
        session.learnt = project.entries
        if layers := self._layer_images():
            here = tuple(e for e in project.entries if e.eye.record.id == self.link.position)
            project = replace(project, entries=here, changes={**changes, "layers": layers})
        self._segment(lambda progress: project.train(examples, progress), quiet=quiet)

    def apply(self) -> None:
        model: Any = self.session.training.model
        self._segment(lambda _: model)

    def load(self, path: Path) -> None:
        def finish(model: Model[Any]) -> None:
            self.session.train_with(model=model)
            self._loaded = model, path.name
            self.live.value = False  # or the next stroke would replace it
            self.job.say(f"Loaded {path.name}, and turned live off. Press Apply.")
            self.link.notify()

        self.job.start(lambda _: load_model(path), finish)

    def save(self, path: Path) -> None:
        model: Any = self.session.training.model
        self.tools.job.start(
            lambda _: model.save(path),
            lambda _: self.job.say(f"Saved {path.name}."),
            after_others=True,
        )

    def import_labels(self, path: Path) -> None:
        import_labels(self.link, self.tools.job, path)

    def leave(self) -> None:
        self.tools.put_down()
        if target := self.link.target:
            target.group.hide("uncertainty")

    def refresh(self) -> None:
        self._follow_session()
        if (target := self.link.target) and self.live.value and self.source.value == _STROKES:
            with self.job.reporting(quiet=True):
                self._train_if_changed(target)
        super().refresh()
        for part in (self.tools, self.painted, self.learnt):
            part.refresh()
        model, (loaded, file) = self.session.training.model, self._loaded
        name = describe_model(model) if model else "none yet"
        self.model_name.value = f"{file}: {name}" if model and model is loaded else name
        experiments = self.experiments.fold.is_open and self.experiments.found
        self.learnt.table.native.setVisible(self.learnt.fold.is_open and not experiments)
        self.experiments.tabs.parent().setVisible(experiments)
        self.show_results(self.learnt.fold.is_open or experiments)

    def _make_fields(self) -> None:
        self.method = Choice(
            "method", _METHODS, "Learn from Gabor features, or correct the built-in network."
        )
        self._features = FeatureChoice(self.link)
        self.features = self._features.box
        self.preset = Choice(
            "preset", lambda _: list(METHODS[self.method.value].presets), "Ours, or the paper's."
        )
        self.source = Choice(
            "learn from", self._label_choices, "Your strokes, or a layer such as an expert's mask."
        )
        self.layers = Select(
            label="image layers",
            choices=self._image_choices,
            tooltip="Other images of this retina, as further features. The model then fits only "
            "this photograph.",
        )
        self.layers.native.setSelectionMode(QAbstractItemView.SelectionMode.MultiSelection)
        self.layers.max_height = 56
        self.form = SettingsForm(METHODS[self.method.value].preset(self.preset.value), ["features"])
        self.live = CheckBox(text="live", value=True, tooltip="Train again after every stroke.")
        self.uncertainty = CheckBox(
            text="uncertainty", tooltip="Show where a stroke would help most."
        )
        self._layers_of: object = None  # the photograph for which layers were chosen

    def _follow_session(self) -> None:
        """Fill in the method and the settings of a project that has been opened."""
        training, target = self.session.training, self.link.target
        if self._form_choices != (training.method, training.preset, training.changes):
            self._form_choices = training.method, training.preset, training.changes
            self.method.display(training.method)
            self.preset.reset_choices()
            self.preset.display(training.preset)
            settings = METHODS[training.method].preset(training.preset, **training.changes)
            self.form.load(settings)
            if features := getattr(settings, "features", None):
                self._features.display(features)
        self._features.refresh()
        self.features.enabled = self.layers.enabled = self.method.value != "refine"
        if not self.features.enabled:
            self._features.about.value = "Those of the built-in network"
        self.source.reset_choices()
        self.layers.reset_choices()
        if self._layers_of != (key := target and target.key):
            self._layers_of = key
            self.layers.native.clearSelection()

    def _inputs(self) -> object:
        """Return what the result depends on, apart from strokes and the form."""
        if self.method.value == "refine":
            return None
        return self._features.read(), [id(layer) for layer in self.layers.value]

    def _layer_images(self) -> dict[str, Any]:
        target, chosen = self.link.target, self.layers.value if self.layers.enabled else []
        return {layer.name: read_plane(layer, target.plane) for layer in chosen if target}

    def _train_if_changed(self, target: Target) -> None:
        """Follow any stroke, erasure, undo, change of features, or step to another photograph."""
        session, eye = self.session, self.eye
        painted, model = session.project().entries, session.training.model
        # A mask that is there already is replaced only for the sake of strokes on it.
        has_vessels = eye and eye.record["vessels"].value
        inputs, self._trained_on = self._trained_on, self._inputs()
        if inputs not in (None, self._trained_on) and eye and eye.record["strokes"].value:
            self.run(quiet=True)
        elif painted != session.learnt:
            concerned = {entry.eye.record.id for entry in {*painted} ^ {*session.learnt}}
            if has_vessels and target.eye_id not in concerned:
                return
            session.learnt = painted
            if painted or self.method.value != "refine":
                self.run(quiet=True)
            else:  # the last stroke is gone, and with it the refinement
                session.train_with(model=None)
                self._segment(lambda _: load_model(DEFAULT_MODEL), quiet=True, keep=False)
        elif model and target.key != self._applied_to and not (has_vessels or session.results):
            self._applied_to = target.key
            if not model.is_for_one_photograph:
                self._segment(lambda _: model, quiet=True)

    def _segment(
        self, learn: Callable[[Progress], Model[Any]], *, quiet: bool = False, keep: bool = True
    ) -> None:
        target, eye_id = self.link.current()
        self._applied_to, session = target.key, self.session
        request, wants_uncertainty = session.request(eye_id), self.uncertainty.value

        def work(progress: Progress) -> tuple[Model[Any], Analysis, Floats | None]:
            model = learn(between(progress, 0, 0.7))
            found = segmented_live(request.eye, model, between(progress, 0.7, 1))
            return model, found, _uncertainty_of(found) if wants_uncertainty else None

        def finish(outcome: tuple[Model[Any], Analysis, Floats | None]) -> Iterator[None]:
            model, found, unsure = outcome
            if keep:
                session.train_with(model=model)
            yield from self.show_result(target, request, found)
            self._show_uncertainty(target, unsure)

        self.job.start(work, finish, quiet=quiet)

    def _choose_method(self) -> None:
        self.preset.reset_choices()
        method, preset = self.method.value, self.preset.value
        settings = METHODS[method].preset(preset)
        self.form.load(settings)
        self._features.follow_preset(getattr(settings, "features", self.features.value))
        self._form_choices, self._trained_on = (method, preset, {}), None
        self.session.train_with(method=method, preset=preset, changes={})
        self.refresh()
        if self.live.value and (eye := self.eye) and eye.record["strokes"].value:
            with self.job.reporting(quiet=True):
                self.run(quiet=True)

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

    def _image_choices(self, _: object) -> list[tuple[str, Layer]]:
        """Return the user's other images that lie pixel for pixel on the photograph."""
        own = target.group if (target := self.link.target) else None
        others = (group for group in self.link.groups if own and group is not own)
        return [(g.image.name, g.image) for g in others if own and g.shape == own.shape]

    def _why_not_saved(self) -> str:
        model = self.session.training.model
        if model and model.is_for_one_photograph:
            return "A model that learnt from image layers fits no other photograph."
        return self.why_no_model()

    def _ask_to_import(self) -> None:
        if path := ask_path("Import labels", "open"):
            self.import_labels(path)

    def _ask_to_save(self) -> None:
        if path := ask_path("Save the model", "save", "*.rvm"):
            self.save(path)

    def _ask_to_load(self) -> None:
        if path := ask_path("Load a model", "open", "*.rvm"):
            self.load(path)


def _uncertainty_of(eye: Analysis) -> Floats:
    return uncertainty(eye.vessels.probability, eye.get("strokes"))
