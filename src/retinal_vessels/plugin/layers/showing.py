"""Putting an eye of the list into the layers that showed the last."""

from collections.abc import Iterator

import numpy as np
from napari import Viewer
from napari.layers import Image

from retinal_vessels.plugin.layers.adapters import ADAPTERS
from retinal_vessels.plugin.layers.group import Group
from retinal_vessels.plugin.layers.roles import KEY, PHOTOGRAPH, ZONE_ROLES, warm_up
from retinal_vessels.plugin.layers.syncing import draw_findings
from retinal_vessels.plugin.session import opening
from retinal_vessels.plugin.session.memory import release_freed_memory
from retinal_vessels.plugin.session.opening import Loaded
from retinal_vessels.plugin.session.session import Session
from retinal_vessels.study.projects.project import short_name

_NO_PICTURE = (256, 256)


def new_group(viewer: Viewer) -> Group:
    blank = np.zeros((*_NO_PICTURE, 3), np.uint8)
    return Group(viewer, Image(blank, rgb=True, metadata={KEY: {"role": PHOTOGRAPH}}), browsed=True)


def read_eye(session: Session, eye_id: str, *, masked: bool) -> Loaded:
    """Do all that is slow in showing an eye, off the GUI thread.

    A `masked` grader gets no other people's labels, and no surround, into which cameras burn names.
    """
    release_freed_memory()
    loaded, eye = opening.load(session, eye_id), session.eye(eye_id)
    for role, adapter in ADAPTERS.items():
        if eye.record[adapter.finding].value:
            warm_up(role)
            adapter.draw(eye)  # which leaves what it needs decoded
    if not masked:
        return loaded
    if loaded.pixels is None:
        return loaded._replace(labels={})
    inside = eye.fov[..., None] if loaded.pixels.ndim == 3 else eye.fov
    return loaded._replace(pixels=loaded.pixels * inside, labels={})


def unneeded_roles(session: Session, group: Group, loaded: Loaded) -> list[str]:
    """Return the layers that cannot be filled for the next eye."""
    record, kept = session.eye(loaded.eye_id).record, {*ADAPTERS, *loaded.labels, "uncertainty"}
    kept |= {"tool", *ZONE_ROLES}
    probability = record["probability"].value
    if not record["vessels"].value or (probability and probability.at_hand):
        kept.add("probability")
    return [role for role in group.layers if role not in kept]


def show_eye(session: Session, group: Group, loaded: Loaded, *, masked: bool) -> None:
    """Put an eye in place of the last. The layers stay, since napari is slow to remove one."""
    eye, layers, image = session.eye(loaded.eye_id), group.viewer.layers, group.image
    pixels = loaded.pixels
    if pixels is None:
        pixels = np.zeros(eye.record.origin.shape or _NO_PICTURE, np.uint8)
    if not image.visible:
        image.visible = True
    image.data = pixels if pixels.ndim == 3 else np.repeat(pixels[..., None], 3, axis=2)
    image.name = "eye" if masked else short_name(eye.file)
    group.forget_eyes()
    group.hide("tool", *ZONE_ROLES)
    group.eyes[None], group.signatures[None] = loaded.eye_id, loaded.digest
    if image not in layers:
        layers.insert(min(map(layers.index, group.layers.values()), default=len(layers)), image)
    group.bring_to_top()
    for role, layer in list(group.layers.items()):
        if role in loaded.labels:
            layer = group.put(role, loaded.labels[role])
        elif role in ("probability", "uncertainty"):
            known = eye.record[role].value
            group.put(role, eye.decode(known) if known else np.zeros(group.shape, np.float32))
        layer.name = f"{image.name} {role}"
    draw_findings(session, group)
    if not group.has(layers.selection.active):
        layers.selection.active = image
    group.viewer.reset_view()
    group.viewer.status = "Ready"  # or it would name the last eye until the mouse moved


def add_labels(group: Group, loaded: Loaded) -> Iterator[None]:
    """Add the layers that a data set's labels still lack, one in each step."""
    for role, labels in loaded.labels.items():
        if group.is_open and role not in group.layers:
            group.put(role, labels)
            yield
