"""Shapes that a person has drawn."""

import numpy as np
from PIL import Image, ImageDraw

from retinal_vessels.arrays import AnyArray, Mask

Outline = tuple[str, list[list[float]]]  # a napari shape type, and its corners as y, x
FEWEST_CORNERS = {"ellipse": 4, "rectangle": 4, "polygon": 1, "path": 1, "line": 1}


def corners_of(outline: Outline) -> AnyArray:
    """Return a shape as a polygon of y, x corners."""
    kind, corners = outline[0], np.array(outline[1], float)
    if kind != "ellipse":
        return corners
    angles = np.linspace(0, 2 * np.pi, 360)
    half_axes = np.diff(corners[:3], axis=0) / 2
    return corners.mean(axis=0) + np.column_stack([np.cos(angles), np.sin(angles)]) @ half_axes


def filled(outline: Outline, shape: tuple[int, ...]) -> Mask:
    """Return the pixels inside a shape, or along one that is open."""
    kind, corners = outline[0], corners_of(outline)
    picture = Image.new("1", (shape[1], shape[0]))
    points = [(round(x), round(y)) for y, x in corners]
    if kind in ("path", "line") or len(points) < 3:
        ImageDraw.Draw(picture).line(points, fill=1)
    else:
        ImageDraw.Draw(picture).polygon(points, fill=1)
    return np.asarray(picture.convert("L")) > 0
