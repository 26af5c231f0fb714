"""The image files that a segmentation is saved as."""

from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from imagecodecs import png_encode
from PIL import Image

from retinal_vessels.arrays import AnyArray, Bytes, Floats, Mask
from retinal_vessels.errors import InputError
from retinal_vessels.io.files import Source, atomic_write, source_name
from retinal_vessels.io.photographs import read_image
from retinal_vessels.threads import parallel_map

SUFFIXES = ("_vessels.png", "_probability.png", "_fov.png", "_overlay.jpg")
KINDS_SUFFIX = "_kinds.png"  # the user's artery and vein marks, beside a result
VESSEL_COLOUR = (0, 255, 255)
_WHITE = 2**16 - 1
_PNG_RUN_LENGTHS, _PNG_FILTER_UP = 3, 32  # as small as the default here, in half the time


def result_paths(stem: Path) -> list[Path]:
    """Return the files of one result, in the order of `SUFFIXES`."""
    return [stem.with_name(stem.name + suffix) for suffix in SUFFIXES]


def overlay(pixels: Bytes, mask: Mask, fov: Mask) -> Image.Image:
    """Draw vessels on a photograph. The surround is blanked: cameras burn names into it."""
    picture = Image.fromarray(pixels).convert("RGB")
    picture.paste(VESSEL_COLOUR, mask=Image.fromarray(mask * np.uint8(180)))
    picture.paste((0, 0, 0), mask=Image.fromarray(~fov))
    return picture


def encode_png(values: AnyArray) -> bytes:
    """Encode a mask as 0 and 255, a probability in 16 bits, and other values as they are."""
    if values.dtype == bool:
        values = values * np.uint8(255)
    elif values.dtype.kind == "f":
        values = (values * np.float32(_WHITE) + np.float32(0.5)).astype(np.uint16)
    contiguous = np.ascontiguousarray(values)
    return bytes(png_encode(contiguous, 1, strategy=_PNG_RUN_LENGTHS, filter=_PNG_FILTER_UP))


def encode_jpeg(picture: Image.Image, quality: int = 90) -> bytes:
    stream = BytesIO()
    picture.save(stream, "JPEG", quality=quality)
    return stream.getvalue()


def write_result(
    stem: Path, mask: Mask, probability: Floats | None, fov: Mask, picture: Image.Image
) -> None:
    """Write a result's files, with the overlay `picture`. None of them carries any metadata."""

    def write(item: tuple[Path, Any]) -> None:
        path, values = item
        with atomic_write(path) as stream:
            stream.write(encode_jpeg(values) if values is picture else encode_png(values))

    contents = zip(result_paths(stem), (mask, probability, fov, picture), strict=True)
    parallel_map(write, [item for item in contents if item[1] is not None])


def read_probability(source: Source) -> Floats:
    """Read a grey image whose white is probability 1."""
    values = read_image(source)
    if values.ndim == 3 and np.ptp(values[::8, ::8], axis=2).any():
        raise InputError(f"{source_name(source)} is in colour. A prediction must be a grey image.")
    values = values[..., 0] if values.ndim == 3 else values
    white = 1 if values.dtype.kind == "f" else 255 if values.dtype == np.uint8 else _WHITE
    return values.astype(np.float32) / np.float32(white)
