"""Framing a labelled eye as other cameras would: closer, wider, turned, or cut by the rim."""

import numpy as np

from retinal_vessels.anatomy.landmarks.crops import CLOSE, CLOSE_RADII, WIDE, Crop
from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.training.landmarks.eyes import SIZE, Eye

_MIDDLE = np.full(2, (SIZE - 1) / 2)


def frame_wide(eye: Eye, rng: np.random.Generator) -> tuple[Crop, Bytes]:
    """Return a crop for the locator, and its planes."""
    kind = rng.choice(["whole", "disc", "part", "far"], p=[0.42, 0.28, 0.24, 0.06])
    if kind == "disc" and eye.disc is not None:
        radii = _log_uniform(rng, 7, 13) if rng.random() < 0.85 else _log_uniform(rng, 3.5, 7)
        side = min(radii * eye.radius, SIZE)
        centre = eye.disc + rng.normal(0, 0.05 * side, 2)
    elif kind == "part":
        side = SIZE * rng.uniform(0.35, 0.9)
        centre = _MIDDLE + _direction(rng) * (1.1 * SIZE - side) / 2 * rng.random() ** 0.5
    else:
        side = SIZE * (_log_uniform(rng, 1.1, 1.9) if kind == "far" else rng.uniform(0.85, 1.08))
        centre = _MIDDLE + rng.normal(0, 0.025 * SIZE, 2)
    turn = rng.uniform(-np.pi, np.pi) if rng.random() < 0.12 else rng.normal(0, 0.12)
    crop = Crop(centre, _axes(rng, turn, 0.03) * side / WIDE, WIDE)
    planes = crop.planes(eye.pixels, eye.fov)
    if kind == "disc" and rng.random() < 0.8:
        _mirror_rim(planes)
    if rng.random() < 0.88:
        planes[3] *= _circle(WIDE, np.full(2, (WIDE - 1) / 2), WIDE * rng.uniform(0.47, 0.49))
    if rng.random() < 0.25:
        cut = int(WIDE * rng.uniform(0.04, 0.16))
        planes[3, :cut] = planes[3, -cut:] = 0
    return crop, planes


def frame_close(eye: Eye, rng: np.random.Generator) -> tuple[Crop, Bytes, bool]:
    """Return a crop for the outliner, its planes, and whether the disc is in its middle."""
    on_disc = eye.disc is not None and rng.random() < 0.88
    slack = 2 if rng.random() < 0.25 else 1
    side = CLOSE_RADII * eye.radius * np.exp(rng.normal(0, 0.11 * slack))
    if on_disc and eye.disc is not None:
        centre = eye.disc + rng.normal(0, 0.14 * slack * eye.radius, 2)
    else:
        centre, side = _decoy(eye, rng), side * _log_uniform(rng, 0.6, 1.5)
    turn = rng.uniform(-np.pi, np.pi) if rng.random() < 0.25 else rng.normal(0, 0.2)
    crop = Crop(centre, _axes(rng, turn, 0.05) * side / CLOSE, CLOSE)
    planes = crop.planes(eye.pixels, eye.fov)
    if on_disc and rng.random() < 0.5:
        _mirror_rim(planes)
    if rng.random() < 0.25:
        radius = CLOSE * rng.uniform(0.8, 2.5)
        away = radius - CLOSE * rng.uniform(-0.05, 0.5)
        planes[3] *= _circle(CLOSE, (CLOSE - 1) / 2 + away * _direction(rng), radius)
    return crop, planes, on_disc


def _mirror_rim(planes: Bytes) -> None:
    """Cut both sides alike: the nearest rim is mostly nasal, and would give the side away."""
    mirrored = np.minimum(planes[3], planes[3, ::-1, ::-1])
    if mirrored.mean() > 255 * 0.45:
        planes[3] = mirrored


def _decoy(eye: Eye, rng: np.random.Generator) -> AnyArray:
    """Return a place away from the disc, more often a bright one."""
    if eye.decoy is not None and rng.random() < 0.7:
        return eye.decoy + rng.normal(0, 0.15 * eye.radius, 2)
    places = rng.integers(SIZE, size=(16, 2))
    rows, columns = places.T
    merit = (np.atleast_3d(eye.pixels)[rows, columns].mean(axis=1) + 1) * eye.fov[rows, columns]
    merit *= rng.uniform(0.5, 1, len(places))
    if eye.disc is not None:
        merit[np.hypot(*(places - eye.disc).T) < 2.2 * eye.radius] = -1
    return places[merit.argmax()].astype(float)


def _axes(rng: np.random.Generator, turn: float, stretch: float) -> AnyArray:
    """Return a turn, perhaps mirrored, with a slight stretch."""
    cos, sin = np.cos(turn), np.sin(turn)
    turned = np.array([[cos, -sin], [sin, cos]]) * [1, rng.choice([-1, 1])]
    along, across = rng.normal(0, stretch, 2)
    return turned @ np.array([[1 + along, across], [across, 1 - along]])


def _circle(size: int, centre: AnyArray, radius: float) -> Mask:
    rows, columns = np.ogrid[:size, :size]
    return (rows - centre[0]) ** 2 + (columns - centre[1]) ** 2 < radius**2


def _direction(rng: np.random.Generator) -> AnyArray:
    angle = rng.uniform(0, 2 * np.pi)
    return np.array([np.sin(angle), np.cos(angle)])


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
