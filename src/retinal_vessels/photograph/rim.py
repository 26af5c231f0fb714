"""Telling from the shape of a camera's rim whether its picture has been squashed."""

import math

import numpy as np

from retinal_vessels.arrays import AnyArray, Mask, bounding_box

_MOST_SQUASHED = 0.04  # which moves calibres by 2%; cameras' own rims are round within 2%
_PROBES = 150  # rows, and as many columns
_TRIALS = 60
_TOLERANCE = 0.008  # of the radius
_LEAST_ON_RIM = 0.75  # of the points; a notch and a shadow take the others
_FEWEST_POINTS = 60


def is_squashed(fov: Mask) -> bool:
    return abs(math.log(rim_aspect(fov) or 1)) > _MOST_SQUASHED


def rim_aspect(fov: Mask) -> float | None:
    """Return the width over the height of the ellipse that the rim follows, if it follows one."""
    inside = fov[bounding_box(fov)]
    points = np.vstack([_rim_points(inside), _rim_points(inside.T)[:, ::-1]])
    if len(points) < _FEWEST_POINTS:
        return None
    y, x = (2 * (points - np.divide(inside.shape, 2)) / max(inside.shape)).T
    design = np.column_stack([y**2, x**2, y, x])  # each row times the ellipse's terms gives 1
    chosen = np.random.default_rng(0).integers(len(design), size=(_TRIALS, 4))
    ellipses = np.linalg.pinv(design[chosen]).sum(axis=2)
    near = np.abs(ellipses @ design.T - 1) < 2 * _TOLERANCE
    on_rim = near[near.sum(axis=1).argmax()]
    down, across, _, _ = np.linalg.lstsq(design[on_rim], np.ones(on_rim.sum()))[0]
    is_ellipse = on_rim.mean() > _LEAST_ON_RIM and down > 0 and across > 0
    return float(np.sqrt(down / across)) if is_ellipse else None


def _rim_points(inside: Mask) -> AnyArray:
    """Return where some rows enter and leave the FOV, but for its straight cuts."""
    height, width = inside.shape
    rows = np.linspace(0, height - 1, _PROBES + 2).astype(int)[1:-1]
    first, last = inside[rows].argmax(axis=1), width - inside[rows, ::-1].argmax(axis=1)
    points = np.column_stack([np.tile(rows, 2) + 0.5, np.concatenate([first, last])])
    return points[np.abs(points[:, 1] / width - 0.5) < 0.49]
