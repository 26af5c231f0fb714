"""What the widgets of one viewer share: the project, the chosen photograph, the last result."""

import gc
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtCore import QObject, QTimer, Signal
from qtpy.QtWidgets import QApplication

from retinal_vessels.errors import InputError
from retinal_vessels.io.datasets import find_case
from retinal_vessels.methods.model import Model
from retinal_vessels.painting.project import Entry, Project
from retinal_vessels.plugin.autosave import Autosave
from retinal_vessels.plugin.drawings import DRAWN_ROLES, drawing_layer, read_drawings
from retinal_vessels.plugin.roles import KEY, PHOTOGRAPH, checksum, tag_of
from retinal_vessels.plugin.target import Target, full_data, is_photograph
from retinal_vessels.segmentation import Segmentation

NO_PHOTOGRAPH = "There is no image layer. Open a photograph first."
_AUTOSAVE_MS = 1500
# Importing a large library sets off a full garbage collection, which holds every thread for a
# quarter of a second. So they are made rarer while a viewer is open. napari still does one for each
# layer that is removed, which is when much memory can be freed.
_USUAL_COLLECTION = gc.get_threshold()
_RARE_COLLECTION = (*_USUAL_COLLECTION[:2], 1000)


@dataclass(frozen=True)
class Shown:
    """The result that a photograph's layers show, and the model that made it."""

    key: tuple[str, int | None]
    result: Segmentation
    model: Model[Any]


@dataclass(frozen=True)
class _Binding:
    target: Target
    entry_key: object
    signature: tuple[int, ...]
    drawn_on: dict[str, Any] = field(default_factory=dict)  # the layer that gave each drawing


class Workspace(QObject):
    """Lives as long as the viewer's window, so closing a widget loses nothing."""

    changed = Signal()

    @classmethod
    def of(cls, viewer: Any) -> "Workspace":
        viewer = getattr(viewer, "__wrapped__", viewer)
        window = viewer.window._qt_window  # napari has no public handle to its window
        return window.findChild(cls) or cls(viewer, window)

    def __init__(self, viewer: Any, window: QObject) -> None:
        super().__init__(window)
        self.viewer = viewer
        self.project = Project()
        self.path: Path | None = None
        self.shown: Shown | None = None
        self.learnt: list[Any] = []  # what was painted when training was last tried
        self.autosave = Autosave()
        self._saved = self._autosaved = self.project
        self._bindings: dict[tuple[str, int | None], _Binding] = {}
        self._chosen: Any = None
        self._timer = QTimer(self, interval=_AUTOSAVE_MS, timeout=self._autosave)
        self._timer.start()
        gc.set_threshold(*_RARE_COLLECTION)
        layers = viewer.layers
        layers.events.inserted.connect(self._on_inserted)
        layers.events.removing.connect(self._on_removing)
        layers.events.removed.connect(self._on_removed)
        layers.selection.events.active.connect(self._on_selected)
        viewer.dims.events.current_step.connect(self._notify)
        QApplication.instance().aboutToQuit.connect(self.close)
        window.installEventFilter(self)
        self._on_selected()

    @property
    def photographs(self) -> list[Any]:
        return list(filter(is_photograph, self.viewer.layers))

    @property
    def target(self) -> Target | None:
        """The photograph being worked on: the one whose layers were selected last."""
        layers = self.photographs
        if not layers:
            return None
        return Target.shown(self.viewer, self._chosen if self._chosen in layers else layers[-1])

    @property
    def unsaved(self) -> bool:
        return self.project is not self._saved and any(e.has_work for e in self.project.entries)

    def choose(self, layer: Any) -> None:
        self._chosen = layer
        self._notify()

    def update(self, **changes: Any) -> None:
        """Change the project's fields."""
        self.project = replace(self.project, **changes)
        self._notify()

    def adopt(
        self, project: Project, path: Path | None, recovered: Path | None = None
    ) -> Iterator[None]:
        """Switch to another project. Unsaved work on this one stays behind, to be offered back."""
        self._autosave()
        while self.autosave.busy:
            yield
        self._autosave()
        self.autosave.close()
        self.autosave = Autosave(recovered)
        for binding in self._bindings.values():  # their drawings belong to the old project
            for role in DRAWN_ROLES:
                if (layer := binding.target.find(role)) is not None:
                    binding.target.set_aside(layer)
        self._bindings.clear()
        self.learnt = project.painted if project.model else []
        self.project, self._autosaved, self.path = project, project, path
        self._saved = Project() if recovered else project
        self._notify()

    def mark_saved(self, project: Project, path: Path) -> None:
        self._saved, self.path = project, path
        self._autosaved = Project()
        self._autosave()

    def current(self) -> tuple[Target, Entry]:
        """Return the photograph being worked on, with everything painted so far taken in."""
        if (target := self.target) is None:
            raise InputError(NO_PHOTOGRAPH)
        return target, self.entry(target)

    def entry(self, target: Target) -> Entry:
        """Return a photograph's entry, which is made the first time and if its pixels change."""
        binding = self._bindings.get(target.key)
        if not binding or not self.bound_entry(target) or binding.signature != _signature(target):
            file = None if binding else tag_of(target.layer).get("file")
            case = find_case(Path(file)) if file else None
            known = (e for e in self.project.entries if case and e.case and e.case == case)
            entry = next(known, None)
            if entry is None:
                image = case.image_file if case else target.read(target.layer)
                entry = self.project.new_entry(target.name, image, case)
                stale = binding.entry_key if binding else None
                kept = (e for e in self.project.entries if e.key is not stale)
                self.project = replace(self.project, entries=(*kept, entry))
            self.bind(target, entry)
        self.sync()
        found = self.bound_entry(target)
        assert found is not None
        return found

    def bind(self, target: Target, entry: Entry) -> None:
        self._release(but=entry)
        self._bindings[target.key] = _Binding(target, entry.key, _signature(target))

    def drawing_layer(self, role: str) -> tuple[Target, Any]:
        """Return the photograph being worked on, and its layer to draw this role on."""
        target, _ = self.current()
        planes = target.planes if target.find(role) is None else []
        entries = {plane: entry for plane in planes if (entry := self.bound_entry(plane))}
        return target, drawing_layer(target, role, entries)

    def bound_entry(self, target: Target | None) -> Entry | None:
        binding = self._bindings.get(target.key) if target else None
        entries = self.project.entries if binding else ()
        return next(
            (entry for entry in entries if binding and entry.key is binding.entry_key), None
        )

    def target_of(self, entry: Entry) -> Target | None:
        return next((b.target for b in self._bindings.values() if b.entry_key is entry.key), None)

    def sync(self) -> None:
        """Take what is painted on the layers into the project. Deleting a layer erases nothing."""
        before = self.project
        for binding in self._bindings.values():
            if entry := self.bound_entry(binding.target):
                target = binding.target
                if target.find("final mask") is not None:
                    target.accepted.add(target.plane)
                elif not entry.final:
                    target.accepted.discard(target.plane)
                drawings = dict(read_drawings(target, binding.drawn_on))
                if any(getattr(entry, name) != drawing for name, drawing in drawings.items()):
                    self.project = self.project.with_drawings(entry, **drawings)
        if self.project is not before:
            self._notify()

    def show(self, target: Target, result: Segmentation, model: Model[Any]) -> Iterator[None]:
        """Put a result in a photograph's layers, one for each turn of the event loop."""
        for role, data in (("probability", result.probability), ("vessels", result.mask)):
            if target.is_open:
                target.put(role, data)
                yield
        self.shown = Shown(target.key, result, model)
        self._notify()

    def close(self) -> None:
        if self._timer.isActive():
            self._autosave()
            self._timer.stop()
            gc.set_threshold(*_USUAL_COLLECTION)
            self.autosave.close()

    def eventFilter(self, watched: QObject, event: Any) -> bool:
        if event.type() == event.Type.DeferredDelete:
            self.close()
        return False

    def _autosave(self) -> None:
        if not self._timer.isActive():
            return
        if (target := self.target) and any(target.children()):
            self.entry(target)
        self.sync()
        if self.project is not self._autosaved:
            self._autosaved = self.project
            self.autosave.save(self.project if self.unsaved else None)

    def _notify(self, event: object = None) -> None:
        if self._timer.isActive():
            self.changed.emit()

    def _on_inserted(self, event: Any) -> None:
        tag, others = tag_of(event.value), (x for x in self.viewer.layers if x is not event.value)
        mark = tag.get("token"), tag.get("role")
        if tag and any((tag_of(x).get("token"), tag_of(x).get("role")) == mark for x in others):
            del event.value.metadata[KEY]  # a duplicate is the user's own
        self._notify()

    def _on_removing(self, event: Any) -> None:
        self._autosave()
        # napari 0.10 frees textures in whichever OpenGL context is current, and can crash.
        self.viewer.window._qt_viewer.canvas.native.makeCurrent()

    def _on_removed(self, event: Any) -> None:
        if tag_of(event.value).get("role") == PHOTOGRAPH:
            self._release()
        self._notify()

    def _release(self, but: Entry | None = None) -> None:
        """Forget the photographs that were closed, unless they are files or were worked on."""
        gone = {b.entry_key for b in self._bindings.values() if not b.target.is_open}
        self._bindings = {key: b for key, b in self._bindings.items() if b.target.is_open}
        entries = self.project.entries
        kept = tuple(e for e in entries if e.case or e.has_work or e is but or e.key not in gone)
        if len(kept) < len(entries):
            self.project = replace(self.project, entries=kept)

    def _on_selected(self, event: object = None) -> None:
        active = self.viewer.layers.selection.active
        token = tag_of(active).get("token")
        for layer in self.photographs:
            if layer is active or (token and tag_of(layer).get("token") == token):
                self._chosen = layer
        self._notify()


def _signature(target: Target) -> tuple[int, ...]:
    data = target.read(target.layer)
    sampled = checksum(data[::13, ::13]) if isinstance(data, np.ndarray) else 0
    return id(full_data(target.layer)) if not target.layer.multiscale else 0, sampled
