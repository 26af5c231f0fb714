"""Bringing a photograph and what belongs to it into the viewer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from napari.layers import Layer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication

from retinal_vessels.io.datasets import Case
from retinal_vessels.io.photographs import read_pixel_size
from retinal_vessels.painting.project import Entry
from retinal_vessels.plugin import spares
from retinal_vessels.plugin.drawings import drawn_layers, saved_drawings, show_drawing
from retinal_vessels.plugin.roles import KEY, LayerData, layer_data, new_tag, tag_of, warm_up
from retinal_vessels.plugin.target import Target
from retinal_vessels.plugin.workspace import Workspace

_BRUSH = ("mode", "selected_label", "brush_size")


@dataclass(frozen=True)
class Contents:
    """A photograph, and the labels in its files by role. Reading needs no viewer."""

    name: str
    image: Any
    pixel_size: float | None  # in millimetres
    labels: dict[str, Any]

    @classmethod
    def read(cls, name: str, image: Any, case: Case | None) -> "Contents":
        if case is None:
            return cls(name, image, None, {})
        labels = case.labels
        role = "expert" if labels is None or labels.dtype == bool else "strokes"
        found = {"FOV": case.fov, "second observer": case.second_labels, role: labels}
        kept = {role: data for role, data in found.items() if data is not None}
        return cls(name, image, read_pixel_size(case.image_file), kept)

    @classmethod
    def of(cls, entry: Entry) -> "Contents":
        warm_up(*saved_drawings(entry))
        return cls.read(entry.name, entry.photograph.pixels, entry.case)

    def layers(self, **notes: Any) -> list[LayerData]:
        """Describe the photograph's layer, with `notes` in its tag, and then its labels'."""
        photograph = self.photograph(**notes)
        token = photograph[1]["metadata"][KEY]["token"]
        return [
            photograph,
            *(
                layer_data(data, role, self.name, token, **self._place)
                for role, data in self.labels.items()
            ),
        ]

    def photograph(self, **notes: Any) -> LayerData:
        own = {"name": self.name, "metadata": {KEY: new_tag(**notes)}, "rgb": self.image.ndim == 3}
        return self.image, own | self._place, "image"

    def fits(self, layer: Any) -> bool:
        """Say whether another photograph's layer can show this one."""
        size, unit = (self.pixel_size, "mm") if self.pixel_size else (1, "pixel")
        alike = layer.ndim == 2 and layer.rgb == (self.image.ndim == 3)
        return alike and spares.lies_at(layer, (size, size), unit)

    @property
    def _place(self) -> dict[str, Any]:
        size = self.pixel_size
        return {"scale": (size, size), "units": ("mm", "mm")} if size else {}


def show_entry(workspace: Workspace, entry: Entry, contents: Contents) -> Iterator[None]:
    """Put an entry in place of the one browsed to before, a layer for each turn of the loop.

    Run it as a `whole` job: a photograph that is half shown would seem to have lost its drawings.
    """
    selection = workspace.viewer.layers.selection
    painting = tag_of(selection.active).get("role") == "strokes"
    brush = {name: getattr(selection.active, name) for name in _BRUSH if painting}
    yield from put_away(workspace)
    target = _show_photograph(workspace, entry, contents)
    drawings = saved_drawings(workspace.bound_entry(target) or entry)  # as they are by now
    if "FOV" in contents.labels and "found FOV" in drawings:
        drawings["FOV"] = drawings.pop("found FOV")
    shown = contents.labels | drawings
    if painting:
        shown.setdefault("strokes", np.zeros(target.shape, np.uint8))
    for role, data in shown.items():
        yield
        if not target.is_open:
            return
        if role in drawings:
            show_drawing(target, role, data)
        else:
            target.put(role, data)
    if "strokes" in contents.labels and entry.case:  # the project's now, even if all are erased
        taken, case = workspace.entry(target), replace(entry.case, labels_file=None)
        workspace.project = workspace.project.with_drawings(taken, case=case)
    selection.active = target.find("strokes") if painting else target.layer
    for name, value in brush.items():
        setattr(selection.active, name, value)


def put_away(workspace: Workspace) -> Iterator[None]:
    """Empty the browsed photograph's layers. The user's edits go into the project, or stay open."""
    while QApplication.mouseButtons() != Qt.MouseButton.NoButton:
        yield  # a stroke must end on the photograph that it began on
    if (photograph := _browsed(workspace)) is None:
        return
    target = Target(workspace.viewer, photograph)
    while target.is_open and (children := target.children()):  # a result may still arrive
        kept = drawn_layers(target).values()
        for layer in children:
            layer.mode = "pan_zoom"  # ends a polygon that is half drawn
            if layer not in kept and target.is_edited(layer):
                target.set_aside(layer)
        workspace.entry(target)
        if children := target.children():
            spares.retire(children[-1], photograph)
        yield


def close_browsed(workspace: Workspace) -> None:
    """Remove the browsed photograph, once it has been put away, and its empty layers."""
    layers = workspace.viewer.layers
    if (photograph := _browsed(workspace)) is not None:
        with layers.batched_update():
            for layer in (*spares.spares_of(photograph, layers), photograph):
                layers.remove(layer)


def _show_photograph(workspace: Workspace, entry: Entry, contents: Contents) -> Target:
    viewer, layer = workspace.viewer, _browsed(workspace)
    pixels, options, kind = contents.photograph(browsed=True)
    own = [] if layer is None else [layer, *spares.spares_of(layer, viewer.layers)]
    if own and contents.fits(layer):
        spares.refill(layer, pixels, {name: options[name] for name in ("name", "metadata")})
        workspace.bind(Target(viewer, layer), entry)
        layer.visible = True
        if any(other not in own for other in list(viewer.layers)[viewer.layers.index(layer) :]):
            viewer.layers.move_multiple(map(viewer.layers.index, own), len(viewer.layers))
    else:
        close_browsed(workspace)
        layer = Layer.create(pixels, options, kind)
        workspace.bind(Target(viewer, layer), entry)
        viewer.add_layer(layer)
    workspace.choose(layer)
    viewer.reset_view()
    return Target(viewer, layer)


def _browsed(workspace: Workspace) -> Any:
    return next((layer for layer in workspace.photographs if tag_of(layer).get("browsed")), None)
