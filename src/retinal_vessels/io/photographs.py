"""Decoding image files."""

import gzip
from typing import IO, cast

import numpy as np
from PIL import Image, ImageOps

from retinal_vessels.arrays import AnyArray
from retinal_vessels.errors import InputError
from retinal_vessels.io.files import Source, open_source, reading, source_name

MAX_PIXELS = 100_000_000
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".png", ".tif", ".tiff", ".ppm", ".pgm", ".ppm.gz"),
    *(".bmp", ".gif", ".webp"),
)


def image_stem(name: str) -> str | None:
    """Return a file name without its image suffix, or None if it has none."""
    suffix = next((suffix for suffix in IMAGE_SUFFIXES if name.lower().endswith(suffix)), None)
    return name[: -len(suffix)] if suffix else None


def require_within_limit(name: str, height: int, width: int) -> None:
    """Refuse an image of more than `MAX_PIXELS`."""
    if height * width > MAX_PIXELS:
        raise InputError(
            f"{name} is {width}x{height} pixels, over the limit of {MAX_PIXELS // 10**6} "
            "megapixels. Crop it or scale it down."
        )


def read_image(source: Source) -> AnyArray:
    """Read a photograph as (H, W, 3) or (H, W), upright, with the file's own values."""
    name = source_name(source)
    with reading(source, "an image"), open_source(source) as stream:
        unpacked = gzip.GzipFile(fileobj=stream) if name.lower().endswith(".gz") else stream
        with Image.open(cast(IO[bytes], unpacked)) as image:
            require_within_limit(name, image.height, image.width)
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode in ("RGB", "L", "F") or image.mode.startswith("I"):
                return np.array(image)
            return np.array(image.convert("L" if image.mode in ("1", "LA") else "RGB"))
