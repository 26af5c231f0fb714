"""Figures for print, each with a legend."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Labels, Layer

from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.evaluation.scores import Scores
from retinal_vessels.io.files import atomic_write
from retinal_vessels.plugin.layers.groups import Target
from retinal_vessels.plugin.layers.roles import ERROR_COLOURS, STYLES, ZONE_ROLES

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DPI = 300
_WIDTH = 7.0  # inches: two columns of a journal
_LEGEND_COLUMNS = 4
_LEGEND_LOOK: dict[str, Any] = {
    "facecolor": "#202020",
    "labelcolor": "white",
    "framealpha": 1,
    "fontsize": 8,
}
Legend = list[tuple[str, Any, str]]  # each entry's label, colour, and matplotlib marker or ""


def capture_view(target: Target, fov: Mask) -> tuple[Bytes, Legend]:
    """Return the canvas at print resolution, black outside the field of view, and its legend.

    Cameras burn names into the surround.
    """
    group, viewer = target.group, target.group.viewer
    legend = [entry for role, layer in group.layers.items() for entry in _entries(role, layer)]
    group.put("surround", ~fov, target.plane)
    try:
        scale = _WIDTH * _DPI / max(viewer.canvas.size)
        picture = viewer.screenshot(scale=scale, canvas_only=True, flash=False)[..., :3]
    finally:
        group.remove("surround")
    lit = picture.any(axis=2)
    rows, columns = _span(lit.any(axis=1)), _span(lit.any(axis=0))
    return picture[np.ix_(rows, columns)], legend


def save_view(picture: Bytes, legend: Legend, path: Path) -> None:
    from matplotlib.figure import Figure

    height = _WIDTH * picture.shape[0] / picture.shape[1]
    below = 0.15 + 0.22 * np.ceil(len(legend) / _LEGEND_COLUMNS)
    figure = Figure(figsize=(_WIDTH, height + below))
    axes = figure.add_axes((0, below / (height + below), 1, height / (height + below)))
    axes.imshow(picture)
    axes.set_axis_off()
    _add_legend(figure, legend, loc="lower center", ncols=_LEGEND_COLUMNS)
    _write(path, figure)


def save_evaluation(scores: Mapping[str, Scores], errors: Bytes, path: Path) -> None:
    """Write the curves of every result, and the errors of the last."""
    from matplotlib import colors
    from matplotlib.figure import Figure

    from retinal_vessels.evaluation.plots import plot_precision_recall, plot_roc

    figure = Figure(figsize=(1.6 * _WIDTH, 4), layout="constrained")
    roc, precision, picture = figure.subplots(1, 3)
    plot_roc(roc, scores)
    if any(one.curves for one in scores.values()):
        plot_precision_recall(precision, scores)
    else:
        precision.remove()
    palette = colors.to_rgba_array([ERROR_COLOURS.get(kind, "black") for kind in range(4)])
    picture.imshow((255 * palette).astype(np.uint8)[errors])
    picture.set_axis_off()
    picture.set_title(list(scores)[-1], parse_math=False)
    legend = [(label, colour, "s") for label, colour in STYLES["errors"].legend.items()]
    _add_legend(picture, legend, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=len(legend))
    _write(path, figure)


def _entries(role: str, layer: Layer) -> Legend:
    style = STYLES[role]
    is_shown = layer.visible and style.kind != "image" and np.any(layer.data)
    if not is_shown or role in ("tool", *ZONE_ROLES):
        return []
    if isinstance(layer, Labels):
        colours = style.legend or {role: layer.get_color(1)}
        return [(label, colour, "s") for label, colour in colours.items()]
    if style.kind == "points":
        marker = "+" if style.options.get("symbol") == "cross" else "o"
        return [(role, style.options.get("face_color", "white"), marker)]
    return [(role, style.options["edge_color"], "")]


def _span(lit: Mask) -> AnyArray:
    inside = np.flatnonzero(lit)
    return np.arange(inside[0], inside[-1] + 1) if len(inside) else np.arange(len(lit))


def _add_legend(parent: "Figure | Axes", legend: Legend, **place: Any) -> None:
    from matplotlib.lines import Line2D

    handles = [
        Line2D([], [], color=colour, label=label, marker=marker, linestyle="" if marker else "-")
        for label, colour, marker in legend
    ]
    if handles:
        parent.legend(handles=handles, **_LEGEND_LOOK | place)


def _write(path: Path, figure: "Figure") -> None:
    with atomic_write(path) as stream:
        figure.savefig(stream, format="png", dpi=_DPI)
