"""Decoding image files."""

import gzip
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

import numpy as np
from PIL import Image, ImageOps

from retinal_vessels.arrays import AnyArray
from retinal_vessels.io.files import Source, open_source, reading, source_name
from retinal_vessels.io.limits import require_one_image, too_large

_TIFF, _DICOM = (".tif", ".tiff"), (".dcm", ".dicom")
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".png", ".ppm", ".pgm", ".ppm.gz", ".bmp", ".gif", ".webp", ".jfif", ".jp2"),
    *_TIFF,
    *_DICOM,
)
_STRIP_ROWS = 64
_ORIENTATION = 274
# What each EXIF orientation asks for: a transposition, and then flips of these axes.
_TURNS = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}


def image_stem(name: str) -> str | None:
    """Return a file name without its image suffix, or None if it has none."""
    suffix = next((suffix for suffix in IMAGE_SUFFIXES if name.lower().endswith(suffix)), None)
    return name[: -len(suffix)] if suffix else None


def read_image(source: Source) -> AnyArray:
    """Read a photograph as (H, W, 3) or (H, W), upright, with the file's own values."""
    with decoded(source) as image:
        if isinstance(image, np.ndarray):
            if image.ndim == 3:
                return image[..., :3] if image.shape[2] > 2 else image[..., 0]
            return image
        if image.mode in ("RGB", "L", "F") or image.mode.startswith("I"):
            return to_array(image)
        image.info.pop("transparency", None)
        return to_array(image.convert("L" if image.mode in ("1", "LA") else "RGB"))


def read_pixel_size(source: Source) -> float | None:
    """Return a pixel's side on the retina in millimetres. Only DICOM files can say."""
    name = source_name(source)
    if not name.lower().endswith(_DICOM):
        return None
    from retinal_vessels.io.dicom import dicom_pixel_size

    with reading(source, "a DICOM image"), open_source(source) as stream:
        return dicom_pixel_size(stream, name)


@contextmanager
def decoded(source: Source) -> Iterator[Image.Image | AnyArray]:
    """Yield an upright Pillow image, or an array where Pillow would cut colour to 8 bits."""
    name = source_name(source)
    with reading(source, "an image"), open_source(source) as stream:
        if name.lower().endswith(_DICOM):
            from retinal_vessels.io.dicom import decode_dicom

            yield decode_dicom(stream, name)
        elif name.lower().endswith(_TIFF) and (deep := _deep_tiff(stream, name)) is not None:
            yield deep
        else:
            packed = name.lower().endswith(".gz")
            yield _decode(
                cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if packed else stream, name
            )


def to_array(image: Image.Image) -> AnyArray:
    """Copy by strips. All at once, Pillow makes two more copies of the whole on the way."""
    first = np.asarray(image.crop((0, 0, image.width, 1)))
    pixels = np.empty((image.height, *first.shape[1:]), first.dtype)
    for top in range(0, image.height, _STRIP_ROWS):
        box = 0, top, image.width, min(top + _STRIP_ROWS, image.height)
        pixels[top : top + _STRIP_ROWS] = np.asarray(image.crop(box))
    return pixels


def _decode(stream: IO[bytes], name: str) -> Image.Image | AnyArray:
    try:
        with warnings.catch_warnings(action="ignore"):  # about size, and about odd metadata
            image = Image.open(stream)
    except Image.DecompressionBombError:
        raise too_large(name) from None
    require_one_image(name, image.height, image.width)
    if image.format == "PNG" and image.mode != "I;16" and ";16" in str(image.tile[0].args):
        from imagecodecs import png_decode

        orientation = image.getexif().get(_ORIENTATION, 1)
        stream.seek(0)
        return _upright(png_decode(stream.read()), orientation)
    ImageOps.exif_transpose(image, in_place=True)
    return image


def _deep_tiff(stream: IO[bytes], name: str) -> AnyArray | None:
    import tifffile

    with tifffile.TiffFile(stream) as tiff:
        series = tiff.series[0]
        page = series.keyframe
        frames = series.size // page.size
        planes = frames == 3 and page.samplesperpixel == 1 and series.axes[0] in "CSQ"
        require_one_image(name, page.imagelength, page.imagewidth, 1 if planes else frames)
        if not planes and np.max(page.bitspersample) <= 8:
            return None
        pixels = np.squeeze(series.asarray())
        if pixels.ndim == 3 and pixels.shape[:2] != (page.imagelength, page.imagewidth):
            pixels = np.moveaxis(pixels, 0, 2)
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            pixels = ~pixels
        return _upright(pixels, page.tags.valueof(_ORIENTATION, 1))


def _upright(pixels: AnyArray, orientation: int) -> AnyArray:
    turned = pixels.swapaxes(0, 1) if orientation >= 5 else pixels
    return np.ascontiguousarray(np.flip(turned, _TURNS.get(orientation, ())))
