"""Finding bright writing that was burnt into the retina, which may be a patient's name.

The retina's colour changes gradually, even across a vessel. Ink changes it from one pixel to the
next, many times along a level line.
"""

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import AnyArray, Box, Bytes, Mask
from retinal_vessels.photograph.resample import sampled

_SAMPLES_ACROSS = 450
_NATURAL_STEP = 30  # grey levels from one sample to the next
_GREY = 8  # grey levels between red and green
_RIM = 4  # samples, within which the retina falls to the surround
_CELL = 3  # samples
_WORD = (2, 12)  # cells: the window in which steps are added up
# Grey levels beyond a natural step, for each sample. Vessels on a bright disc reach the upper one
# in places, but neither over a whole patch nor along a line.
_SURELY, _PERHAPS = 5, 1
_LINE = 2.5  # heights, from which a patch is as wide as a line of text


def find_lettering(pixels: Bytes, fov: Mask) -> list[Box]:
    """Return a box round each piece of writing in the FOV."""
    if pixels.ndim == 2:
        return []
    stride = max(1, int(np.sqrt(fov.size) / _SAMPLES_ACROSS))
    rows, columns, excess = _abrupt_steps(pixels, fov, stride)
    shape = [side // (stride * _CELL) + 1 for side in fov.shape]
    cells = np.ravel_multi_index((rows // _CELL, columns // _CELL), shape)
    ink = np.bincount(cells, excess / _CELL**2, np.prod(shape)).reshape(shape)
    if ink.sum() < _SURELY * np.prod(_WORD):
        return []
    density = ndimage.uniform_filter(ink, _WORD, mode="constant")
    pieces, _ = ndimage.label(density > _PERHAPS)
    boxes = []
    for y, x in ndimage.find_objects(pieces):
        height, width = y.stop - y.start, x.stop - x.start - _WORD[1]
        patch = density[y, x]
        if (patch.max() if width > _LINE * height else patch.mean()) > _SURELY:
            boxes.append((_widened(y, height // 4 + 1, stride), _widened(x, height // 2, stride)))
    return boxes


def _abrupt_steps(pixels: Bytes, fov: Mask, stride: int) -> tuple[AnyArray, AnyArray, AnyArray]:
    """Return the samples that differ from the next in their row as no retina does, and how far."""
    red, green, _ = (np.asarray(one, np.int16) for one in sampled(pixels, stride, stride).split())
    hue, reach = red - green, 2 if stride == 1 else 1  # JPEG keeps colour at every other pixel
    steps = np.maximum(*(np.abs(plane[:, reach:] - plane[:, :-reach]) for plane in (green, hue)))
    rows, columns = np.divmod(np.flatnonzero(steps > _NATURAL_STEP), steps.shape[1])
    both = rows, np.array([columns, columns + reach])
    inside = np.pad(fov[::stride, ::stride], _RIM, "edge")
    counts = [inside[rows + y, columns + x] for y in (0, 2 * _RIM) for x in (0, 2 * _RIM)]
    counts.append(np.abs(hue[both]).max(axis=0) > _GREY)  # an angiogram's vessels are abrupt too
    rows, columns = rows[kept := np.all(counts, axis=0)], columns[kept]
    return rows, columns, steps[rows, columns] - _NATURAL_STEP


def _widened(cells: slice, margin: int, stride: int) -> slice:
    pixels = _CELL * stride
    return slice(max(cells.start - margin, 0) * pixels, (cells.stop + margin) * pixels)
