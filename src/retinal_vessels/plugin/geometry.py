"""Between measurements and napari's shapes, vectors and points."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from napari.layers import Shapes

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.plugin.target import Target

_MOST_VECTORS = 12_000
_KINDS = {"artery": "#d55e00", "vein": "#0072b2"}
_UNKNOWN = "#bbbbbb"


def line_width(target: Target) -> float:
    return max(1.0, min(target.shape) / 450)


def marked_disc(target: Target) -> tuple[float, float, float] | None:
    """Return the centre and radius of the last disc that was drawn, and delete earlier tries."""
    layer = target.find("optic disc")
    if layer is None or not layer.data:
        return None
    if len(layer.data) > 1:
        layer.selected_data = set(range(len(layer.data) - 1))
        layer.remove_selected()
    corners = layer.data[0]
    y, x = corners.mean(axis=0)
    ellipse = layer.shape_type[0] == "ellipse"
    sides = np.hypot(*np.diff(corners[:3], axis=0).T) if ellipse else np.ptp(corners, axis=0)
    return float(y), float(x), float(sides.mean() / 2)


def drawn_regions(target: Target) -> Callable[[], dict[str, Mask]]:
    """Copy the drawn shapes now, and return the slow step that fills them in."""
    layer, size = target.find("regions"), target.shape
    if layer is None or not layer.data:
        return dict
    copy = Shapes(layer.data, shape_type=layer.shape_type)
    return lambda: {f"region_{n}": mask for n, mask in enumerate(copy.to_masks(size), 1)}


def colour_scale(values: Any) -> Callable[[Any], AnyArray]:
    """Return the function from values like these, numbers or kinds of vessel, to RGBA rows."""
    from matplotlib import colormaps, colors

    if values.dtype.kind != "f":
        return lambda kinds: colors.to_rgba_array([_KINDS.get(kind, _UNKNOWN) for kind in kinds])
    scale = colors.Normalize(*values.quantile([0.02, 0.95]).fillna(0))
    colormap = colormaps["viridis"].with_extremes(bad=_UNKNOWN)
    return lambda numbers: colormap(scale(np.ma.masked_invalid(np.asarray(numbers))))


def show_centrelines(target: Target, lines: Sequence[AnyArray], colours: AnyArray) -> None:
    step = 2 + sum(map(len, lines)) // _MOST_VECTORS
    pieces = [_vectors(line, step) for line in lines]
    if not pieces:
        target.remove("centrelines")
        return
    colour = np.repeat(colours, list(map(len, pieces)), axis=0)
    width = 1.5 * line_width(target)
    target.replace("centrelines", np.concatenate(pieces), edge_color=colour, edge_width=width)


def show_junctions(target: Target, junctions: Any) -> None:
    if junctions.empty:
        target.remove("junctions")
        return
    colours = np.where(
        (junctions["kind"] == "crossing").to_numpy()[:, None], (0.9, 0.62, 0, 1), 1.0
    )
    points, features = junctions[["y", "x"]].to_numpy(float), junctions[["kind", "angle"]]
    size = 4 * line_width(target)
    target.replace("junctions", points, features=features, face_color=colours, size=size)


def point_out(target: Target, line: AnyArray) -> None:
    """Highlight one centreline, and bring it to the middle of the canvas."""
    width = 5 * line_width(target)
    layer = target.replace("selected vessel", _vectors(line, 2), edge_width=width, visible=True)
    target.viewer.scene.camera.center = layer.data_to_world(line[len(line) // 2])


def _vectors(line: AnyArray, step: int) -> AnyArray:
    points = np.concatenate([line[:-1:step], line[-1:]])
    return np.stack([points[:-1], np.diff(points, axis=0)], axis=1)
