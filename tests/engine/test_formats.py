"""Files that are unusual but sound, and what reading must leave alone."""

import io
import logging
import traceback
import warnings
import zipfile
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from phantoms import save
from PIL import Image
from pydicom import uid
from pydicom.dataelem import RawDataElement
from pydicom.encaps import encapsulate
from pydicom.tag import Tag

import retinal_vessels as rv
from retinal_vessels.io.files import ZipMember
from retinal_vessels.io.photographs import image_stem, is_dicom, read_facts


def dicom(path, pixels, colours="RGB", bits=8, syntax=None, frame=None, **raw):
    """Write a file, with `raw` fields exactly as given."""
    dataset = pydicom.Dataset()
    dataset.SOPClassUID, dataset.SOPInstanceUID = uid.OphthalmicPhotography8BitImageStorage, "1.2.3"
    dataset.set_pixel_data(pixels, "RGB" if pixels.ndim == 3 else colours, bits)
    dataset.PhotometricInterpretation = colours
    if syntax:
        dataset.file_meta.TransferSyntaxUID = syntax
    if frame:
        dataset.PixelData = encapsulate([bytes(frame)])
    dataset.save_as(path, enforce_file_format=True)
    dataset = pydicom.dcmread(path)
    for field, value in raw.items():
        tag, value = Tag(field), value + b" " * (len(value) % 2)
        kind = pydicom.datadict.dictionary_VR(tag)
        dataset[tag] = RawDataElement(tag, kind, len(value), value, 0, False, True)
    dataset.save_as(path)
    return path


def jpeg(image, **options):
    stream = io.BytesIO()
    Image.fromarray(image).save(stream, "JPEG", quality=98, subsampling=0, **options)
    return stream.getvalue()


def error_of(found, expected):
    return np.abs(found.astype(float) - expected).mean()


def test_threads_never_touch_the_warning_filters(eye, tmp_path, monkeypatch):
    files = [save(tmp_path / name, eye.image) for name in ("a.jpg", "a.png", "a.tif")]
    files.append(dicom(tmp_path / "a.dcm", eye.image))
    list(map(rv.read_image, files))  # libraries add filters of their own when imported
    touched, before = [], list(warnings.filters)
    with monkeypatch.context() as patch, ThreadPoolExecutor(4) as pool:
        patch.setattr(warnings, "_filters_mutated", lambda: touched.append(1))
        list(pool.map(rv.read_image, files * 4))
        list(pool.map(read_facts, files * 4))
    assert not touched and warnings.filters == before


def test_no_dicom_field_reaches_a_warning_a_log_or_a_traceback(eye, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    odd = dict.fromkeys(("StudyID", "StudyInstanceUID", "PixelSpacing", "Laterality"), b"987654")
    path = dicom(tmp_path / "a.dcm", eye.image, SpecificCharacterSet=b"ISO_IR 100", **odd)
    content = path.read_bytes().replace(b"ISO_IR 100", b"SECRET SET")
    path.write_bytes(content.replace(b"987654", b"SECRET"))
    assert np.array_equal(rv.read_image(path), eye.image)
    assert read_facts(path).pixel_size is None and not read_facts(path).laterality
    for field in ("NumberOfFrames", "PhotometricInterpretation"):
        dicom(path, eye.image, **{field: b"SECRET"})
        with pytest.raises(rv.InputError, match="damaged") as raised:
            rv.read_image(path)
        assert "SECRET" not in "".join(traceback.format_exception(raised.value))
    assert "SECRET" not in caplog.text


@pytest.mark.parametrize("name", ["IM000001", "1.2.840.10008.77"])
def test_dicom_is_known_by_its_content(name, eye, tmp_path):
    path = dicom(tmp_path / name, eye.image, PixelSpacing=b"0.02\\0.02", ImageLaterality=b"L")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(path, name)
    for source in (path, ZipMember(tmp_path / "a.zip", name)):
        assert is_dicom(source) and np.array_equal(rv.read_image(source), eye.image)
        assert read_facts(source) == (0.02, "", "left")
    assert read_facts(dicom(path, eye.image, Laterality=b"R")).laterality == "right"
    assert not any(map(is_dicom, (tmp_path, tmp_path / "a.zip", tmp_path / "missing")))


@pytest.mark.parametrize(
    "spacing", [b"0.02\\0.03", b"0.02", b"0,02\\0,02", b"nan\\nan", b"0\\0", b"1\\1\\1", b"\\"]
)
def test_unusable_spacing_is_explained_and_stops_nothing(spacing, eye, tmp_path):
    path = dicom(tmp_path / "a.dcm", eye.image, PixelSpacing=spacing)
    assert np.array_equal(rv.read_image(path), eye.image) and read_facts(path).pixel_size is None
    assert ("square" if b"3" in spacing else "two positive") in read_facts(path).spacing_problem
    assert not read_facts(dicom(path, eye.image)).spacing_problem


def test_a_dicom_jpeg_has_its_colours_converted_once(eye, tmp_path):
    plain, rgb = jpeg(eye.image), jpeg(eye.image, keep_rgb=True)
    adobe = plain[:2] + b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x01" + plain[20:]
    for frame, colours in (
        (plain, "YBR_FULL_422"),
        (plain, "RGB"),
        (plain[:2] + plain[20:], "YBR_FULL"),
        (adobe, "YBR_FULL_422"),
        (rgb, "RGB"),
        (rgb, "YBR_FULL_422"),
    ):
        path = dicom(tmp_path / "a.dcm", eye.image, colours, 8, uid.JPEGBaseline8Bit, frame)
        assert error_of(rv.read_image(path), eye.image) < 2


def test_deep_compressed_dicom(eye, tmp_path):
    path, deep = tmp_path / "a.dcm", eye.image.astype(np.uint16) * 16
    for pixels, colours in ((deep, "YBR_FULL"), (deep[..., 1].copy(), "MONOCHROME2")):
        frame = imagecodecs.jpeg8_encode(pixels, 98, bitspersample=12, subsampling="444")
        dicom(path, pixels, colours, 12, uid.JPEGExtended12Bit, frame)
        assert error_of(rv.read_image(path), pixels) < 16
    frame = imagecodecs.jpeg2k_encode(deep * 16, codecformat="j2k")
    dicom(path, deep * 16, "YBR_RCT", 16, uid.JPEG2000Lossless, frame)
    assert np.array_equal(rv.read_image(path), deep * 16)


@pytest.mark.parametrize("name", ["a.jpe", "a.j2k", "a.avif"])
def test_rarer_suffixes(name, eye, tmp_path):
    assert image_stem(name) == "a"
    assert error_of(rv.read_image(save(tmp_path / name, eye.image, quality=95)), eye.image) < 3


def test_deep_colour_keeps_its_values(eye, tmp_path):
    deep = eye.image.astype(np.uint16) * 16
    header = b"P6 %d %d 65535\n" % deep.shape[1::-1]
    (tmp_path / "a.ppm").write_bytes(header + deep.astype(">u2").tobytes())
    (tmp_path / "a.jp2").write_bytes(imagecodecs.jpeg2k_encode(deep))
    inks = np.dstack([65535 - deep, np.zeros_like(deep[..., 0])])
    tifffile.imwrite(tmp_path / "a.tif", inks, photometric="separated")
    for name in ("a.ppm", "a.jp2", "a.tif"):
        assert np.array_equal(rv.read_image(tmp_path / name), deep)


@pytest.mark.parametrize("first", [{}, {"subfiletype": 1}, {"subfiletype": 1, "subifds": 1}])
def test_a_tiff_thumbnail_is_passed_over(first, eye, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(eye.image[::4, ::4], metadata=None, **first)
        tiff.write(eye.image, metadata=None)
    assert np.array_equal(rv.read_image(tmp_path / "a.tif"), eye.image)


def test_a_sound_file_is_refused_for_its_true_reason(eye, tmp_path):
    green = eye.image[..., 1]
    tifffile.imwrite(tmp_path / "a.tif", [green, green[::-1], green], photometric="minisblack")
    (tmp_path / "phone.jpg").write_bytes(b"\0\0\0\x18ftypheic" + bytes(200))
    dicom(tmp_path / "film.dcm", eye.image, syntax=uid.MPEG4HP41, frame=bytes(8))
    report = pydicom.dcmread(dicom(tmp_path / "DICOMDIR", eye.image))
    del report[0x00280000:]
    report.save_as(tmp_path / "DICOMDIR")
    for name, reason in (
        ("a.tif", "3 images"),
        ("phone.jpg", "HEIC"),
        ("film.dcm", "compressed"),
        ("DICOMDIR", "no image"),
    ):
        with pytest.raises(rv.InputError, match=reason):
            rv.read_image(tmp_path / name)
