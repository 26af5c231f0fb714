"""A drawn retina whose vessels and field of view are known exactly."""

from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.morphology import skeletonize


class Phantom(NamedTuple):
    image: np.ndarray
    truth: np.ndarray
    fov: np.ndarray


@cache
def _draw(seed, size):
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:size, : size + 20]
    radius = np.hypot(y - size / 2, x - size / 2 - 10) / (0.47 * size)
    truth = np.zeros(y.shape, bool)
    along = np.linspace(0, size, 4 * size)
    for index, angle in enumerate(np.linspace(-1.9, 1.9, 12)):
        heading = angle * (1 - along / size) + 0.3 * np.sin(along / size * 14 + rng.uniform(0, 6))
        steps = np.array([np.sin(heading), np.cos(heading)]) / 4
        points = np.rint(steps.cumsum(axis=1) + [[size / 2], [0.3 * size]]).astype(int)  # noqa: RUF005
        line = np.zeros(y.shape, bool)
        line[tuple(points[:, 60:].clip(0, [[size - 1], [size + 19]]))] = True
        truth |= ndimage.distance_transform_edt(~line) <= size * (0.004, 0.007)[index % 2]
    fov = radius < 1
    light = (1 - 0.3 * radius**2)[..., None] * (200, 110, 50)
    shadow = ndimage.gaussian_filter(truth.astype(float), 0.7)[..., None] * (0.15, 0.35, 0.2)
    image = light * (1 - shadow) + rng.normal(0, 1.5, (*y.shape, 3))
    return (image * fov[..., None]).clip(0, 255).astype(np.uint8), truth & fov, fov


def phantom(seed=0, size=300):
    return Phantom(*(array.copy() for array in _draw(seed, size)))


def strokes_on(eye):
    """Return labels as a user might paint them: some centrelines, and some background."""
    strokes = np.zeros(eye.truth.shape, np.uint8)
    strokes[::12][(~ndimage.binary_dilation(eye.truth, iterations=2) & eye.fov)[::12]] = 2
    strokes[:, 120:200][skeletonize(eye.truth)[:, 120:200]] = 1
    return strokes


def dice(a, b):
    return 2 * np.count_nonzero(a & b) / (np.count_nonzero(a) + np.count_nonzero(b))


def save(path, array, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array * np.uint8(255) if array.dtype == bool else array).save(path, **options)
    return path


def write_drive(root, count=2):
    """Write phantoms in DRIVE's layout and formats."""
    for split, first in (("test", 1), ("training", 21)):
        for number in range(first, first + count):
            eye, folder = phantom(number), root / split
            save(folder / f"images/{number:02}_{split}.tif", eye.image, compression="tiff_lzw")
            save(folder / f"mask/{number:02}_{split}_mask.gif", eye.fov)
            save(folder / f"1st_manual/{number:02}_manual1.gif", eye.truth)
            if split == "test":
                second = Image.fromarray(np.roll(eye.truth, 1, 0).astype(np.uint8))
                second.putpalette([3] * 3 + [253] * 3)
                (folder / "2nd_manual").mkdir(exist_ok=True)
                second.save(folder / f"2nd_manual/{number:02}_manual2.gif")
    return root
