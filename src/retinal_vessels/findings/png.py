"""Writing grey PNG files quickly.

At 3504x2336, libpng takes 16 ms for a mask and 80 ms for a probability. Filtering with NumPy and
compressing with zlib-ng takes a third and a half of that, so the four chunks are written here.
"""

import struct
import zlib
from typing import cast

import numpy as np
from imagecodecs import zlibng_encode

from retinal_vessels.arrays import AnyArray, Floats

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_FILTER_UP = 2  # each byte is stored as its difference from the one above
_BAND_ROWS = 32  # few enough for a band to stay in the processor's cache
_WHITE = 2**16 - 1
# Up to so many pixels, a probability is rounded to so many steps: its last bits are costly noise.
_PROBABILITY_STEPS = {1_200_000: 4096, 2_500_000: 256, 5_000_000: 128}
_FEWEST_STEPS = 64
_MOST_UNROUNDED = 600_000


def encode_plane(values: AnyArray) -> bytes:
    """Encode a mask as 0 and 255, uint8 labels as they are, and a probability in 16 bits."""
    height, width = values.shape
    depth = 16 if values.dtype.kind == "f" else 8
    rows = np.empty((height, 1 + width * depth // 8), np.uint8)
    rows[:, 0] = _FILTER_UP
    above = np.zeros(rows.shape[1] - 1, np.uint8)
    for top in range(0, height, _BAND_ROWS):
        band = _as_bytes(values[top : top + _BAND_ROWS], values.size)
        np.subtract(band[0], above, out=rows[top, 1:])
        np.subtract(band[1:], band[:-1], out=rows[top + 1 : top + len(band), 1:])
        above = band[-1]
    header = struct.pack(">2I5B", width, height, depth, 0, 0, 0, 0)
    compressed = bytes(zlibng_encode(cast(bytes, rows.data), level=2))
    chunks = _chunk(b"IHDR", header), _chunk(b"IDAT", compressed), _chunk(b"IEND", b"")
    return b"".join([_SIGNATURE, *chunks])


def _as_bytes(band: AnyArray, image_size: int) -> AnyArray:
    if band.dtype == bool:
        return band * np.uint8(255)
    if band.dtype.kind != "f":
        return band
    if image_size <= _MOST_UNROUNDED:
        levels = np.rint(band * _WHITE)
    else:
        fitting = (steps for most, steps in _PROBABILITY_STEPS.items() if image_size <= most)
        levels = _rounded(band, next(fitting, _FEWEST_STEPS))
    return levels.astype(">u2", order="C").view(np.uint8)


def _rounded(probability: Floats, steps: int) -> AnyArray:
    """Round to multiples of 1/`steps` in 16 bits, without carrying any pixel up to one half."""
    step = 2**16 // steps
    half_steps = (probability * (2 * steps)).astype(np.uint16)
    levels = ((half_steps + 1) >> 1) * np.uint16(step)
    levels[half_steps == steps - 1] -= step // 2
    levels[half_steps >= 2 * steps - 1] = _WHITE
    return levels


def _chunk(name: bytes, content: bytes) -> bytes:
    checksum = zlib.crc32(content, zlib.crc32(name))
    return b"".join([struct.pack(">I", len(content)), name, content, struct.pack(">I", checksum)])
