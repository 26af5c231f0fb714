"""One adapter for each finding: how its value is drawn in a layer, and read back from there."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.arrays import AnyArray
from retinal_vessels.findings.discs import disc_of_mask, nearest_ellipse
from retinal_vessels.measurement.regions import ZONES
from retinal_vessels.plugin.layers.geometry import as_vectors

_DISC_REACH = 2  # radii


class Adapter(NamedTuple):
    """`draw` gives a layer's data, and `read` turns its edited contents into a correction.

    A layer appears once its finding has a value, or if it is `on_request`, a correction. One that
    `uses_prediction` mixes that with the correction, so it is drawn again when either changes.
    """

    finding: str
    draw: Callable[[Analysis], Any]
    read: Callable[[Any], Any] = np.array
    on_request: bool = False
    uses_prediction: bool = False


def _as_mask(labels: AnyArray) -> AnyArray:
    return labels > 0


def _zones(eye: Analysis) -> AnyArray:
    disc, shape = eye.disc, eye.record.origin.shape
    if disc is None or shape is None:
        return as_vectors([])
    angles = np.linspace(0, 2 * np.pi, 61)
    ring = np.column_stack([np.sin(angles), np.cos(angles)])
    edges = {radii for zone in ZONES.values() for radii in zone}
    vectors = as_vectors([disc[:2] + radii * disc.radius * ring for radii in edges])
    # A line that leaves the photograph widens napari's axes, and that redraws every layer.
    ends = vectors.cumsum(axis=1)
    return vectors[((ends >= 0) & (ends <= np.subtract(shape, 1))).all(axis=(1, 2))]


def _equivalents(eye: Analysis) -> AnyArray:
    return as_vectors([np.array(line) for line in eye.get("equivalents") or ()], 4)


def _disc(eye: Analysis) -> list[tuple[AnyArray, str]]:
    """Draw an ellipse, which is easy to drag, in the shape of the disc's outline."""
    disc, outline = eye.get("disc"), eye.get("disc_outline")
    if disc and outline is not None and not eye.record["disc"].correction:
        # Only its shape is wanted, so only its surroundings are searched.
        top, left = (max(round(at - _DISC_REACH * disc[2]), 0) for at in disc[:2])
        side = round(2 * _DISC_REACH * disc[2])
        shown = disc_of_mask(outline[top : top + side, left : left + side])
        if shown and shown[2] > 0.97 * disc[2]:  # or else the rim cuts it
            disc = [*disc, shown[3]]
    return _as_shapes([nearest_ellipse(disc)] if disc else [])


def _as_shapes(outlines: list[Any] | None) -> list[tuple[AnyArray, str]]:
    return [(np.array(corners), kind) for kind, corners in outlines or ()]


ADAPTERS = {
    "found FOV": Adapter("fov", lambda eye: eye.get("fov"), _as_mask, on_request=True),
    "vessels": Adapter("vessels", lambda eye: eye.get("vessels"), _as_mask),
    "arteries and veins": Adapter("kinds", Analysis.known_kinds, uses_prediction=True),
    "zones B and C": Adapter("disc", _zones),
    "CRAE and CRVE vessels": Adapter("equivalents", _equivalents),
    "regions": Adapter("regions", lambda eye: _as_shapes(eye.get("regions")), list),
    "optic disc": Adapter(
        "disc",
        _disc,
        lambda outlines: tuple(outlines[-1]) if outlines else (),
    ),
    "fovea": Adapter(
        "fovea",
        lambda eye: np.reshape(eye.fovea or (), (-1, 2)),
        lambda points: points[-1] if points else (),
    ),
    "strokes": Adapter("strokes", lambda eye: eye.get("strokes")),
}
