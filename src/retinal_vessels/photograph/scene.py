"""The small network that sees whether a picture shows a retina, where, and at what scale."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from retinal_vessels.arrays import AnyArray, Box, Bytes, Floats, Mask, bounding_box
from retinal_vessels.networks.runtime import Network
from retinal_vessels.photograph.fov import largest_region
from retinal_vessels.photograph.resample import sampled

SIDE, GRID = 256, 128  # of the network's input, and of its maps
INPUT, OUTPUTS = "picture", ("maps", "likeness", "scale")
_SHIPPED = Path(__file__).parent / "scene.onnx"
_NECK = 13  # cells: two fields that touch over less than this are told apart
_WAIST = 0.16  # of their width: so are two that narrow by this much between them
_SMALLEST = 0.015  # of the picture: less than this is not taken for a field
_SMALL = 0.35  # of the picture: a field in a smaller box gets a closer look


@dataclass(frozen=True, eq=False)
class Scene:
    """What the network sees in a picture. Its maps are chances, on a (GRID, GRID) grid over it.

    Attributes
    ----------
    field, hidden
        The field of a fundus camera, and the part of it behind lids, lashes or a shadow.
    likeness
        Above 0 for a picture that looks like a retina, and below 0 for any other.
    diameter
        The width in pixels of a 45° field, as the sizes of the disc and the vessels suggest.
    """

    field: Floats
    hidden: Floats
    likeness: float
    diameter: float

    @property
    def is_retina(self) -> bool:
        return self.likeness > 0 and bool(self.eyes)

    def eye_at(self, cells: Mask) -> Mask:
        """Return the one of the `eyes` that has most of these cells."""
        return max(self.eyes, key=lambda eye: np.count_nonzero(eye & cells))

    @cached_property
    def eyes(self) -> list[Mask]:
        """The cells of each photograph of a retina, from the largest. Small insets do not count."""
        field = self.field > 0.5
        cores = ndimage.minimum_filter(field & ~_waist(field), _NECK, mode="nearest")
        parts, count = ndimage.label(cores)
        if count > 1:
            nearest = ndimage.distance_transform_edt(parts == 0, return_indices=True)[1]
            parts = parts[tuple(nearest)]
        regions = [largest_region(field & (parts == part + 1)) for part in range(count)]
        regions = sorted(regions if count > 1 else [largest_region(field)], key=np.sum)[::-1]
        least = max(_SMALLEST * GRID**2, regions[0].sum() / 4)
        sure = self.field > 0.9
        return [cells for cells in regions if sure[cells].sum() >= max(least, cells.sum() / 2)]


def _waist(field: Mask) -> Mask:
    """Return the rows and columns along which two round fields meet, where they touch broadly."""
    waist = np.zeros_like(field)
    for cells, lines in ((field, waist), (field.T, waist.T)):
        # A shadow bites into one side only.
        narrowing = 2 * np.minimum(_indentation(cells), _indentation(cells[:, ::-1]))
        if narrowing.max() > _WAIST * cells.sum(axis=1).max():
            lines[narrowing.argmax()] = True
    return waist


def _indentation(cells: Mask) -> AnyArray:
    """Return how much later each row begins than some row above it and some row below it."""
    starts = np.where(cells.any(axis=1), cells.argmax(axis=1), GRID)
    above, below = np.minimum.accumulate(starts), np.minimum.accumulate(starts[::-1])[::-1]
    return starts - np.maximum(above, below)


def find_scene(pixels: Bytes) -> Scene:
    """Run the network on a uint8 picture, and again on the retina if that is a small part of it."""
    scene = run_scene_network(pixels)
    if not scene.eyes or min(pixels.shape[:2]) < GRID:
        return scene
    part = pixels[pixel_box(scene.eyes[0], pixels.shape)]
    if part.size > _SMALL * pixels.size:
        return scene
    close = run_scene_network(part)
    likeness = max(scene.likeness, close.likeness)
    return replace(scene, likeness=likeness, diameter=close.diameter)


def pixel_box(cells: Mask, shape: tuple[int, ...]) -> Box:
    """Return the box round cells of the grid, in a picture of this shape."""
    rows, columns = (
        slice(span.start * side // GRID, span.stop * side // GRID)
        for span, side in zip(bounding_box(cells), shape, strict=False)
    )
    return rows, columns


def thumbnail(pixels: Bytes) -> Bytes:
    """Squeeze a whole picture into the network's square."""
    rows, columns = (max(1, side // (2 * SIDE)) for side in pixels.shape[:2])
    sample = sampled(pixels[rows // 2 :, columns // 2 :], rows, columns)
    return np.asarray(sample.resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def run_scene_network(pixels: Bytes) -> Scene:
    """Run the network once, on the whole of a uint8 picture."""
    colours = np.broadcast_to(np.atleast_3d(thumbnail(pixels)), (SIDE, SIDE, 3))
    batch = np.ascontiguousarray(colours.transpose(2, 0, 1)[None], np.float32)
    (maps,), (likeness,), ((scale, _),) = _network().run({INPUT: batch}, OUTPUTS)
    diameter = scale * np.sqrt(pixels.shape[0] * pixels.shape[1])
    return Scene(maps[0], maps[1], float(likeness), float(diameter))


@cache
def _network() -> Network:
    return Network(_SHIPPED.read_bytes())
