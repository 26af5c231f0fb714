"""The working image: the FOV cut out and resampled to the size that a model was made for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from retinal_vessels.arrays import AnyArray, Box, Bytes, Floats, Mask, bounding_box
from retinal_vessels.errors import InputError
from retinal_vessels.io.labels import VESSEL
from retinal_vessels.photograph.resample import coverage, nearest, resize, resize_into

_NEAR_ENOUGH = 0.05  # resampling blurs, which costs more than so small a difference of scale
_BLOCK = 200_000  # painted pixels at a time, since an imported mask has millions
MAX_WORKING_PIXELS = 25_000_000


@dataclass(frozen=True, eq=False)
class WorkingImage:
    """`pixels` is uint8 (h, w, 3) with dark vessels. It shows `box` of the photograph."""

    pixels: Bytes
    fov: Mask
    box: Box
    photograph_shape: tuple[int, ...]

    @property
    def is_much_smaller(self) -> bool:
        """Whether the photograph is at least twice as fine."""
        return self.box[0].stop - self.box[0].start >= 2 * len(self.fov)

    def resized(self, scale: float) -> Self:
        """Return the same box of the photograph, enlarged by `scale`."""
        shape = tuple(max(8, round(side * scale)) for side in self.fov.shape)
        pixels = resize(self.pixels, shape, cubic=True)
        return replace(self, pixels=pixels, fov=coverage(self.fov, shape) > 127)

    def restore(self, values: Floats) -> Floats:
        """Bring a float32 (h, w) map back to the photograph's own frame."""
        return self.restore_all([values])[0]

    def restore_all(self, planes: Sequence[Floats] | Floats) -> Floats:
        """Bring n maps back, as (n, H, W)."""
        restored = np.zeros((len(planes), *self.photograph_shape), np.float32)
        for whole, plane in zip(restored, planes, strict=True):
            if self.is_much_smaller:
                resize_into(plane, whole[self.box])
            else:
                whole[self.box] = resize(plane, whole[self.box].shape)
        return restored

    def restore_mask(self, values: Floats, threshold: float) -> Mask:
        """Return where a restored map would reach a positive threshold, without making that map."""
        mask = np.zeros(self.photograph_shape, bool)
        resize_into(values, mask[self.box], threshold=threshold)
        return mask

    def coverage(self, mask: Mask) -> Bytes:
        """Return the share of each working pixel, 0 to 255, under a mask of the photograph."""
        return coverage(mask[self.box], self.fov.shape)

    def touched(self, pixels: AnyArray) -> Mask:
        """Return the working pixels that hold these flat pixel numbers of the photograph's FOV."""
        touched = np.zeros_like(self.fov)
        for start in range(0, len(pixels), _BLOCK):
            positions = np.divmod(pixels[start : start + _BLOCK], self.photograph_shape[1])
            y, x = (
                ((at - side.start + 0.5) * (size / (side.stop - side.start))).astype(np.intp)
                for at, side, size in zip(positions, self.box, self.fov.shape, strict=True)
            )
            touched[y, x] = True
        return touched

    def classes(self, labels: Mask | Bytes, fov: Mask) -> tuple[Mask, Mask]:
        """Return this grid's vessels and background, from labels inside the photograph's `fov`.

        A complete mask goes by majority, and strokes count however thin they are.
        """
        if labels.dtype == bool:
            vessel = self.coverage(labels.view(bool)) > 127
            return vessel & self.fov, ~vessel & self.fov
        painted = np.flatnonzero(labels.view(bool))  # which is far quicker than on numbers
        painted = painted[fov.take(painted)]
        is_vessel = labels.take(painted) == VESSEL
        vessel, background = self.touched(painted[is_vessel]), self.touched(painted[~is_vessel])
        return vessel & self.fov, background & ~vessel & self.fov

    def as_image(self, values: Floats) -> Floats:
        """Lay out one row per FOV pixel as an image that is zero outside the FOV."""
        image = np.zeros((*self.fov.shape, *values.shape[1:]), np.float32)
        image[self.fov] = values
        return image


def to_working(pixels: Bytes, fov: Mask, scale: float, *, invert: bool) -> WorkingImage:
    """Cut out the FOV's box and enlarge it by `scale`."""
    box = bounding_box(fov)
    if abs(scale - 1) < _NEAR_ENOUGH:
        scale = 1
    height, width = (max(8, round(side * scale)) for side in fov[box].shape)
    if height * width > MAX_WORKING_PIXELS:
        raise InputError(
            f"At this scale the working image would be {width}x{height} pixels, over the limit of "
            f"{MAX_WORKING_PIXELS // 10**6} megapixels. Set a larger diameter."
        )
    working = resize(pixels[box], (height, width), cubic=True)
    if invert:
        working = 255 - working
    if working.ndim == 2:
        working = np.repeat(working[..., None], 3, axis=2)
    if scale <= 0.5:
        inside = nearest(fov[box], (height, width))
    else:
        inside = coverage(fov[box], (height, width)) > 127
    if inside.sum() < 64:
        raise InputError("The field of view is too small to show vessels. Check its mask.")
    return WorkingImage(np.ascontiguousarray(working), inside, box, fov.shape)
