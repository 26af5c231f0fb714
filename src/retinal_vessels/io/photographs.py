"""Decoding image files, each by its content and whatever its name."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from typing import IO, NamedTuple

import numpy as np
from PIL import Image, ImageFile, ImageOps, TiffImagePlugin

from retinal_vessels.arrays import AnyArray
from retinal_vessels.errors import InputError
from retinal_vessels.io.files import MAX_MEMBER_BYTES, Source, open_source, reading, source_name
from retinal_vessels.io.limits import require_one_image

_PICTURES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".ppm", ".pgm", ".ppm.gz"),
    *(".bmp", ".gif", ".webp", ".avif", ".jp2", ".j2k"),
)
IMAGE_SUFFIXES = (*_PICTURES, ".dcm", ".dicom")
_PILLOW_FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "JPEG2000", "AVIF")
# Sound files that are not read, by an offset and the bytes there.
_OTHER_FORMATS = {
    (4, b"ftyphei"): "HEIC",
    (4, b"JXL "): "JPEG XL",
    (0, b"\xff\x0a"): "JPEG XL",
    (0, b"%PDF"): "PDF",
    (0, b"8BPS"): "Photoshop",
    (0, b"\x93NUMPY"): "NumPy",
    (0, b"MATLAB"): "MATLAB",
    (0, b"\x89HDF"): "HDF5",
    (0, b"NRRD"): "NRRD",
    (344, b"n+1\0"): "NIfTI",
    (4, b"n+2\0"): "NIfTI",
    (0, b"FOCT"): "Topcon",
}
_HEAD = 348  # bytes, which hold all of those
_DICOM = b"DICM", 128
_STRIP_ROWS = 64
_ORIENTATION = 274
# What each EXIF orientation asks for: a transposition, and then flips of these axes.
_TURNS = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}


class Facts(NamedTuple):
    """`pixel_size` is in millimetres. If the file's is unusable, `spacing_problem` says why."""

    pixel_size: float | None = None
    spacing_problem: str = ""
    laterality: str = ""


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


def is_dicom(source: Source) -> bool:
    """Say whether a file is DICOM, from its first bytes. One that cannot be opened is not."""
    with suppress(InputError), reading(source, "a file"), open_source(source) as stream:
        return _head(stream).startswith(*_DICOM)
    return False


def read_facts(source: Source) -> Facts:
    """Return what a file says of its photograph. Only DICOM files say anything."""
    if source_name(source).lower().endswith(_PICTURES) or not is_dicom(source):
        return Facts()
    from retinal_vessels.io.dicom import dicom_facts

    with reading(source, "a DICOM image"), open_source(source) as stream:
        return Facts(*dicom_facts(stream))


@contextmanager
def decoded(source: Source) -> Iterator[Image.Image | AnyArray]:
    """Yield an upright Pillow image, or an array where Pillow would cut colour to 8 bits."""
    name = source_name(source)
    with reading(source, "an image"), open_source(source) as stream:
        try:
            packed = _head(stream).startswith(b"\x1f\x8b")
            yield _decode(_unpacked(stream, name) if packed else stream, name)
        except MemoryError:
            raise InputError(f"There is not enough free memory to open {name}.") from None


def to_array(image: Image.Image) -> AnyArray:
    """Copy by strips. All at once, Pillow makes two more copies of the whole on the way."""
    first = np.asarray(image.crop((0, 0, image.width, 1)))
    pixels = np.empty((image.height, *first.shape[1:]), first.dtype)
    for top in range(0, image.height, _STRIP_ROWS):
        box = 0, top, image.width, min(top + _STRIP_ROWS, image.height)
        pixels[top : top + _STRIP_ROWS] = np.asarray(image.crop(box))
    return pixels


def _unpacked(stream: IO[bytes], name: str) -> IO[bytes]:
    """Unpack a gzip file. Given its stream, Pillow would stop reading at the packed size."""
    with gzip.open(stream) as packed:
        content = BytesIO()
        while chunk := packed.read(2**24):
            content.write(chunk)
            if content.tell() > MAX_MEMBER_BYTES:
                raise InputError(f"{name} unpacks to over {MAX_MEMBER_BYTES / 1e6:,.0f} MB.")
    return content


def _head(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    head = stream.read(_HEAD)
    stream.seek(0)
    return head.ljust(_HEAD)


def _decode(stream: IO[bytes], name: str) -> Image.Image | AnyArray:
    head = _head(stream)
    if head.startswith(*_DICOM):
        from retinal_vessels.io.dicom import decode_dicom

        return decode_dicom(stream, name)
    if head[:4] in TiffImagePlugin.PREFIXES:
        from retinal_vessels.io.tiff import decode_tiff

        if found := decode_tiff(stream, name):
            return _upright(*found)
    image = _open(stream, name)
    require_one_image(name, image.height, image.width)
    if (deep := _deep_colour(image, stream)) is not None:
        return _upright(deep, image.getexif().get(_ORIENTATION, 1))
    ImageOps.exif_transpose(image, in_place=True)
    return image


def _open(stream: IO[bytes], name: str) -> ImageFile.ImageFile:
    """Read a header. `Image.open` would warn of sizes that our own limit allows."""
    head = _head(stream)
    Image.preinit()
    for kind in _PILLOW_FORMATS:
        if kind not in Image.OPEN:
            Image.init()
        factory, accept = Image.OPEN[kind]
        if accept and accept(head) is True:
            return factory(stream, "")
    for (offset, signature), kind in _OTHER_FORMATS.items():
        if head.startswith(signature, offset):
            raise InputError(f"{name} is a {kind} file, which is not read. Save it as PNG or TIFF.")
    if not image_stem(name):
        raise InputError(f"{name} is in a format that is not read. Export it as PNG or TIFF.")
    raise ValueError("no known signature")


def _deep_colour(image: ImageFile.ImageFile, stream: IO[bytes]) -> AnyArray | None:
    """Return the pixels of a colour image that may have more than the 8 bits that Pillow keeps."""
    if image.mode not in ("RGB", "RGBA", "LA") or not image.tile:
        return None
    codec, _, offset, arguments = image.tile[0]
    if codec == "ppm" and isinstance(arguments, tuple) and arguments[-1] > 255:
        stream.seek(offset)
        values = np.frombuffer(stream.read(6 * image.height * image.width), ">u2")
        return values.astype(np.uint16).reshape(image.height, image.width, 3)
    if codec == "jpeg2k" or (image.format == "PNG" and ";16" in str(arguments)):
        from imagecodecs import jpeg2k_decode, png_decode

        stream.seek(0)
        return (jpeg2k_decode if codec == "jpeg2k" else png_decode)(stream.read())
    return None


def _upright(pixels: AnyArray, orientation: int) -> AnyArray:
    turned = pixels.swapaxes(0, 1) if orientation >= 5 else pixels
    return np.ascontiguousarray(np.flip(turned, _TURNS.get(orientation, ())))
