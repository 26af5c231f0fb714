"""Kinds of look for a layer."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

# Okabe and Ito's palette, which colour-blind users can tell apart.
YELLOW, BLUE, WHITE = "#f0e442", "#0072b2", "#ffffff"
_STRAY = "#ff00ff"


class Style(NamedTuple):
    """napari's `kind` of layer, and its options. Its `sizes` grow with the photograph.

    The `legend` names the colours of labels that have several. A `smooth` map has no detail that a
    huge photograph's every pixel would be needed for.
    """

    kind: str
    options: dict[str, Any]
    sizes: Mapping[str, float] = {}
    legend: Mapping[str, Any] = {}
    is_mask: bool = False
    smooth: bool = False


def mask_style(colour: Any, **options: Any) -> Style:
    return Style("labels", {"colormap": _colormap({1: colour}), **options}, is_mask=True)


def labels_style(colours: dict[int, Any], names: Sequence[str], **options: Any) -> Style:
    legend = dict(zip(names, colours.values(), strict=True))
    return Style("labels", {"colormap": _colormap(colours), **options}, legend=legend)


def map_style(colormap: str, *, smooth: bool = False, **options: Any) -> Style:
    usual = {"colormap": colormap, "contrast_limits": (0, 1), "rgb": False}
    return Style("image", usual | options, smooth=smooth)


def lines_style(colour: str, width: float | None = None, opacity: float = 1) -> Style:
    """Lines without a `width` are given one each time that they are drawn."""
    options = {"vector_style": "line", "edge_color": colour, "opacity": opacity, "ndim": 2}
    return Style("vectors", options, {"edge_width": width} if width else {})


def outlines_style(colour: str) -> Style:
    options = {"face_color": "transparent", "edge_color": colour, "opacity": 1, "ndim": 2}
    return Style("shapes", options, {"edge_width": 1.5})


def points_style(size: float, **options: Any) -> Style:
    return Style("points", {"ndim": 2, **options}, {"size": size})


def _colormap(colours: dict[int, Any]) -> list[Any]:
    # A list, because a dictionary of colours makes napari compile code for a second.
    return ["#00000000", *(colours.get(label, _STRAY) for label in range(1, 256))]
