"""DICOM ophthalmic photographs. Only the pixels, their spacing and the side leave this module.

pydicom's warnings, logs and errors quote the fields that they are about. So it is given only the
fields that are needed, text is taken raw, and its errors are not passed on.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, RawIOBase
from typing import IO, cast

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import generate_frames
from pydicom.pixels.processing import apply_color_lut, convert_color_space

from retinal_vessels.arrays import AnyArray
from retinal_vessels.errors import InputError
from retinal_vessels.io.limits import require_one_image

_FIELDS = [
    *("Laterality", "ImageLaterality", "PixelSpacing", "NumberOfFrames", "Rows", "Columns"),
    *("SamplesPerPixel", "PhotometricInterpretation", "PlanarConfiguration"),
    *("BitsAllocated", "BitsStored", "PixelRepresentation", "PixelData"),
    *("FloatPixelData", "DoubleFloatPixelData"),
    *(
        name.format(colour)
        for colour in ("Red", "Green", "Blue")
        for name in (
            "{}PaletteColorLookupTableDescriptor",
            "{}PaletteColorLookupTableData",
            "Segmented{}PaletteColorLookupTableData",
        )
    ),
]
_SIDES = {"R": "right", "L": "left"}
_CHARACTER_SET = (b"\x08\x00\x05\x00", b"\x00\x08\x00\x05")  # its tag, in either byte order
# pydicom reads these only in part, or with packages under the GPL.
_CODECS = {
    **dict.fromkeys((uid.JPEGLossless, uid.JPEGLosslessSV1), imagecodecs.ljpeg_decode),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, imagecodecs.jpegls_decode),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, imagecodecs.jpeg2k_decode),
}
_LOSSY_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)


def decode_dicom(stream: IO[bytes], name: str) -> AnyArray:
    """Return RGB or grey pixels, with higher values brighter."""
    with _discreetly():
        header = _read(stream, pixels=False)
        if "Rows" not in header and header.file_meta.get("TransferSyntaxUID"):
            raise InputError(f"{name} is a DICOM file that holds no image. Open a photograph.")
        frames = int(_text(header, "NumberOfFrames") or 1)
        require_one_image(name, header.Rows, header.Columns, frames)
        dataset = _read(stream, pixels=True)
        dataset.pop("NumberOfFrames", None)
        pixels = _pixels(dataset, name)
        if dataset.PhotometricInterpretation == "PALETTE COLOR":
            return apply_color_lut(pixels, dataset)[..., :3]
        if dataset.PhotometricInterpretation == "MONOCHROME1":
            signed = dataset.PixelRepresentation == 1
            return ~pixels if signed else np.subtract(2**dataset.BitsStored - 1, pixels)
        return pixels


def dicom_facts(stream: IO[bytes]) -> tuple[float | None, str, str]:
    """Return the pixel size, why the header's is unusable if it is, and the side."""
    with _discreetly():
        header = _read(stream, pixels=False)
    side = _text(header, "ImageLaterality") or _text(header, "Laterality")
    return *_pixel_size(_text(header, "PixelSpacing")), _SIDES.get(side.upper(), "")


def _pixel_size(spacing: str) -> tuple[float | None, str]:
    if not spacing:
        return None, ""
    try:
        height, width = map(float, spacing.split("\\"))
    except ValueError:
        height = width = math.nan
    if not (0 < height < math.inf and 0 < width < math.inf):
        return None, "The file's PixelSpacing is not two positive numbers, so it is not used."
    if not math.isclose(height, width, rel_tol=0.01):
        return None, "The file's pixels are not square, which distorts measurements. Resample it."
    return height, ""


def _pixels(dataset: pydicom.Dataset, name: str) -> AnyArray:
    syntax, colours = dataset.file_meta.TransferSyntaxUID, dataset.PhotometricInterpretation
    if syntax in (*uid.UncompressedTransferSyntaxes, uid.RLELossless):
        return dataset.pixel_array
    if syntax not in (*_CODECS, *_LOSSY_JPEG):
        raise InputError(
            f"{name} is compressed in a way that cannot be read here. Export it uncompressed."
        )
    frame = next(generate_frames(dataset.PixelData, number_of_frames=1))
    if syntax in _LOSSY_JPEG:
        return _lossy_jpeg(frame, dataset)
    pixels = _CODECS[syntax](frame)
    return _from_ybr(pixels) if colours.startswith("YBR_FULL") else pixels


def _lossy_jpeg(frame: bytes, dataset: pydicom.Dataset) -> AnyArray:
    """Convert the colours once: as the JPEG's markers say, or else as the DICOM header does."""
    markers = frame.partition(b"\xff\xda")[0]
    named_rgb = b"R\x11\x00G\x11" in markers
    if b"Adobe" in markers or named_rgb or dataset.SamplesPerPixel == 1 or dataset.BitsStored > 8:
        return imagecodecs.jpeg8_decode(frame)
    stored = imagecodecs.jpeg8_decode(frame, colorspace="YCbCr", outcolorspace="YCbCr")
    ybr = b"JFIF" in markers or dataset.PhotometricInterpretation.startswith("YBR")
    return _from_ybr(stored) if ybr else stored


def _from_ybr(pixels: AnyArray) -> AnyArray:
    return convert_color_space(pixels, "YBR_FULL", "RGB")


class _WithoutCharacterSet(BufferedReader):
    """Gives that field a tag that means nothing, since pydicom quotes a misspelt one unasked."""

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        return (
            data[:2] + b"\x02\x02" + data[4:] if size == 8 and data[:4] in _CHARACTER_SET else data
        )

    @property
    def name(self) -> None:
        return None


def _read(stream: IO[bytes], *, pixels: bool) -> pydicom.Dataset:
    stream.seek(0)
    reader = _WithoutCharacterSet(cast(RawIOBase, stream))
    try:
        return pydicom.dcmread(reader, stop_before_pixels=not pixels, specific_tags=_FIELDS)
    finally:
        reader.detach()


def _text(dataset: pydicom.Dataset, field: str) -> str:
    element = dataset.get_item(field, keep_deferred=True)
    value = element.value if element is not None else None
    return value.decode("ascii", "replace").strip("\0 ") if isinstance(value, bytes) else ""


@contextmanager
def _discreetly() -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # noqa: BLE001
        raise ValueError(f"pydicom raised {type(error).__name__}") from None
