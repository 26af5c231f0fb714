"""Finding the field of view (FOV): the part of the frame that shows retina."""

import numpy as np
from PIL import Image
from scipy import ndimage

from retinal_vessels.arrays import AnyArray, Box, Bytes, Floats, Mask, bounding_box
from retinal_vessels.photograph.resample import resize_into, sampled
from retinal_vessels.photograph.rim import is_squashed

_THUMBNAIL = 380  # the shortest side at which the outline is found
_FLAT = 2  # grey levels that a plain border may vary by
_DARK = 45  # a surround below this grey level may have any tint
_TINT = 16  # the spread between channels at which a colour is no longer grey
_WEAKEST_EDGE = 0.35  # as a step in the square root of brightness
_CIRCLE_TOLERANCE = 0.012  # of the radius


def find_fov(photograph: Bytes) -> Mask:
    """Return the FOV of a uint8 photograph as bool (H, W). It is empty for a blank frame.

    Plain borders are cut off, and the surround's colour is read from the corners of what is left.
    The FOV is the largest region that differs from it. Where that region is round, rim that is too
    dark to tell from the surround is put back.
    """
    fov = np.zeros(photograph.shape[:2], bool)
    box = _inside_borders(photograph)
    if box is None:
        return fov | bool(np.ptp(photograph, axis=(0, 1)).max() > _FLAT)
    content = photograph[box]
    factor = max(1, min(content.shape[:2]) // _THUMBNAIL)
    stride = max(1, factor // 2)
    small = sampled(content, stride, stride).reduce(factor // stride)
    region = _find_region(np.atleast_3d(np.asarray(small)))
    if factor == 1:
        fov[box] = region
    else:
        smooth = ndimage.uniform_filter(region * np.uint8(255), 3, mode="nearest")
        resize_into(smooth, fov[box], threshold=127.5)
    return fov


def fov_diameter(fov: Mask) -> float:
    """Return the FOV's longest extent in pixels. Cameras cut the circle on one axis at most."""
    return float(max(side.stop - side.start for side in bounding_box(fov)))


def _inside_borders(photograph: Bytes) -> Box | None:
    """Peel off rows and columns of one colour, frame after frame. None if nothing is left."""
    pixels = np.atleast_3d(photograph)
    top, bottom, left, right = 0, pixels.shape[0], 0, pixels.shape[1]
    while True:
        before = top, bottom, left, right
        top += _plain_lines(pixels[top:bottom, left:right])
        bottom -= _plain_lines(pixels[top:bottom, left:right][::-1])
        if top < bottom:
            left += _plain_lines(pixels[top:bottom, left:right].swapaxes(0, 1))
            right -= _plain_lines(pixels[top:bottom, left:right].swapaxes(0, 1)[::-1])
        if min(bottom - top, right - left) < 8:
            return None
        if before == (top, bottom, left, right):
            return slice(top, bottom), slice(left, right)


def _plain_lines(pixels: Bytes) -> int:
    """Count the leading rows that are each one shade of black, grey or white."""
    for start in range(0, len(pixels), 32):
        lines = np.ascontiguousarray(pixels[start : start + 32].transpose(0, 2, 1))
        low, high = lines.min(axis=2), lines.max(axis=2)
        tinted = (np.ptp(high, axis=1) >= _TINT) & (high.max(axis=1) >= _DARK)
        varied = ((high - low).max(axis=1) > _FLAT) | tinted
        if varied.any():
            return start + int(varied.argmax())
    return len(pixels)


def _find_region(image: Bytes) -> Mask:
    everything = np.ones(image.shape[:2], bool)
    surround = _surround_colour(image)
    if surround is None:
        return everything
    difference = _difference(image, surround)
    level = _edge_level(difference)
    if level is None:
        return everything
    region = largest_region(_opened(difference > level))
    region = fill_holes(region)
    if not region.any() or region[bounding_box(region)].mean() < 0.35:  # vessels, not a field
        return everything
    return _restore_rim(region)


def _surround_colour(image: Bytes) -> Floats | None:
    """Return the colour that the corners share, if it is flat and nothing like a retina's."""
    side = max(2, min(image.shape[:2]) // 60)
    ends = slice(1, side + 1), slice(-side - 1, -1)
    corners = np.array([image[y, x].reshape(side * side, -1) for y in ends for x in ends], "f4")
    colours = np.median(corners, axis=1)
    deviation = np.median(np.abs(corners - colours[:, None]), axis=1).max(axis=1)
    dark = colours.max(axis=1) < _DARK
    neutral = (np.ptp(colours, axis=1) < _TINT) & (deviation <= 1)
    plain = colours[dark | neutral]
    if len(plain) < 2:
        return None
    colour = np.median(plain, axis=0)
    agree = np.abs(plain - colour).max(axis=1) < (25 if colour.max() < _DARK else 4)
    return colour if agree.sum() >= 2 else None


def _difference(image: Bytes, surround: Floats) -> Floats:
    """Return how far each pixel is from the surround. A retina is never darker than a dark one."""
    channels = np.moveaxis(image, 2, 0).astype(np.float32, order="C")
    channels -= surround[:, None, None]
    if surround.max() >= _DARK:
        np.abs(channels, out=channels)
    else:  # a retina is red, and the glow of a surround seldom is
        channels[1:] /= 2
    return channels.max(axis=0)


def _edge_level(difference: Floats) -> float | None:
    """Return the level whose contour runs along the strongest edge, if any edge is strong.

    A scanned film's surround glows unevenly, so the lowest level that parts two regions is not
    always the FOV's.
    """
    levels = 1.5 * 2 ** (np.arange(27) / 4)
    halved = np.asarray(Image.fromarray(difference.clip(0)).reduce(2))
    high, low = ndimage.maximum_filter(halved, 3), ndimage.minimum_filter(halved, 3)
    step = (np.sqrt(high + 2) - np.sqrt(low + 2)).ravel()
    first, last = (np.searchsorted(levels, side.ravel()) for side in (low, high))

    def along_contours(weights: AnyArray | None) -> AnyArray:
        entering, leaving = (np.bincount(at, weights, len(levels) + 1) for at in (first, last))
        return np.cumsum(entering - leaving)[:-1]

    total, length = along_contours(step), along_contours(None)
    frame = np.concatenate([halved[0], halved[-1], halved[:, 0], halved[:, -1]])
    on_frame = 2 * (frame > levels[:, None]).sum(axis=1)  # outline that shows no edge
    strength = total / (length + on_frame + 20)
    strength *= np.minimum(1, 2 * len(frame) / (length + 1)) ** 2  # ragged: it follows vessels
    area = np.cumsum(np.bincount(first, minlength=len(levels) + 1)[::-1])[::-1][1:]
    strength[area < 0.4 * area[2]] = 0
    best = strength.argmax()
    if total[best] <= _WEAKEST_EDGE * length[best] or strength[best] == 0:
        return None
    return float(levels[np.argmax(strength > 0.92 * strength[best])])


def largest_region(mask: Mask) -> Mask:
    labels, count = ndimage.label(mask)
    return mask if count < 2 else labels == np.bincount(labels[mask]).argmax()


def _eroded(padded: Mask) -> Mask:
    """Erode by a 3x3 square, losing a border. SciPy's opening takes 25 times as long."""
    rows = padded[:-2] & padded[1:-1] & padded[2:]
    return rows[:, :-2] & rows[:, 1:-1] & rows[:, 2:]


def _opened(mask: Mask) -> Mask:
    cores = _eroded(np.pad(mask, 1))
    return ~_eroded(~np.pad(cores, 1))


def fill_holes(mask: Mask) -> Mask:
    labels, _ = ndimage.label(np.pad(~mask, 1, constant_values=True))
    return labels[1:-1, 1:-1] != labels[0, 0]


def _restore_rim(region: Mask) -> Mask:
    """Fill the bites that shadows take out of a round FOV, between its straight cuts."""
    edge = region & ~_eroded(np.pad(region, 1, "edge"))
    circle = _fit_circle(np.argwhere(edge).astype(float))
    if circle is None:
        return region
    y, x, radius = circle
    rows, columns = np.ogrid[: region.shape[0], : region.shape[1]]
    disc = (rows - y) ** 2 + (columns - x) ** 2 <= (radius * (1 - _CIRCLE_TOLERANCE / 2)) ** 2
    bites = np.zeros_like(region)
    bites[bounding_box(region)] = True
    bites &= disc & ~region
    # Slivers are no shadows: they lie along a straight cut that is slightly tilted.
    size = max(3, int(radius / 16)) | 1
    if np.count_nonzero(bites) < size**2 / 4:
        return region
    cores = ndimage.minimum_filter(bites, size, mode="nearest")
    if not cores.any() or is_squashed(region):
        return region
    labels, _ = ndimage.label(bites)
    return fill_holes(region | np.isin(labels, np.unique(labels[cores])))


def _fit_circle(points: AnyArray) -> tuple[float, float, float] | None:
    """Return (y, x, radius) of the circle that most of the points lie on, by random consensus.

    scikit-image's `ransac` is about as quick, but every command would wait for its imports.
    """
    if len(points) < 30:
        return None
    points = points[:: max(1, len(points) // 400)]
    design = np.column_stack([2 * points, np.ones(len(points))])
    squares = (points**2).sum(axis=1)
    triples = np.random.default_rng(0).integers(len(points), size=(150, 3))
    fits = (np.linalg.pinv(design[triples]) @ squares[triples][..., None])[..., 0]
    radii = np.sqrt(np.abs(fits[:, 2] + (fits[:, :2] ** 2).sum(axis=1)))[:, None]
    distances = np.hypot(points[:, 0] - fits[:, :1], points[:, 1] - fits[:, 1:2])
    extent = np.ptp(points, axis=0).max()
    near = (np.abs(distances - radii) < _CIRCLE_TOLERANCE * extent / 2) & (radii < extent)
    best = near[near.sum(axis=1).argmax()]
    if best.mean() < 0.4:
        return None
    y, x, offset = np.linalg.lstsq(design[best], squares[best])[0]
    return y, x, float(np.sqrt(offset + y * y + x * x))
