"""Encoding the images that results are saved as. None of them carries any metadata."""

from io import BytesIO

import numpy as np
from imagecodecs import png_encode
from PIL import Image

from retinal_vessels.arrays import AnyArray, Floats
from retinal_vessels.errors import InputError
from retinal_vessels.io.files import Source, source_name
from retinal_vessels.io.photographs import read_image

_WHITE = 2**16 - 1
_PNG_RUN_LENGTHS = 3  # as small as the default here, in half the time
_PNG_FILTER_UP, _PNG_FILTER_PAETH = 32, 128
_PROBABILITY_BYTES = 1_200_000
_PROBABILITY_STEPS = (64, 128, 256, 4096)
_STRIP_ROWS = 16  # which stay in the processor's cache
_LARGE_PICTURE = 3_000_000  # pixels


def encode_png(values: AnyArray) -> bytes:
    """Encode a mask as 0 and 255, a probability in 16 bits, and other values as they are."""
    if values.dtype.kind == "f":
        return _encode_probability(values)
    return _png(values * np.uint8(255) if values.dtype == bool else values, _PNG_FILTER_UP)


def encode_jpeg(picture: Image.Image) -> bytes:
    """Encode a picture that is for looking at. A large one hides stronger compression."""
    large = picture.width * picture.height > _LARGE_PICTURE
    stream = BytesIO()
    picture.save(stream, "JPEG", quality=65 if large else 85, optimize=large)
    return stream.getvalue()


def read_probability(source: Source) -> Floats:
    """Read a grey image whose white is probability 1."""
    values = read_image(source)
    if values.ndim == 3 and np.ptp(values[::8, ::8], axis=2).any():
        raise InputError(f"{source_name(source)} is in colour. A prediction must be a grey image.")
    values = values[..., 0] if values.ndim == 3 else values
    white = 1 if values.dtype.kind == "f" else 255 if values.dtype == np.uint8 else _WHITE
    return values.astype(np.float32) / np.float32(white)


def _encode_probability(probability: Floats) -> bytes:
    """Keep all 16 bits of a small map. Round a large one, whose last bits are costly noise."""
    if 2 * probability.size <= _PROBABILITY_BYTES:
        return _png(np.rint(probability * _WHITE).astype(np.uint16), _PNG_FILTER_PAETH)
    bands = np.arange(len(probability)) % 128 < 8
    steps, *finer_steps = _PROBABILITY_STEPS
    for finer in finer_steps:
        sample = _png(_rounded(probability[bands], finer), _PNG_FILTER_PAETH)
        if len(sample) / bands.mean() > _PROBABILITY_BYTES:
            break
        steps = finer
    return _png(_rounded(probability, steps), _PNG_FILTER_PAETH)


def _rounded(probability: Floats, steps: int) -> AnyArray:
    """Round to multiples of 1/`steps` in 16 bits, without carrying any pixel up to one half."""
    halves = np.arange(2 * steps + 1)
    levels = np.minimum((halves + 1) // 2 * (2**16 // steps), _WHITE).astype(np.uint16)
    levels[steps - 1] -= 2**15 // steps
    rounded = np.empty(probability.shape, np.uint16)
    for top in range(0, len(rounded), _STRIP_ROWS):
        rows = slice(top, top + _STRIP_ROWS)
        half_steps = (probability[rows] * (2 * steps)).astype(np.intp)
        levels.take(half_steps, out=rounded[rows], mode="clip")
    return rounded


def _png(values: AnyArray, row_filter: int) -> bytes:
    contiguous = np.ascontiguousarray(values)
    return bytes(png_encode(contiguous, 1, strategy=_PNG_RUN_LENGTHS, filter=row_filter))
