"""Finding the same places in two photographs, at any shift, rotation and magnification.

A place on a vessel is described by the pattern of vessels around it, seen along its own direction.
No landmark is used, so the disc need not be in view. Places and directions are complex numbers
here, y + ix, because a rotation with a change of scale is then one product.
"""

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import AnyArray
from retinal_vessels.change.vessels import Vessels

# Lengths are shares of a 45° field's width.
_CELL = 1 / 128
_BLUR = 1 / 80
_REACH = 1 / 7  # of a pattern
_SAMPLE_SPACING = 1 / 32
_PLACE_SPACING = 1 / 90
_AGREEMENT = 1 / 40
_SCALES = np.geomspace(1 / 2, 2, 11)  # beyond the ratio of the two fields' widths
_PROBES, _PLACES = 100, 900  # in the first photograph, and in the second
_LENS_ERROR = 0.12  # of the distance from one match, by which it may misplace another


def matching_places(first: Vessels, second: Vessels) -> tuple[AnyArray, AnyArray]:
    """Return y, x of the largest set of matches that agree on one pose, in each photograph."""
    probes = first.widest(5 * _PLACE_SPACING, _PROBES)
    places = second.widest(_PLACE_SPACING, _PLACES)
    # A centreline has no direction, so each probe is tried both ways and at every scale.
    turns = np.concatenate([_SCALES, -_SCALES])
    sources = _as_complex(first.points[probes])
    source_axes = first.diameter * _as_complex(first.lines.normals[probes])[:, None] * turns
    targets = _as_complex(second.points[places])
    target_axes = second.diameter * _as_complex(second.lines.normals[places])

    wanted = _patterns(first, np.repeat(sources, len(turns)), source_axes.ravel())
    likeness = wanted @ _patterns(second, targets, target_axes).T
    turn, place = np.divmod(likeness.reshape(len(probes), -1).argmax(axis=1), len(places))
    poses = target_axes[place] / source_axes[np.arange(len(probes)), turn]
    agreeing = _largest_agreement(sources, targets[place], poses, second.diameter)
    return first.points[probes[agreeing]], second.points[places[place[agreeing]]]


def _patterns(vessels: Vessels, centres: AnyArray, axes: AnyArray) -> AnyArray:
    """Describe the vessels around each centre by a unit vector, in the frame of its axis."""
    cell = _CELL * vessels.diameter
    directions = _direction_map(vessels, cell)
    steps = np.arange(-4.5, 5) * _SAMPLE_SPACING
    grid = (steps[:, None] + 1j * steps).ravel()
    samples = (centres[:, None] + axes[:, None] * grid[np.abs(grid) < _REACH]) / cell
    y = (samples.real + 1.5).astype(np.int32).clip(0, directions.shape[0] - 1)
    x = (samples.imag + 1.5).astype(np.int32).clip(0, directions.shape[1] - 1)
    turned = directions[y, x] * (np.abs(axes) / axes).astype(np.complex64)[:, None] ** 2
    patterns = turned.view(np.float32)
    patterns -= patterns.mean(axis=0)  # every pattern has its own vessel through its middle
    return patterns / (np.linalg.norm(patterns, axis=1, keepdims=True) + 1e-9)


def _direction_map(vessels: Vessels, cell: float) -> AnyArray:
    """Draw the vessels coarsely, as twice their angle, within an empty border of one cell."""
    points = vessels.spaced(_CELL / 3)
    doubled = _as_complex(vessels.lines.normals[points]) ** 2 * vessels.width[points]
    drawn = np.zeros([int(side / cell) + 2 for side in vessels.fov.shape], np.complex64)
    y, x = np.rint(vessels.points[points] / cell).clip(0).astype(int).T
    np.add.at(drawn, (y, x), doubled.astype(np.complex64))
    smooth = ndimage.gaussian_filter(drawn, _BLUR / _CELL, mode="constant")
    return np.pad(smooth / np.sqrt(np.abs(smooth) + 1e-6), 1)


def _largest_agreement(
    sources: AnyArray, targets: AnyArray, poses: AnyArray, diameter: float
) -> AnyArray:
    """Let each match predict all the others, and return those that the best one predicts."""
    offsets = poses[:, None] * (sources - sources[:, None])
    misses = np.abs(targets[:, None] + offsets - targets)
    agree = misses < _AGREEMENT * diameter + _LENS_ERROR * np.abs(offsets)
    agree &= np.abs(poses / poses[:, None] - 1) < 3 * _LENS_ERROR
    return np.flatnonzero(agree[agree.sum(axis=1).argmax()])


def _as_complex(vectors: AnyArray) -> AnyArray:
    return (vectors[:, 0] + 1j * vectors[:, 1]).astype(np.complex64)
