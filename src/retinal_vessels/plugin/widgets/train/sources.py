"""What Train learns from, other than the strokes and the photograph."""

from collections.abc import Callable
from typing import Any

import numpy as np
from magicgui.widgets import Select
from napari.layers import Labels, Layer
from qtpy.QtWidgets import QAbstractItemView

from retinal_vessels.plugin.controls.fields import Choice
from retinal_vessels.plugin.layers.contents import read_plane
from retinal_vessels.plugin.layers.link import Link
from retinal_vessels.plugin.layers.roles import MASKS, tag_of
from retinal_vessels.study.projects.project import Project
from retinal_vessels.vessels.examples import Example, is_complete

_STROKES = "strokes, on all photographs"
Examples = Callable[[], list[Example]]  # which reads whole layers, and so belongs in the background


class Sources:
    """The `labels` to learn from, and other image `layers` as further features."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self.labels = Choice(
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
        self._layers_of: object = None  # the photograph for which layers were chosen

    @property
    def are_strokes(self) -> bool:
        return self.labels.value == _STROKES

    def examples(self, project: Project) -> Examples:
        """Return a function that gives the chosen layer as it is now, or the project's strokes."""
        if self.are_strokes:
            return project.examples
        (target, eye), layer = self._link.current(), self.labels.value
        labels, role = np.array(read_plane(layer, target.plane)), tag_of(layer).get("role")

        def as_examples() -> list[Example]:
            complete = role in (*MASKS, "arteries and veins")
            if role is None and labels.shape == eye.fov.shape and labels.max() == 1:
                complete = is_complete(labels > 0, eye.fov)
            return [Example(eye.photograph, labels > 0 if complete else labels)]

        return as_examples

    def images(self) -> dict[str, Any]:
        target, chosen = self._link.target, self.layers.value if self.layers.enabled else []
        return {layer.name: read_plane(layer, target.plane) for layer in chosen if target}

    def follow(self) -> None:
        self.labels.reset_choices()
        self.layers.reset_choices()
        target = self._link.target
        if self._layers_of != (key := target and target.key):
            self._layers_of = key
            self.layers.native.clearSelection()

    def _label_choices(self, _: object) -> list[tuple[str, Labels | str]]:
        layers = (layer for layer in self._link.viewer.layers if isinstance(layer, Labels))
        return [(_STROKES, _STROKES), *((layer.name, layer) for layer in layers)]

    def _image_choices(self, _: object) -> list[tuple[str, Layer]]:
        """Return the user's other images that lie pixel for pixel on the photograph."""
        if (target := self._link.target) is None:
            return []
        others = (group for group in self._link.groups if group is not target.group)
        return [(one.image.name, one.image) for one in others if one.shape == target.group.shape]
