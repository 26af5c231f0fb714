import gzip
import io
import shutil
import struct
import zipfile
import zlib

import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from phantoms import dice, phantom, save, strokes_on
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import convert_color_space

import retinal_vessels as rv
from retinal_vessels.io.photographs import read_facts
from retinal_vessels.photograph.pixels import as_pixels


def write_dicom(path, pixels, colours="RGB", syntax=None, bits=8):
    dataset = pydicom.Dataset()
    dataset.PatientName, dataset.PixelSpacing = "SECRET^NAME", [0.02, 0.02]
    dataset.SOPClassUID, dataset.SOPInstanceUID = uid.OphthalmicPhotography8BitImageStorage, "1.2.3"
    dataset.set_pixel_data(pixels, colours, bits)
    if syntax == uid.RLELossless:
        dataset.compress(syntax)
    elif syntax:
        lossless_jpeg = imagecodecs.jpeg8_encode(pixels, lossless=True)
        frame = imagecodecs.jpegls_encode(pixels) if syntax == uid.JPEGLSLossless else lossless_jpeg
        dataset.PixelData, dataset.file_meta.TransferSyntaxUID = encapsulate([bytes(frame)]), syntax
    dataset.save_as(path, enforce_file_format=True)


def turned(path, image):
    exif = Image.Exif()
    exif[274] = 6
    save(path, np.rot90(image), exif=exif)


def ppm_gz(path, image):
    stream = io.BytesIO()
    Image.fromarray(image).save(stream, "PPM")
    path.write_bytes(gzip.compress(stream.getvalue()))


def wide(image, factor):
    return image.astype(np.uint16) * factor


LOSSLESS = {
    "глаз 1.PNG": save,
    "a.bmp": save,
    "a.ppm.gz": ppm_gz,
    "a.webp": lambda path, image: save(path, image, lossless=True),
    "rgba.png": lambda path, image: Image.fromarray(image).convert("RGBA").save(path),
    "cmyk.tif": lambda path, image: Image.fromarray(image).convert("CMYK").save(path),
    "lzw.tif": lambda path, image: save(path, image, compression="tiff_lzw"),
    "packbits.tiff": lambda path, image: save(path, image, compression="packbits"),
    "16.tif": lambda path, image: tifffile.imwrite(path, wide(image, 257), compression="lzw"),
    "12.tif": lambda path, image: tifffile.imwrite(path, wide(image, 16)),
    "12.png": lambda path, image: path.write_bytes(imagecodecs.png_encode(wide(image, 16))),
    "float.tif": lambda path, image: tifffile.imwrite(
        path, np.float32(image / 255), photometric="rgb"
    ),
    "planes.tif": lambda path, image: tifffile.imwrite(
        path, np.moveaxis(image, 2, 0), photometric="minisblack"
    ),
    "turned.png": turned,
    "turned.tif": turned,
    "turned16.tif": lambda path, image: tifffile.imwrite(
        path, wide(np.rot90(image), 257), extratags=[(274, "H", 1, 6)]
    ),
    "a.dcm": write_dicom,
    "rle.dcm": lambda path, image: write_dicom(path, image, syntax=uid.RLELossless),
    "ls.dcm": lambda path, image: write_dicom(path, image, syntax=uid.JPEGLSLossless),
    "sv1.dcm": lambda path, image: write_dicom(path, image, syntax=uid.JPEGLosslessSV1),
}


@pytest.mark.parametrize("name", LOSSLESS)
def test_lossless_formats_give_the_same_pixels(name, eye, tmp_path):
    LOSSLESS[name](tmp_path / name, eye.image)
    assert np.array_equal(rv.Photograph(tmp_path / name).pixels, eye.image)


def test_dicom_colours_and_spacing(eye, tmp_path):
    path, green = tmp_path / "a.dcm", eye.image[..., 1]
    write_dicom(path, convert_color_space(eye.image, "RGB", "YBR_FULL"), "YBR_FULL")
    assert np.abs(rv.read_image(path).astype(int) - eye.image).max() <= 2
    write_dicom(path, 4095 - wide(green, 16), "MONOCHROME1", bits=12)
    assert np.array_equal(rv.Photograph(path).pixels, green)
    assert read_facts(path).pixel_size == 0.02


@given(
    st.sampled_from(["u2", "i4", "i8", "f4", "f8", ">u2"]),
    st.sampled_from([1, 4, 16, 257]),
    st.booleans(),
)
def test_any_type_range_and_channel_order(kind, factor, channels_first):
    image = phantom().image
    array = wide(image, factor).astype(kind)
    assert np.array_equal(as_pixels(np.moveaxis(array, 2, 0) if channels_first else array), image)


@pytest.mark.parametrize("array", [np.zeros(5), np.zeros((4, 4)), np.full((20, 20), "a")])
def test_arrays_that_are_no_photograph(array):
    with pytest.raises(rv.InputError, match="photograph"):
        rv.segment(array)


def test_damaged_missing_and_multiple_images(eye, tmp_path):
    whole = save(tmp_path / "a.jpg", eye.image).read_bytes()
    (tmp_path / "cut.jpg").write_bytes(whole[: len(whole) // 2])
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([eye.image] * 2))
    for name, message in (
        ("cut.jpg", "damaged"),
        ("no.png", "not exist"),
        ("stack.tif", "2 images"),
    ):
        with pytest.raises(rv.InputError, match=f"{name}.*{message}"):
            rv.read_image(tmp_path / name)


@pytest.mark.parametrize("side", [10_001, 50_000])
def test_oversized_image_is_refused_from_its_header(side, tmp_path):
    content = bytearray(save(tmp_path / "a.png", np.zeros((8, 8), np.uint8)).read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(rv.InputError, match="100 megapixels"):
        rv.read_image(tmp_path / "a.png")


def with_palette(indices, colours):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(np.ravel(colours).tolist())
    return image


MASKS = {
    "01.png": lambda m: Image.fromarray(m.astype(np.uint8)),
    "1bit.tif": Image.fromarray,
    "16.png": lambda m: Image.fromarray(m * np.uint16(65535)),
    "grey.gif": lambda m: with_palette(m, [[3] * 3, [253] * 3]),
    "swapped.png": lambda m: with_palette(~m, [[255] * 3, [0] * 3]),
    "red.png": lambda m: Image.fromarray(m[..., None] * np.uint8([128, 0, 0])),
    "clear.png": lambda m: Image.fromarray(m[..., None] * np.uint8([0, 0, 0, 255])),
    "lossy.jpg": lambda m: Image.fromarray(m * np.uint8(255)),
}


@pytest.mark.parametrize("name", MASKS)
def test_masks_as_users_save_them(name, eye, tmp_path):
    MASKS[name](eye.truth).save(tmp_path / name)
    assert dice(rv.read_mask(tmp_path / name), eye.truth) == 1
    assert rv.read_labels(tmp_path / name).dtype == bool


def test_strokes_are_never_taken_for_a_mask(eye, tmp_path):
    strokes, colours = strokes_on(eye), np.uint8([[0, 0, 0], [255, 0, 0], [0, 0, 255]])
    with_palette(strokes, colours).save(tmp_path / "palette.png")
    for path in (save(tmp_path / "plain.png", strokes), tmp_path / "palette.png"):
        assert np.array_equal(rv.read_labels(path), strokes)
        with pytest.raises(rv.InputError, match="strokes"):
            rv.read_mask(path)
    for array, message in (
        (colours[strokes], "several colours"),
        (np.uint8([0, 128, 255])[strokes], "more than two levels"),
        (np.eye(300, dtype=np.uint8), "too little"),
        (~eye.truth, "light vessels"),
        (eye.truth * np.uint8(np.arange(300) // 150 + 1)[:, None], "arteries and veins"),
    ):
        with pytest.raises(rv.InputError, match=message):
            rv.read_labels(save(tmp_path / "unclear.png", array))


def test_drive_as_folder_and_zip(drive, tmp_path):
    archive = shutil.make_archive(tmp_path / "DRIVE", "zip", drive.parent)
    for path in (drive / "test", f"{archive}/test"):
        cases = rv.open_dataset(path)
        assert [case.name for case in cases] == ["01_test", "02_test"]
        for part, expected in zip(("image", "labels", "fov"), phantom(2), strict=True):
            assert np.array_equal(getattr(cases[1], part), expected)
    assert [len(part) for part in rv.open_dataset(archive).splits()] == [2, 2]


@pytest.mark.parametrize(
    "files",
    [
        ("stare-images/im1.ppm.gz", "labels-ah/im1.ah.ppm.gz", "labels-vk/im1.vk.ppm.gz", None),
        ("Image_01L.jpg", "Image_01L_1stHO.png", "Image_01L_2ndHO.png", None),
        ("images/01_dr.JPG", "manual1/01_dr.tif", None, "mask/01_dr_mask.tif"),
        ("train/Original/1_A.png", "train/Ground truth/1_A.png", None, None),
        ("photos/eye 1.jpg", "masks/Eye 1.png", None, None),
        ("a.jpg", "a_vessels.png", None, "a_fov.png"),
        ("images/01_test.tif", None, None, "mask/01_test_mask.gif"),
    ],
)
def test_layouts(files, tmp_path):
    clutter = (".DS_Store", "._a.jpg", "__MACOSX/b.jpg", "Thumbs.db")
    for name in (*filter(None, files), *clutter, "labels/orphan.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    dataset = rv.open_dataset(tmp_path)
    (case,) = dataset
    found = case.image_file, case.labels_file, case.second_file, case.fov_file
    assert found == tuple(name and tmp_path / name for name in files)
    assert dataset.unpaired == ("labels/orphan.png",)


def test_zip_that_unpacks_too_far_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.png", b"")
        archive.infolist()[0].file_size = 10**9
    with pytest.raises(rv.InputError, match="limits"):
        rv.open_dataset(tmp_path / "a.zip")


def test_no_patient_detail_leaves_a_batch(eye, tmp_path):
    eye.image[2:12, 2:30:3] = 255  # burnt-in text
    exif = Image.Exif()
    exif[270] = "SECRET^NAME"
    save(tmp_path / "in/a.jpg", eye.image, exif=exif, comment="SECRET^NAME")
    write_dicom(tmp_path / "in/b.dcm", eye.image)
    result = rv.run_batch(tmp_path / "in", tmp_path / "out", measure=rv.MeasureSettings())
    assert list(rv.open_study(result.output).table()["unit"]) == ["px", "µm"]
    assert not any(
        b"SECRET" in path.read_bytes() for path in (tmp_path / "out").rglob("*.*") if path.is_file()
    )
    assert rv.read_image(tmp_path / "out/b_overlay.jpg")[:14, :32].max() == 0


def test_every_file_of_a_batch_is_accounted_for(eye, tmp_path):
    write_dicom(tmp_path / "IM000001", eye.image)
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.write(tmp_path / "IM000001", "set\\images\\IM000001")
        archive.write(save(tmp_path / "a.png", eye.truth), "set\\labels\\IM000001.png")
        archive.writestr("set\\notes.txt", "text")
    result = rv.run_batch(tmp_path / "in.zip", tmp_path / "out")
    assert [record[:2] for record in result.records] == [("set/images/IM000001", "ok")]
    assert result.passed_over == {
        "label files": ["set/labels/IM000001.png"],
        "files that are no images": ["set/notes.txt"],
    }
    assert "set/notes.txt" in (tmp_path / "out/report.html").read_text("utf-8")


def test_a_label_never_goes_to_a_namesake_of_the_other_split(eye, tmp_path):
    for name in ("1_test.tif", "1_training.tif", "2_test.tif"):
        save(tmp_path / "images" / name, eye.image)
    for name in ("1_training.png", "2_training_label.png"):
        save(tmp_path / "labels" / name, eye.truth)
    dataset = rv.open_dataset(tmp_path)
    assert [case.name for case in dataset.labelled()] == ["1_training"]
    assert dataset.unpaired == ("labels/2_training_label.png",)


def test_fields_of_view_never_train_as_vessels(eye, tmp_path):
    save(tmp_path / "images/a.png", eye.image)
    field = save(tmp_path / "mask/a.png", eye.fov)
    (case,) = rv.open_dataset(tmp_path)
    assert (case.fov_file, case.labels_file) == (field, None)
    with pytest.raises(rv.InputError, match="solid patch"):
        rv.train([rv.Example(eye.image, field)], "gmm")


def test_a_photograph_named_after_the_disc_is_no_label(eye, tmp_path):
    for name in ("a.png", "a_disc.png", "b/images/a.png"):
        save(tmp_path / name, eye.image)
    outline = save(tmp_path / "b/disc/a.png", eye.fov)
    assert [case.disc_file for case in rv.open_dataset(tmp_path)] == [None, None, outline]
