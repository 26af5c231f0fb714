"""Finding writing that was burnt into the retina, which may be a patient's name.

The retina's colour changes gradually, even across a vessel, and its three channels rise and fall
together. Ink changes it from one pixel to the next, many times along a level or upright line.
"""

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import AnyArray, Box, Bytes, Mask
from retinal_vessels.photograph.resample import sampled

_SAMPLES_ACROSS = 450
# Grey levels from one sample to the next. Upright text is rare, so it must be plainer.
_NATURAL_STEP, _NATURAL_STEP_DOWN = 30, 60
# The step that each level counts for by which one channel rises while another falls. Red ink on a
# red retina shows in no other way. Blue is the noisiest channel.
_RED_AGAINST_GREEN, _AGAINST_BLUE = 8, 2
_RED = 1.25  # times the green. A laser scanner's two colours are about even, and vary apart
_GREY = 8  # grey levels between red and green
_RIM = 4  # samples, within which the retina falls to the surround
_CELL = 3  # samples
_WORD = (2, 12)  # cells: the window in which steps are added up
# Grey levels beyond a natural step, for each sample. Vessels on a bright disc reach the upper one
# in places, but neither over a whole patch nor along a line.
_SURELY, _PERHAPS = 5, 1
_FILLED = 2  # the mean over a line's box; a slanting edge leaves most of its box empty
_LINE = 2.5  # heights, from which a patch is as wide as a line of text


def find_lettering(pixels: Bytes, fov: Mask) -> list[Box]:
    """Return a box round each piece of writing in the FOV."""
    if pixels.ndim == 2:
        return []
    stride = max(1, int(np.sqrt(fov.size) / _SAMPLES_ACROSS))
    colours = np.array(sampled(pixels, stride, stride).split(), np.int16)
    inside = fov[::stride, ::stride]
    level = _ink(colours, inside, stride, _NATURAL_STEP)
    upright = _ink(colours.swapaxes(1, 2), inside.T, stride, _NATURAL_STEP_DOWN)
    return _lines(level, stride) + [(y, x) for x, y in _lines(upright, stride)]


def _ink(colours: AnyArray, inside: Mask, stride: int, natural: int) -> AnyArray:
    """Return, for each cell, how far the steps along its rows go beyond any retina's."""
    reach = 2 if stride == 1 else 1  # JPEG keeps colour at every other pixel
    red, green, blue = colours[..., reach:] - colours[..., :-reach]
    steps = np.maximum(np.abs(green), np.abs(red - green))
    rise, fall = np.maximum(red, green), -np.minimum(red, green)
    if colours[0, ::8, ::8].sum() > _RED * colours[1, ::8, ::8].sum():
        np.maximum(steps, _RED_AGAINST_GREEN * np.minimum(rise, fall), out=steps)
    opposed = np.minimum(np.maximum(rise, blue), np.maximum(fall, -blue))
    np.maximum(steps, _AGAINST_BLUE * opposed, out=steps)

    rows, columns = np.divmod(np.flatnonzero(steps > natural), steps.shape[1])
    inside = np.pad(inside, _RIM, "edge")
    counts = [inside[rows + y, columns + x] for y in (0, 2 * _RIM) for x in (0, 2 * _RIM)]
    red, green, _ = colours[:, rows, np.array([columns, columns + reach])]
    counts.append(np.abs(red - green).max(axis=0) > _GREY)  # an angiogram's vessels are abrupt too
    rows, columns = rows[kept := np.all(counts, axis=0)], columns[kept]
    shape = [side // _CELL + 1 for side in colours.shape[1:]]
    cells = np.ravel_multi_index((rows // _CELL, columns // _CELL), shape)
    excess = (steps[rows, columns] - natural) / _CELL**2
    return np.bincount(cells, excess, np.prod(shape)).reshape(shape)


def _lines(ink: AnyArray, stride: int) -> list[Box]:
    """Return a box round each line of text that runs along the rows."""
    if ink.sum() < _SURELY * np.prod(_WORD):
        return []
    density = ndimage.uniform_filter(ink, _WORD, mode="constant")
    pieces, _ = ndimage.label(density > _PERHAPS)
    boxes = []
    for y, x in ndimage.find_objects(pieces):
        height, width = y.stop - y.start, x.stop - x.start - _WORD[1]
        if height > _LINE * width:  # it runs the other way
            continue
        patch = density[y, x]
        is_line = width > _LINE * height and patch.mean() > _FILLED
        if (patch.max() if is_line else patch.mean()) > _SURELY:
            letter = min(height, width)
            boxes.append((_widened(y, letter // 4 + 1, stride), _widened(x, letter // 2, stride)))
    return boxes


def _widened(cells: slice, margin: int, stride: int) -> slice:
    pixels = _CELL * stride
    return slice(max(cells.start - margin, 0) * pixels, (cells.stop + margin) * pixels)
