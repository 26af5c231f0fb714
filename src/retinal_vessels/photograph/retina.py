"""Finding the FOV of a retina that may lie on a page, under a caption or behind lids."""

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import AnyArray, Box, Bytes, Mask, bounding_box
from retinal_vessels.photograph.fov import find_fov, largest_region
from retinal_vessels.photograph.lettering import lettering_chances
from retinal_vessels.photograph.resample import nearest, resize
from retinal_vessels.photograph.scene import GRID, Scene, pixel_box

_SLACK = 3  # cells of the network's grid by which its outline may be off
_GAP = 3  # cells on either side
_SURELY_NOT, _MAYBE, _LIKELY, _SURELY = 0.1, 0.25, 0.7, 0.9  # chances
# Shares of the field's area.
_MOST_ASTRAY, _MOST_ASTRAY_IF_ROUND = 0.005, 0.08
_LEAST_HIDDEN = 0.01
_STEP = 6  # grey levels that make an edge


def find_retina(pixels: Bytes, scene: Scene) -> Mask:
    """Return the FOV of a uint8 picture as bool (H, W): the retina that can be seen, and no more.

    Writing is left out even of what seems to be no retina, since a person may overrule that.
    """
    fov = find_fov(pixels)
    if min(fov.shape) < GRID or not fov.any():
        return fov
    if scene.is_retina:
        fov = _chosen_field(pixels, fov, scene)
        fov = _without(fov, _hidden(_on_grid(fov), scene))
    return _without(fov, written_on(pixels))


def written_on(pixels: Bytes) -> Mask:
    """Return the cells under writing, with a margin, on the grid of the network that finds it."""
    return _widened(_sure_patches(lettering_chances(pixels), _SURELY), 1)


def _chosen_field(pixels: Bytes, fov: Mask, scene: Scene) -> Mask:
    """Return the field of one eye.

    `find_fov` gives a rim to the pixel, but can take the wrong one, and the network's `scene` is
    the other way round. So the network chooses among rims, and draws one only if none is right.
    """
    cells = _on_grid(fov)
    eye = scene.eye_at(cells)
    if _fits(cells, eye, scene):
        return fov
    fov = _cut_out(pixels, eye, scene)
    for other in scene.eyes:
        if other is not eye:
            fov &= ~_on_pixels(other, fov.shape)
    return fov


def _without(fov: Mask, cells: Mask) -> Mask:
    """Return a FOV less some cells of a grid, unless they are all of it."""
    if not cells.any():
        return fov
    rest = fov & ~_on_pixels(cells, fov.shape)
    return rest if rest.any() else fov


def _fits(cells: Mask, eye: Mask, scene: Scene) -> bool:
    """Say whether an outline holds the eye's field and little else. Hidden parts may go or stay."""
    others = [other for other in scene.eyes if other is not eye]
    foreign = np.logical_or.reduce([scene.field < _SURELY_NOT, *others]) & ~_widened(eye, 1)
    retina = (scene.field > _SURELY) & (scene.hidden < _SURELY_NOT) & ~_widened(~eye, 1)
    astray = np.count_nonzero(np.where(cells, foreign, retina)) / eye.sum()
    return astray < _MOST_ASTRAY or (astray < _MOST_ASTRAY_IF_ROUND and _is_round(cells))


def _cut_out(pixels: Bytes, eye: Mask, scene: Scene) -> Mask:
    """Cut the photograph out. Return the rim in it, or all of it, or the network's outline."""
    box = _photograph_box(pixels, eye)
    fov = np.zeros(pixels.shape[:2], bool)
    for inside in (find_fov(pixels[box]), True):
        fov[box] = inside
        if _fits(_on_grid(fov), eye, scene):
            return fov
    return fov & _on_pixels(eye, fov.shape)


def _hidden(cells: Mask, scene: Scene) -> Mask:
    """Return the cells of a FOV that are under lids, lashes or a shadow."""
    if np.count_nonzero(cells & (scene.hidden > _SURELY)) < _LEAST_HIDDEN * cells.sum():
        return np.zeros_like(cells)
    hidden = _sure_patches(np.maximum(scene.hidden, 1 - scene.field) * cells, _LIKELY)
    # An opening also takes the gaps between lashes, and the scraps that lids cut off.
    cores = ndimage.minimum_filter(cells & ~hidden, 2 * _GAP + 1, mode="nearest")
    return ~_widened(largest_region(cores), _GAP)


def _sure_patches(chances: AnyArray, sure: float) -> Mask:
    """Return the whole of each patch of some chance that is over `sure` somewhere."""
    patches, _ = ndimage.label(chances > _MAYBE)
    return np.isin(patches, np.unique(patches[chances > sure]))


def _is_round(cells: Mask) -> bool:
    """Say whether a region has a camera's outline: in one piece, and without a page's corners."""
    if not cells.any():
        return False
    cells = cells[bounding_box(cells)]
    inset = min(cells.shape) // 30
    corners = cells[np.ix_([inset, -1 - inset], [inset, -1 - inset])]
    return not corners.any() and _solidity(cells) > 0.98


def _solidity(cells: Mask) -> float:
    """Return a region's area over the area that it has with the gaps in its lines filled."""
    spanned = np.zeros_like(cells)
    for axis in (0, 1):
        before = np.maximum.accumulate(cells, axis)
        spanned |= before & np.flip(np.maximum.accumulate(np.flip(cells, axis), axis), axis)
    return cells.sum() / spanned.sum()


def _widened(cells: Mask, reach: int) -> Mask:
    return ndimage.maximum_filter(cells, 2 * reach + 1)


def _on_grid(mask: Mask) -> Mask:
    return nearest(mask, (GRID, GRID))


def _on_pixels(cells: Mask, shape: tuple[int, ...]) -> Mask:
    return resize(ndimage.uniform_filter(cells * np.uint8(255), 3, mode="nearest"), shape) > 127


def _photograph_box(pixels: Bytes, eye: Mask) -> Box:
    """Return the box round a field on the grid, with each side moved to the photograph's edge."""
    pixels = np.atleast_3d(pixels)
    rows, columns = (np.array([side.start, side.stop]) for side in pixel_box(eye, pixels.shape))
    turned = pixels.swapaxes(0, 1)
    return _between_edges(pixels, rows, columns), _between_edges(turned, columns, rows)


def _between_edges(pixels: Bytes, rows: AnyArray, columns: AnyArray) -> slice:
    """Return the rows between the photograph's edges, which are near the first and last `rows`."""
    strip = pixels[:, columns[0] : columns[1] : max(1, (columns[1] - columns[0]) // 200)]
    height = len(strip)
    reach = min(_SLACK * height // GRID + 2, (rows[1] - rows[0]) // 4)
    stop = _first_edge(strip, rows[1] - reach, rows[1] + reach)
    start = height - _first_edge(strip[::-1], height - rows[0] - reach, height - rows[0] + reach)
    return slice(start, stop)


def _first_edge(strip: Bytes, start: int, stop: int) -> int:
    """Return the first row past a straight edge that crosses the strip, or else `stop`."""
    band = strip[start:stop].astype(np.int16)
    steps = np.abs(np.diff(band, axis=0)).max(axis=2)
    strength = np.quantile(steps, 0.3, axis=1)
    edges = np.flatnonzero(strength >= max(_STEP, strength.max(initial=0) / 4))
    return int(start + edges[0] + 1 if len(edges) else start + len(band))
