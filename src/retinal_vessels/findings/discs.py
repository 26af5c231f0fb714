"""The optic disc as a finding: y, x and radius, and then its outline's corners if it has one."""

import math
from typing import Any

import numpy as np

from retinal_vessels.arrays import AnyArray, Mask, bounding_box
from retinal_vessels.findings.outlines import Outline, corners_of


def disc_of_mask(mask: Mask) -> list[Any]:
    """Return the disc with a mask's centre, area and outline. A stray speck is no part of it."""
    from skimage.measure import find_contours

    if not mask.any():
        return []
    box = bounding_box(mask)
    contours = find_contours(np.pad(mask[box], 1), 0.5, fully_connected="high")
    corners = max(contours, key=len) + [side.start - 1 for side in box]
    inside = np.argwhere(_inside(corners, mask.shape))
    y, x = inside.mean(axis=0).tolist()
    return [y, x, math.sqrt(len(inside) / math.pi), corners.tolist()]


def disc_of_outline(outline: Outline) -> list[Any]:
    """Return the disc of a shape that was drawn. It may reach beyond the frame."""
    corners = corners_of(outline)
    centre, area, _ = _moments(corners)
    circle = np.round([*centre, math.sqrt(area / math.pi)], 2)
    return [*circle.tolist(), corners.round(2).tolist()]


def disc_pixels(disc: list[Any], shape: tuple[int, ...]) -> Mask:
    y, x, radius, *outline = disc
    if outline:
        return _inside(np.array(outline[0]), shape)
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return (rows - y) ** 2 + (columns - x) ** 2 <= radius**2


def nearest_ellipse(disc: list[Any]) -> Outline:
    """Return the ellipse with a disc's centre, area, elongation and tilt, for a person to drag."""
    y, x, radius, *outline = disc
    half_axes = radius * np.eye(2)
    if outline:
        variances, directions = np.linalg.eigh(_moments(np.array(outline[0]))[2])
        lengths = np.sqrt(variances.clip(1e-6))
        half_axes = (directions * radius * lengths / math.sqrt(lengths.prod())).T
    corners = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]) @ half_axes + (y, x)
    return "ellipse", corners.tolist()


def _inside(corners: AnyArray, shape: tuple[int, ...]) -> Mask:
    """Fill a polygon row by row: a pixel is inside if an odd number of edges lie to its left.

    scikit-image tries every pixel against every edge, which is slow on a large disc.
    """
    rows = np.arange(max(math.ceil(corners[:, 0].min()), 0), min(corners[:, 0].max() + 1, shape[0]))
    (y0, x0), (y1, x1) = corners.T, np.roll(corners, -1, axis=0).T
    row, edge = np.nonzero((y0 <= rows[:, None]) != (y1 <= rows[:, None]))
    x = x0[edge] + (rows[row] - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    crossings = np.zeros((len(rows), shape[1] + 1), np.uint8)
    np.add.at(crossings, (row, np.ceil(x).clip(0, shape[1]).astype(int)), 1)
    mask = np.zeros(shape[:2], bool)
    mask[rows.astype(int)] = crossings.cumsum(axis=1, dtype=np.uint8)[:, :-1] % 2
    return mask


def _moments(corners: AnyArray) -> tuple[AnyArray, float, AnyArray]:
    """Return a polygon's centre, area and covariance, from the triangles about its middle."""
    middle = corners.mean(axis=0)
    one, other = corners - middle, np.roll(corners, -1, axis=0) - middle
    areas = (one[:, 0] * other[:, 1] - one[:, 1] * other[:, 0]) / 2
    if not (area := areas.sum()):
        return middle, 0.0, np.zeros((2, 2))
    centre = areas @ (one + other) / (3 * area)
    second = sum((points.T * areas) @ points for points in (one, other, one + other)) / (12 * area)
    return middle + centre, abs(float(area)), second - np.outer(centre, centre)
