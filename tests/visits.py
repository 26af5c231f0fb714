"""Simulated photographs of one eye at several visits, whose true change is known."""

from functools import cache

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

SIZE = 600
DISC = (300.0, 130.0, 30.0)


@cache
def _tree(seed):
    """Return y, x, half width, and 1 for an artery or 2 for a vein, along branching vessels."""
    rng, rows = np.random.default_rng(seed), []

    def grow(start, heading, half, kind, generations):
        along = np.arange(0, rng.uniform(110, 170), 0.5)
        headings = heading + 0.3 * np.sin(along / rng.uniform(12, 25) + rng.uniform(0, 6))
        points = start + np.cumsum(np.c_[np.sin(headings), np.cos(headings)], axis=0) / 2
        rows.append(np.c_[points, np.full((len(points), 2), (half, kind))])
        for turn, share in ((-0.1, 0.88), (0.55, 0.65)) if generations else ():
            grow(points[-1], 0.75 * heading + turn, half * share, kind, generations - 1)

    for index, heading in enumerate(np.linspace(-1.7, 1.7, 6) + rng.normal(0, 0.1, 6)):
        start = DISC[:2] + 20 * np.array([np.sin(heading), np.cos(heading)])
        grow(start, heading, (3.4, 4.2)[index % 2], 1 + index % 2, 2)
    return np.vstack(rows)


def moved(points, turn=0.0, zoom=1.0, shift=(0, 0)):
    """Return where points of the plain photograph lie in one that `visit` moves in this way."""
    places = ((np.asarray(points) - SIZE / 2) @ (1, 1j)) * zoom * np.exp(1j * np.radians(turn))
    return np.stack([places.real, places.imag], axis=-1) + SIZE / 2 + shift


@cache
def visit(seed=0, arteries=1.0, veins=1.0, blur=0.9, winding=0.0, turn=0.0, zoom=1.0, shift=(0, 0)):
    """Return a photograph, its kinds and its disc. `arteries` and `veins` scale their calibres."""
    tree = _tree(seed)
    places = moved(tree[:, :2] + winding * np.sin(tree[:, 1::-1] / 6), turn, zoom, shift)
    grid = np.stack(np.mgrid[:SIZE, :SIZE], axis=-1)
    fov = np.hypot(*np.moveaxis(grid - SIZE / 2, -1, 0)) < 0.48 * SIZE
    density, kinds = np.zeros(fov.shape), np.zeros(fov.shape, np.uint8)
    for kind, factor, absorption in ((1, arteries, 0.035), (2, veins, 0.05)):
        own = tree[:, 3] == kind
        distance, nearest = KDTree(places[own]).query(grid, distance_upper_bound=9)
        half = zoom * factor * np.append(tree[own, 2], 0)[nearest]
        density += absorption / zoom * 2 * np.sqrt(np.maximum(half**2 - distance**2, 0))
        kinds[(distance < half) & fov] += kind
    disc = moved(DISC[:2], turn, zoom, shift)
    glow = np.exp(-((np.hypot(*np.moveaxis(grid - disc, -1, 0)) / (zoom * DISC[2])) ** 6))
    light = (200, 110, 50) + glow[..., None] * (40, 90, 70)
    image = light * ndimage.gaussian_filter(np.exp(-density), blur)[..., None] ** (0.4, 1, 0.6)
    image += np.random.default_rng(round(1000 * (turn + blur))).normal(0, 1.5, image.shape)
    return (image * fov[..., None]).clip(0, 255).astype(np.uint8), kinds, (*disc, zoom * DISC[2])
