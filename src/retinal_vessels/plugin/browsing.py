"""Bringing a photograph and what belongs to it into the viewer."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from napari.layers import Layer

from retinal_vessels.arrays import AnyArray
from retinal_vessels.io.datasets import Case
from retinal_vessels.io.photographs import read_pixel_size
from retinal_vessels.painting.project import Entry
from retinal_vessels.plugin.roles import KEY, SET_ASIDE, LayerData, layer_data, new_tag, tag_of
from retinal_vessels.plugin.target import Target
from retinal_vessels.plugin.workspace import Workspace

_MARKS = ("optic disc", "regions", "arteries and veins")  # hidden until the photograph is back
_KEPT_IN_PROJECT = ("strokes", "final mask", "FOV", "found FOV")


def case_layers(name: str, image: AnyArray, case: Case | None, **notes: Any) -> list[LayerData]:
    """Describe a photograph's layer, and those of its FOV and its experts' labels."""
    tag = new_tag(**notes)
    size = read_pixel_size(case.image_file) if case else None
    place = {"scale": (size, size), "units": ("mm", "mm")} if size else {}
    extras: dict[str, Any] = {}
    if case:
        labels = case.labels
        role = "expert" if labels is None or labels.dtype == bool else "strokes"
        extras = {"FOV": case.fov, "second observer": case.second_labels, role: labels}
    own = {"name": name, "metadata": {KEY: tag}, "rgb": image.ndim == 3, **place}
    return [
        (image, own, "image"),
        *(
            layer_data(data, role, name, tag["token"], **place)
            for role, data in extras.items()
            if data is not None
        ),
    ]


def entry_layers(entry: Entry) -> list[LayerData]:
    """Read what `show_entry` shows. This is the slow half, which needs no viewer."""
    layers = case_layers(entry.name, entry.photograph.pixels, entry.case, browsed=True)
    first = layers[0][1]
    place = {name: first[name] for name in ("scale", "units") if name in first}
    for role, drawing in (
        ("found FOV", entry.fov),
        ("final mask", entry.final),
        ("strokes", entry.strokes),
    ):
        if drawing:
            layers = [layer for layer in layers if layer[1]["metadata"][KEY]["role"] != role]
            token = first["metadata"][KEY]["token"]
            layers.append(layer_data(np.asarray(drawing), role, entry.name, token, **place))
            layers[-1][1]["metadata"][KEY]["checksums"].clear()  # the user's, not a result
    return layers


def show_entry(workspace: Workspace, entry: Entry, layers: list[LayerData]) -> Iterator[None]:
    """Put an entry in place of the one browsed to before, a layer for each turn of the loop."""
    viewer = workspace.viewer
    yield from close_browsed(workspace)
    photograph = Layer.create(*layers[0])
    workspace.bind(Target(viewer, photograph), entry)
    viewer.add_layer(photograph)
    viewer.reset_view()
    for description in layers[1:]:
        yield
        viewer.add_layer(Layer.create(*description))
    for layer in list(viewer.layers):
        if (tag := tag_of(layer)).get("parked_from") is entry.key:
            layer.metadata[KEY] = new_tag(tag["parked_role"], tag_of(photograph)["token"])
            layer.visible = True
            viewer.layers.move(viewer.layers.index(photograph), 0)
    viewer.layers.selection.active = photograph


def close_browsed(workspace: Workspace) -> Iterator[None]:
    """Close the browsed photograph. What the user drew goes into the project, or stays open."""
    layers = workspace.viewer.layers
    for photograph in [layer for layer in workspace.photographs if tag_of(layer).get("browsed")]:
        target = Target(workspace.viewer, photograph)
        entry = workspace.bound_entry(target)
        while children := target.children():  # asked anew, since a result may still arrive
            layer, role = children[-1], tag_of(children[-1])["role"]
            if role in _MARKS and entry:
                layer.metadata[KEY] = new_tag(SET_ASIDE, parked_from=entry.key, parked_role=role)
                layer.visible = False
            elif target.is_edited(layer) and role not in _KEPT_IN_PROJECT:
                target.set_aside(layer)
            else:
                layers.remove(layer)
                yield
        if target.is_open:
            layers.remove(photograph)
            yield
