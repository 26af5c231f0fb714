"""Small square crops of a photograph, whose cost does not grow with its size."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from retinal_vessels.arrays import AnyArray, Bytes, Mask, bounding_box

LOCATOR, OUTLINER = "locator.onnx", "outliner.onnx"  # the parts of a model
WIDE, CLOSE = 192, 96  # the sides of their inputs
CELL = 6  # pixels of a wide crop to each cell of the locator's maps
CLOSE_RADII = 4.2  # the side of a close crop, in disc radii
SIZE_UNIT = 16  # the locator gives a disc's radius as ten times its logarithm in this unit
_MARGIN = 1.04
_SAMPLES = 3  # per side of a crop's pixel, beyond which a photograph's pixels are skipped
_COARSEST = 1.7  # the longest step that interpolation takes without aliasing


@dataclass(frozen=True, eq=False)
class Crop:
    """A square of `size` pixels about `centre`, (y, x) in the photograph.

    `axes` (2, 2) turns a step in the crop into a step in the photograph.
    """

    centre: AnyArray
    axes: AnyArray
    size: int

    @classmethod
    def upright(cls, centre: ArrayLike, side: float, size: int) -> Self:
        """Return the crop that is `side` pixels of the photograph wide."""
        return cls(np.asarray(centre, float), np.eye(2) * side / size, size)

    @classmethod
    def whole(cls, fov: Mask) -> Self:
        """Return the wide crop that holds all of a FOV."""
        box = bounding_box(fov)
        centre = [(side.start + side.stop - 1) / 2 for side in box]
        return cls.upright(centre, _MARGIN * max(fov[box].shape), WIDE)

    @cached_property
    def step(self) -> float:
        """The size of one pixel, in the photograph's."""
        return float(np.sqrt(abs(np.linalg.det(self.axes))))

    @property
    def side(self) -> float:
        return self.step * self.size

    def to_photograph(self, points: ArrayLike) -> AnyArray:
        return (np.asarray(points) - (self.size - 1) / 2) @ self.axes.T + self.centre

    def from_photograph(self, points: ArrayLike) -> AnyArray:
        offsets = np.asarray(points) - self.centre
        return offsets @ np.linalg.inv(self.axes).T + (self.size - 1) / 2

    def cut(self, image: Bytes | Mask) -> Bytes:
        """Return this crop of an image, with 0 beyond its frame. A mask gives 0 to 255."""
        reach = np.abs(self.axes).sum(axis=1) * (self.size / 2 + 2) + 2
        top, left = first = np.maximum(self.centre - reach, 0).astype(int)
        bottom, right = np.maximum(self.centre + reach + 1, 0).astype(int)
        stride = max(1, int(self.step / _SAMPLES))
        part = image[top:bottom:stride, left:right:stride]
        if not part.size:
            return np.zeros((self.size, self.size, *image.shape[2:]), np.uint8)
        is_framed = np.all((reach <= self.centre) & (self.centre + reach < image.shape[:2]))
        if part.dtype == bool and is_framed and part.all():
            return np.full((self.size, self.size), 255, np.uint8)
        picture = Image.fromarray(part * np.uint8(255) if part.dtype == bool else part)
        factor = int(np.ceil(self.step / stride / _COARSEST))
        picture, zoom = picture.reduce(factor), 1 / (factor * stride)

        # Pillow's coordinates are (x, y), from the corner of the first pixel.
        corner = (self.to_photograph([-0.5, -0.5]) - first + stride / 2) * zoom
        (yy, yx), (xy, xx) = self.axes * zoom
        affine = (xx, xy, corner[1], yx, yy, corner[0])
        size = (self.size, self.size)
        return np.asarray(
            picture.transform(size, Image.Transform.AFFINE, affine, Image.Resampling.BILINEAR)
        )

    def planes(self, pixels: Bytes, fov: Mask) -> Bytes:
        """Return a network's input: (4, size, size) of red, green, blue and the FOV."""
        planes = np.empty((4, self.size, self.size), np.uint8)
        planes[:3] = np.moveaxis(np.atleast_3d(self.cut(pixels)), 2, 0)
        planes[3] = self.cut(fov)
        return planes


def covers(mask: Mask, points: ArrayLike) -> Mask:
    """Say which of the points (..., 2) lie on a mask. Those beyond its frame do not."""
    at = np.rint(points).astype(int)
    within = at.clip(0, np.array(mask.shape) - 1)
    return mask[within[..., 0], within[..., 1]] & (at == within).all(axis=-1)


def absence(fact: Any) -> Any:
    """Put the locator's logit for "not in the crop" on the scale of its maps' many cells."""
    return 3 * fact + 5
