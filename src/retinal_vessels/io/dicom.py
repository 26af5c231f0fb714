"""DICOM ophthalmic photographs. Only the pixels and their spacing ever leave this module."""

import warnings
from typing import IO

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import generate_frames
from pydicom.pixels.processing import apply_color_lut, convert_color_space

from retinal_vessels.arrays import AnyArray
from retinal_vessels.errors import InputError
from retinal_vessels.io.limits import require_one_image

# pydicom reads these only with packages that users seldom have.
_CODECS = {
    uid.JPEGLossless: imagecodecs.ljpeg_decode,
    uid.JPEGLosslessSV1: imagecodecs.ljpeg_decode,
    uid.JPEGLSLossless: imagecodecs.jpegls_decode,
    uid.JPEGLSNearLossless: imagecodecs.jpegls_decode,
}


def decode_dicom(stream: IO[bytes], name: str) -> AnyArray:
    """Return RGB or grey pixels, with higher values brighter."""
    with warnings.catch_warnings(action="ignore"):  # pydicom's warnings quote the fields
        header = pydicom.dcmread(stream, stop_before_pixels=True)
        require_one_image(name, header.Rows, header.Columns, int(header.get("NumberOfFrames") or 1))
        stream.seek(0)
        dataset = pydicom.dcmread(stream)
        colours = dataset.PhotometricInterpretation
        if codec := _CODECS.get(dataset.file_meta.TransferSyntaxUID):
            pixels = codec(next(generate_frames(dataset.PixelData, number_of_frames=1)))
            if colours.startswith("YBR_FULL"):
                pixels = convert_color_space(pixels, "YBR_FULL", "RGB")
        else:
            pixels = dataset.pixel_array
    if colours == "PALETTE COLOR":
        return apply_color_lut(pixels, dataset)[..., :3]
    if colours == "MONOCHROME1":
        signed = dataset.PixelRepresentation == 1
        return ~pixels if signed else np.subtract(2**dataset.BitsStored - 1, pixels)
    return pixels


def dicom_pixel_size(stream: IO[bytes], name: str) -> float | None:
    """Return the side of a pixel in millimetres, if the file gives it."""
    with warnings.catch_warnings(action="ignore"):
        spacing = pydicom.dcmread(stream, stop_before_pixels=True).get("PixelSpacing")
    if not spacing or min(spacing) <= 0:
        return None
    if not np.isclose(float(spacing[0]), float(spacing[1]), rtol=0.01):
        raise InputError(f"The pixels of {name} are not square. Resample it to measure it.")
    return float(spacing[0])
