"""Bringing a photograph and what belongs to it into the viewer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Layer

from retinal_vessels.io.datasets import Case
from retinal_vessels.io.photographs import read_pixel_size
from retinal_vessels.painting.project import Entry
from retinal_vessels.plugin import spares
from retinal_vessels.plugin.drawings import KEPT_ROLES, saved_drawings, show_drawing
from retinal_vessels.plugin.roles import KEY, LayerData, layer_data, new_tag, tag_of, warm_up
from retinal_vessels.plugin.target import Target
from retinal_vessels.plugin.workspace import Workspace


@dataclass(frozen=True)
class Contents:
    """A photograph with what its files and its entry hold, by role. Reading needs no viewer."""

    name: str
    image: Any
    pixel_size: float | None  # in millimetres
    labels: dict[str, Any]
    drawings: dict[str, Any]

    @classmethod
    def read(cls, name: str, image: Any, case: Case | None, **drawings: Any) -> "Contents":
        if case is None:
            return cls(name, image, None, {}, drawings)
        labels = case.labels
        role = "expert" if labels is None or labels.dtype == bool else "strokes"
        found = {"FOV": case.fov, "second observer": case.second_labels, role: labels}
        kept = {n: data for n, data in found.items() if data is not None and n not in drawings}
        return cls(name, image, read_pixel_size(case.image_file), kept, drawings)

    @classmethod
    def of(cls, entry: Entry) -> "Contents":
        drawings = saved_drawings(entry)
        warm_up(*drawings)
        return cls.read(entry.name, entry.photograph.pixels, entry.case, **drawings)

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
    """Put an entry in place of the one browsed to before, a layer for each turn of the loop."""
    viewer = workspace.viewer
    painting = tag_of(viewer.layers.selection.active).get("role") == "strokes"
    yield from put_away(workspace)
    layer = _browsed(workspace)
    pixels, options, kind = contents.photograph(browsed=True)
    if layer is not None and contents.fits(layer):
        spares.refill(layer, pixels, {name: options[name] for name in ("name", "metadata")})
        workspace.bind(target := Target(viewer, layer), entry)
    else:
        if layer is not None:
            with viewer.layers.batched_update():
                for old in (*spares.spares_of(layer, viewer.layers).values(), layer):
                    viewer.layers.remove(old)
        layer = Layer.create(pixels, options, kind)
        workspace.bind(target := Target(viewer, layer), entry)
        yield
        viewer.add_layer(layer)
    workspace.choose(layer)
    viewer.reset_view()
    for role, data in contents.labels.items():
        yield
        target.put(role, data)
    blank = {"strokes": np.zeros(target.shape, np.uint8)} if painting else {}
    for role, data in (blank | contents.drawings).items():
        if role not in contents.labels:
            yield
            show_drawing(target, role, data)
    viewer.layers.selection.active = target.find("strokes") if painting else layer


def put_away(workspace: Workspace) -> Iterator[None]:
    """Empty the browsed photograph's layers. The user's edits go into the project, or stay open."""
    if (photograph := _browsed(workspace)) is None:
        return
    target = Target(workspace.viewer, photograph)
    while target.is_open and (children := target.children()):  # a result may still arrive
        for layer in children:
            if tag_of(layer)["role"] not in KEPT_ROLES and target.is_edited(layer):
                target.set_aside(layer)
        workspace.entry(target)
        if children := target.children():
            spares.retire(children[-1], photograph)
        yield


def _browsed(workspace: Workspace) -> Any:
    return next((layer for layer in workspace.photographs if tag_of(layer).get("browsed")), None)
