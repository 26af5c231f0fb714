"""One adapter for each finding: its layer's look, and how its value is drawn and read back."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.arrays import AnyArray
from retinal_vessels.findings.discs import disc_of_mask, nearest_ellipse
from retinal_vessels.findings.overlay import COLOURS, KIND_COLOURS
from retinal_vessels.io.labels import BACKGROUND, VESSEL
from retinal_vessels.measurement.regions import ZONES
from retinal_vessels.plugin.layers.geometry import as_vectors, circle
from retinal_vessels.plugin.layers.styles import (
    BLUE,
    WHITE,
    YELLOW,
    Style,
    labels_style,
    lines_style,
    mask_style,
    outlines_style,
    points_style,
)

_DISC_REACH = 2  # radii
_STROKE_NAMES = "vessel stroke", "background stroke"


class Adapter(NamedTuple):
    """`draw` gives a layer's data, and `read` turns its edited contents into a correction.

    A layer appears once its finding has a value, or if it is `on_request`, a correction. One that
    `uses_prediction` mixes that with the correction, so it is drawn again when either changes. One
    that is `on_top` lies over the widgets' results. Of a `single` point or shape, the last counts.
    """

    finding: str
    style: Style
    draw: Callable[[Analysis], Any]
    read: Callable[[Any], Any] = np.array
    on_request: bool = False
    uses_prediction: bool = False
    on_top: bool = False
    single: bool = False


def _as_mask(labels: AnyArray) -> AnyArray:
    return labels > 0


def _last(drawn: list[Any]) -> tuple[Any, ...]:
    return tuple(drawn[-1]) if drawn else ()


def _zones(eye: Analysis) -> AnyArray:
    disc, shape = eye.disc, eye.record.origin.shape
    if disc is None or shape is None:
        return as_vectors([])
    edges = {radii for zone in ZONES.values() for radii in zone}
    vectors = as_vectors([circle(disc[:2], radii * disc.radius, 60) for radii in edges])
    # A line that leaves the photograph widens napari's axes, and that redraws every layer.
    ends = vectors.cumsum(axis=1)
    is_inside = (ends >= 0) & (ends <= np.subtract(shape, 1))
    return vectors[is_inside.all(axis=(1, 2))]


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
    "found FOV": Adapter(
        "fov", mask_style(WHITE, opacity=0.2), lambda eye: eye.get("fov"), _as_mask, on_request=True
    ),
    "CRAE and CRVE vessels": Adapter(  # a halo, under the vessel's kind
        "equivalents", lines_style(COLOURS["equivalent"], 8), _equivalents
    ),
    "vessels": Adapter(
        "vessels",
        mask_style(COLOURS["vessel"], opacity=0.55),
        lambda eye: eye.get("vessels"),
        _as_mask,
    ),
    "arteries and veins": Adapter(
        "kinds",
        labels_style(KIND_COLOURS, ("artery", "vein", "crossing"), opacity=0.9),
        Analysis.known_kinds,
        uses_prediction=True,
    ),
    "zones B and C": Adapter("disc", lines_style(COLOURS["zone"], 1, 0.8), _zones, on_top=True),
    "regions": Adapter(
        "regions",
        outlines_style(YELLOW),
        lambda eye: _as_shapes(eye.get("regions")),
        list,
        on_top=True,
    ),
    "optic disc": Adapter(
        "disc", outlines_style(COLOURS["disc"]), _disc, _last, on_top=True, single=True
    ),
    "fovea": Adapter(
        "fovea",
        points_style(18, symbol="cross", face_color=COLOURS["fovea"]),
        lambda eye: np.reshape(eye.fovea or (), (-1, 2)),
        _last,
        on_top=True,
        single=True,
    ),
    "strokes": Adapter(
        "strokes",
        labels_style({VESSEL: YELLOW, BACKGROUND: BLUE}, _STROKE_NAMES, opacity=0.9),
        lambda eye: eye.get("strokes"),
        on_top=True,
    ),
}
