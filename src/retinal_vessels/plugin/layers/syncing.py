"""Keeping a group's layers and the session's findings the same, in both directions."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from napari.layers import Labels, Layer, Points, Shapes

from retinal_vessels.errors import InputError
from retinal_vessels.findings.checks import as_outlines
from retinal_vessels.plugin.layers.adapters import ADAPTERS
from retinal_vessels.plugin.layers.contents import Plane, checksum, read_plane
from retinal_vessels.plugin.layers.group import Drawn, Group
from retinal_vessels.plugin.layers.roles import STYLES
from retinal_vessels.plugin.session.session import Session

# Layers that describe the vessels as they were when a widget ran.
_ABOUT_VESSELS = ("errors", "centrelines", "junctions", "selected vessel")


def send_edits(session: Session, group: Group) -> Iterator[str]:
    """Send the session each edit that the layers hold, and yield why any was refused."""
    for (role, plane), drawn in list(group.drawn.items()):
        adapter, layer = ADAPTERS[role], group.layers.get(role)
        if layer is None or not session.has(drawn.eye_id):
            continue
        if (fingerprint := _fingerprint(layer, plane)) == drawn.fingerprint:
            continue
        del group.drawn[role, plane]  # so that a refused edit is drawn over
        try:
            correction = adapter.read(_contents(layer, plane))
            value = session.edit(drawn.eye_id, adapter.finding, correction, drawn.value)
        except InputError as error:
            yield str(error)
            continue
        if not adapter.single or len(layer.data) < 2:  # or else it is drawn again, with the last
            group.drawn[role, plane] = drawn._replace(value=value, fingerprint=fingerprint)
        if role == "vessels":
            group.hide(*_ABOUT_VESSELS)


def draw_findings(session: Session, group: Group, changed: Collection[str] = ()) -> None:
    """Draw what is new in the eyes that have come or `changed`. Send the edits before this.

    Adding a layer holds the window, so those that are needed are only noted in `group.missing`.
    """
    for role, adapter in ADAPTERS.items():
        for plane, eye_id in _eyes_in(session, group, role).items():
            drawn = group.drawn.get((role, plane))
            if drawn and drawn.eye_id == eye_id and eye_id not in changed:
                continue
            due = _due(session, eye_id, role)
            if drawn and drawn._replace(fingerprint=None) == due:
                continue
            if role == "vessels":
                group.hide(*_ABOUT_VESSELS)
            if role in group.layers:
                _draw(session, group, role, plane, eye_id)
                continue
            group.drawn[role, plane] = due  # so a deleted layer returns only with a new value
            found = session.eye(eye_id).record[adapter.finding]
            value = found.correction if adapter.on_request else found.value
            if value and (STYLES[role].kind == "labels" or value.get()):
                group.missing.add(role)


def layer_for(session: Session, group: Group, role: str) -> Layer:
    """Return a finding's layer, which is made if it is not there."""
    group.missing.discard(role)
    if role not in group.layers:
        for plane, eye_id in _eyes_in(session, group, role).items():
            _draw(session, group, role, plane, eye_id)
    return group.layers.get(role)


def photograph_was_replaced(session: Session, group: Group) -> bool:
    """Say whether the eye's file has turned out to hold another photograph than the layer does."""
    eye_id, digest = group.eyes.get(None), group.signatures.get(None)
    if not (group.browsed and eye_id and digest and session.has(eye_id)):
        return False
    return session.eye(eye_id).record.origin.digest != digest


def _eyes_in(session: Session, group: Group, role: str) -> dict[Plane, str]:
    """Labels have every plane of a stack. Other layers have the one that the sliders are on."""
    is_labels = STYLES[role].kind == "labels"
    eyes = group.eyes if is_labels else {None: group.eyes.get(group.plane, "")}
    return {plane: eye_id for plane, eye_id in eyes.items() if session.has(eye_id)}


def _due(session: Session, eye_id: str, role: str) -> Drawn:
    adapter = ADAPTERS[role]
    found = session.eye(eye_id).record[adapter.finding]
    return Drawn(eye_id, found.value, found.predicted if adapter.uses_prediction else None)


def _draw(session: Session, group: Group, role: str, plane: Plane, eye_id: str) -> None:
    due, data = _due(session, eye_id, role), ADAPTERS[role].draw(session.eye(eye_id))
    layer = group.put(role, np.zeros(group.shape, np.uint8) if data is None else data, plane)
    group.drawn[role, plane] = due._replace(fingerprint=_fingerprint(layer, plane))


def _contents(layer: Layer, plane: Plane) -> Any:
    """Return what the user can edit in a layer."""
    if isinstance(layer, Labels):
        return np.asarray(read_plane(layer, plane))
    if isinstance(layer, Shapes):
        return as_outlines(zip(layer.shape_type, layer.data, strict=True))
    return layer.data.tolist() if isinstance(layer, Points) else None


def _fingerprint(layer: Layer, plane: Plane) -> object:
    contents = _contents(layer, plane)
    return checksum(contents) if isinstance(layer, Labels) else contents
