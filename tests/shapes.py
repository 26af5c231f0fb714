"""Hard-edged vessels of known geometry. A pixel is vessel if its centre lies in the stroke."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

STEP = 0.25
DISC = (200.3, 200.1, 36)


@dataclass(frozen=True)
class Shape:
    """A mask, the y, x paths that it was drawn from, and where their origin lies."""

    mask: np.ndarray
    paths: list[np.ndarray]
    origin: np.ndarray

    @property
    def length(self):
        return np.hypot(*np.diff(self.paths[0], axis=0).T).sum()

    @property
    def tortuosity(self):
        return self.length / np.hypot(*(self.paths[0][-1] - self.paths[0][0]))


def ray(length, degrees=0, start=0):
    along = np.linspace(start, length, int((length - start) / STEP))
    return along[:, None] * [np.sin(np.radians(degrees)), np.cos(np.radians(degrees))]


def line(length=240):
    return [ray(length)]


def arc(radius=110, degrees=120):
    turn = np.linspace(0, np.radians(degrees), int(radius * np.radians(degrees) / STEP))
    return [radius * np.column_stack([np.cos(turn), np.sin(turn)])]


def sinusoid(amplitude=15, wavelength=140, waves=2):
    x = np.arange(0, waves * wavelength, STEP)
    return [np.column_stack([amplitude * np.sin(2 * np.pi * x / wavelength), x])]


def fork(one=35, other=-35, length=150):
    return [ray(length, degrees) for degrees in (180, one, other)]


def cross(degrees=90, length=150):
    return [ray(length, turn, -length) for turn in (0, degrees)]


def spoke(index, start=50, stop=170):
    """Return one of fourteen paths that radiate from `DISC`."""
    return ray(stop, 7 + index * 25.7, start) + DISC[:2]


def star(arteries, veins):
    """Return labels of spokes of these widths: arteries on the even ones, and veins between."""
    kinds = np.zeros((400, 400), np.uint8)
    for kind, widths in enumerate((arteries, veins), 1):
        for index, width in enumerate(widths):
            kinds[stroke(kinds.shape, spoke(2 * index + kind - 1), width)] = kind
    return kinds


def draw(paths, widths, degrees=0, offset=(0.3, 0.1), ends="round"):
    """Draw turned paths in a frame that fits them. `ends` is "round" or "flat"."""
    sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    paths = [path @ np.array([[cosine, -sine], [sine, cosine]]) for path in paths]
    widths = np.broadcast_to(widths, len(paths))
    margin = widths.max() + 5
    origin = np.ceil(margin - np.vstack(paths).min(axis=0)) + offset
    paths = [path + origin for path in paths]
    shape = tuple((np.vstack(paths).max(axis=0) + margin).astype(int))
    mask = np.zeros(shape, bool)
    for path, width in zip(paths, widths, strict=True):
        mask |= stroke(shape, path, width, ends)
    return Shape(mask, paths, origin)


def stroke(shape, path, width, ends="round"):
    mask = np.zeros(shape, bool)
    reach = int(width / 2) + 3
    for y, x in path[::4].astype(int):
        mask[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1] = True
    pixels = np.argwhere(mask)
    distance, nearest = KDTree(path, leafsize=64).query(pixels)
    tangent = np.gradient(path, axis=0)[nearest]
    along = ((pixels - path[nearest]) * tangent).sum(axis=1) / np.hypot(*tangent.T)
    beyond = ((nearest == 0) & (along < 0)) | ((nearest == len(path) - 1) & (along > 0))
    beside = distance**2 - along**2 <= (width / 2) ** 2
    mask[tuple(pixels.T)] = np.where(beyond, (ends == "round") & (distance <= width / 2), beside)
    return mask
