"""Which of a viewer's layers show which eye, and which eye is being worked on."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from napari import Viewer
from napari.layers import Image, Layer
from napari.utils.events import Event
from qtpy.QtCore import QObject, QTimer, Signal

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.arrays import AnyArray
from retinal_vessels.errors import InputError
from retinal_vessels.io.datasets import find_case
from retinal_vessels.plugin.layers import private, syncing
from retinal_vessels.plugin.layers.adapters import ADAPTERS
from retinal_vessels.plugin.layers.contents import Plane, checksum, full_data, read_plane
from retinal_vessels.plugin.layers.group import Group
from retinal_vessels.plugin.layers.roles import KEY, PHOTOGRAPH, tag_of
from retinal_vessels.plugin.session import opening
from retinal_vessels.plugin.session.session import Session

NO_PHOTOGRAPH = "There is no image layer. Open a photograph first."


@dataclass(frozen=True)
class Target:
    """An eye as it is shown: in one `plane` of a `group`. It is open until that shows another."""

    group: Group
    plane: Plane
    eye_id: str | None

    @property
    def is_open(self) -> bool:
        return self.group.is_open and self.group.eyes.get(self.plane) == self.eye_id

    @property
    def key(self) -> tuple[object, ...]:
        """Tells it from any other, from before it has an eye until it is closed."""
        return self.group, self.plane, self.eye_id if self.group.browsed else None

    def put(self, role: str, data: AnyArray) -> None:
        """Fill its plane of an Image or Labels layer, if it is still open."""
        if self.is_open:
            self.group.put(role, data, self.plane)

    def show(self, role: str, data: AnyArray, limits: tuple[float, float] | None = None) -> None:
        """Do so, and bring the layer into view, with any contrast `limits`."""
        if self.is_open:
            layer = self.group.show(role, data, self.plane)
            if limits:
                layer.contrast_limits_range = layer.contrast_limits = limits[0], limits[1] + 1e-6


class Groups(QObject):
    """Follows a viewer's layers as they come and go, and keeps them the same as the `session`."""

    changed = Signal()

    def __init__(self, viewer: Viewer) -> None:
        super().__init__(private.window_of(viewer))
        self.viewer, self.session, self.is_open = viewer, Session(), True
        self.groups: list[Group] = []
        self.unowned: list[Group] = []  # of masks that are measured without a photograph
        self.owners: dict[object, object] = {}  # the target's key for the user's own masks
        self.refusals: list[str] = []  # why edits in the layers could not be taken
        self.steps: deque[Iterator[None]] = deque()  # slow changes, a step for each turn
        self._chosen: Group | None = None
        self._timer, self._sync_at = QTimer(self), 0.0
        layers = viewer.layers
        layers.events.inserted.connect(self._on_inserted)
        layers.events.removing.connect(self._on_removing)
        layers.events.removed.connect(self._on_removed)
        layers.selection.events.active.connect(self._on_selected)
        viewer.dims.events.current_step.connect(self._on_slider)
        for layer in list(layers):
            self._register(layer)
        self._on_selected()

    @property
    def browsed(self) -> Group | None:
        return next((group for group in self.groups if group.browsed), None)

    @property
    def target(self) -> Target | None:
        """The photograph being worked on: the one whose layers were selected last."""
        if not self.groups:
            return None
        group = self._chosen if self._chosen in self.groups else self.groups[-1]
        if group.browsed and not group.eyes:  # its study has closed, and the next is being read
            return None
        eye_id = group.eyes.get(plane := group.plane)
        return Target(group, plane, eye_id if eye_id and self.session.has(eye_id) else None)

    def current(self) -> tuple[Target, Analysis]:
        """Return the photograph being worked on and its eye, with every edit so far taken in."""
        if (target := self.target) is None:
            raise InputError(NO_PHOTOGRAPH)
        self.bind(target.group)
        self.sync()
        eye_id = target.group.eyes[target.plane]
        return Target(target.group, target.plane, eye_id), self.session.eye(eye_id)

    def current_id(self) -> str:
        return self.current()[1].record.id

    def layer(self, role: str) -> Layer:
        """Return the current photograph's layer for a finding, which is made if need be."""
        return syncing.layer_for(self.session, self.current()[0].group, role)

    def choose(self, group: Group) -> None:
        self._chosen = group
        self.notify()

    def bring_forward(self, group: Group) -> None:
        """Work on a photograph, show it, and let no tool stay on another's layer."""
        layers = self.viewer.layers
        if group.image in layers:
            group.image.visible = True
            if layers.selection.active not in group.layers.values():
                layers.selection.active = group.image
        group.bring_forward()
        self.choose(group)

    def sync(self) -> None:
        """Send the layers' edits to the session, and then show whatever has changed there."""
        self._send_edits()
        changed = self.session.take_changed()
        for group in self.groups:
            if not syncing.photograph_was_replaced(self.session, group):
                syncing.draw_findings(self.session, group, changed)
        if changed:
            self.notify()

    def sync_soon(self, event: Event | None = None) -> None:
        self._sync_at = 0
        if self.is_open:
            self._timer.setInterval(0)

    def notify(self) -> None:
        if self.is_open:
            self.changed.emit()

    def _send_edits(self) -> None:
        for group in self.groups:
            for refusal in syncing.send_edits(self.session, group):
                self.refusals.append(refusal)
                self.notify()

    def bind(self, group: Group) -> None:
        """Give each plane an eye, and a new one if its pixels have changed."""
        if group.browsed:
            return
        for plane in group.planes:
            data = read_plane(group.image, plane)
            sampled = checksum(data[::13, ::13]) if isinstance(data, np.ndarray) else 0
            signature = 0 if group.image.multiscale else id(full_data(group.image)), sampled
            eye_id = group.eyes.get(plane)
            if eye_id and self.session.has(eye_id) and group.signatures[plane] == signature:
                continue
            if not eye_id and (file := tag_of(group.image).get("file")):
                (eye_id,) = opening.add_cases(self.session, [find_case(Path(file))], None)
                opening.load(self.session, eye_id)
            else:
                name = group.image.name if plane is None else f"{group.image.name} [{plane}]"
                eye_id = opening.add_array(self.session, name, data, group.shape)
            group.eyes[plane], group.signatures[plane] = eye_id, signature

    def _register(self, layer: Layer) -> None:
        tag = tag_of(layer)
        # The files of one photograph come from the reader with the same token.
        read_with = (g for g in self.groups if tag_of(g.image).get("token", 0) == tag.get("token"))
        if any(group.has(layer) for group in (*self.groups, *self.unowned)):
            if tag.get("role") in ADAPTERS:
                for name in {"paint", "data", "set_data"}.intersection(layer.events):
                    layer.events[name].connect(self.sync_soon)
        elif (group := next(read_with, None)) and tag["role"] not in (PHOTOGRAPH, *group.layers):
            group.adopt(tag["role"], layer)
        elif tag and (group or "token" not in tag):
            del layer.metadata[KEY]  # a duplicate of one of ours is the user's own
            self._register(layer)
        elif isinstance(layer, Image):
            self.groups.append(Group(self.viewer, layer))
            if "file" in tag:
                self.bind(self.groups[-1])
        elif (target := self.target) and target.group.browsed:
            self.owners[layer.unique_id] = target.key

    def _on_inserted(self, event: Event) -> None:
        if self.is_open:
            self._register(event.value)
            self._on_selected()

    def _on_removing(self, event: Event) -> None:
        self._send_edits()
        private.make_canvas_current(self.viewer)

    def _on_removed(self, event: Event) -> None:
        for group in (*self.groups, *self.unowned):
            group.forget(event.value)
        for group in [group for group in self.groups if not group.is_open]:
            self.groups.remove(group)
            if self._chosen is group:  # which would keep its photograph in memory
                self._chosen = None
            opening.drop_unworked_arrays(self.session, group.eyes.values())
        self.notify()

    def _on_slider(self, event: Event) -> None:
        self.sync_soon()
        self.notify()

    def _on_selected(self, event: Event | None = None) -> None:
        active = self.viewer.layers.selection.active
        for group in self.groups:
            if group.has(active):
                self._chosen = group
        self.notify()
