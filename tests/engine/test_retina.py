from io import BytesIO

import numpy as np
import pytest
import skimage.data
from pages import LAYOUTS, caption, report
from phantoms import dice, phantom
from PIL import Image, ImageDraw

import retinal_vessels as rv
from retinal_vessels.findings.overlay import overlay
from retinal_vessels.photograph.fov import find_fov
from retinal_vessels.photograph.resample import nearest
from retinal_vessels.photograph.retina import written_on


@pytest.fixture(scope="module")
def fundus():
    return np.array(Image.fromarray(skimage.data.retina()).reduce(3))


def as_jpeg(image):
    Image.fromarray(image).save(stream := BytesIO(), "JPEG", quality=85)
    return np.array(Image.open(stream))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", ["colour", "cut", "grey", "jpeg"])
def test_the_fov_leaves_out_the_page_and_its_text(fundus, layout, kind):
    photograph = fundus[40:-40] if kind == "cut" else fundus
    page = layout(photograph)
    saved = {"grey": page.image[..., 1].copy(), "jpeg": as_jpeg(page.image)}
    fov = rv.Photograph(saved.get(kind, page.image)).fov
    assert dice(fov, page.placed(find_fov(photograph))) > 0.98
    assert not (fov & page.text).any()


def test_a_caption_changes_no_density_and_shows_in_no_overlay(fundus):
    page = caption(fundus)
    plain, captioned = rv.segment(fundus), rv.segment(page.image)
    densities = [found.mask.sum() / found.fov.sum() for found in (plain, captioned)]
    assert densities[1] == pytest.approx(densities[0], rel=0.03)
    assert not np.array(overlay(page.image, captioned.mask, captioned.fov))[len(fundus) :].any()


def test_a_given_fov_is_kept(fundus):
    page = report(fundus)
    assert rv.Photograph(page.image, fov=np.ones_like(page.text)).fov.all()


def test_plain_pictures_keep_the_rule_based_fov(fundus):
    ramp = np.linspace(60, 200, 200 * 200 * 3).astype(np.uint8).reshape(200, 200, 3)
    angiogram = (255 - fundus[..., 1]) * find_fov(fundus)
    phantoms = [phantom(seed, size).image for seed in range(3) for size in (160, 300)]
    for picture in (fundus, fundus[..., 1], fundus // 6, angiogram, ramp, *phantoms):
        assert np.array_equal(rv.Photograph(picture).fov, find_fov(picture))


def test_a_frame_full_of_retina_is_kept_whole(fundus):
    for crop in (fundus[100:370, 100:370], fundus[140:300, 20:180], fundus[100:370, 100:370, 1]):
        assert rv.Photograph(crop).fov.all()


@pytest.mark.parametrize(
    "files", ["DRIVE/test/images/*", "STARE/stare-images/*", "CHASE_DB1/*.jpg"]
)
def test_real_photographs_keep_the_rule_based_fov(data, files):
    for file in sorted(data.glob(files))[:8]:
        photograph = rv.Photograph(file)
        assert np.array_equal(photograph.fov, find_fov(photograph.pixels)), file.name


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_text_stays_beside_a_grey_frame_full_of_retina(fundus, layout):
    page = layout(fundus[85:385, 85:385])
    fov = rv.Photograph(page.image[..., 1].copy()).fov
    assert fov[page.box].mean() > 0.9 and not (fov & page.text).any()


@pytest.mark.parametrize("name", ["moon", "cell", "page", "clock", "colorwheel"])
def test_other_pictures_are_refused(name):
    with pytest.warns(rv.UnreadableWarning):
        assert rv.segment(getattr(skimage.data, name)()).problem


def test_real_pictures_are_told_from_retinas(data):
    for folder, expected in (("not_retina", False), ("hard", True), ("unlabelled", True)):
        for file in (data / folder).iterdir():
            assert rv.Photograph(file).scene.is_retina == expected, file.name


def with_a_name(photograph, ink, size, angle=0):
    picture, letters = Image.fromarray(photograph), Image.new("L", photograph.shape[1::-1])
    ImageDraw.Draw(letters).text((len(photograph) // 4, 300), "ROE, Jane 1951", 255, font_size=size)
    picture.paste(ink, mask=(letters := letters.rotate(angle)))
    return as_jpeg(np.array(picture)), np.array(letters) > 0


@pytest.mark.parametrize(
    "ink", ["lime", "red", "yellow", "white", "blue", "magenta", "black", "grey"]
)
@pytest.mark.parametrize(("size", "angle"), [(12, 0), (30, 0), (18, 90), (18, 30)])
def test_writing_on_the_retina_is_left_out(fundus, ink, size, angle):
    picture, letters = with_a_name(fundus, ink, size, angle)
    fov = rv.Photograph(picture).fov
    assert not fov[letters].any() and dice(fov, find_fov(fundus)) > 0.92


@pytest.mark.parametrize("ink", ["white", "black", "silver"])
def test_writing_in_a_grey_file_shows_in_no_overlay(fundus, ink):
    picture, letters = with_a_name(fundus[..., 1], ink, 14)
    found = rv.segment(picture)
    assert not np.array(overlay(picture, found.mask, found.fov))[letters].any()
    assert dice(found.fov, find_fov(fundus)) > 0.97


@pytest.mark.parametrize("ink", ["white", "black", "red"])
def test_tiny_writing_in_a_large_photograph_is_left_out(ink):
    picture, letters = with_a_name(skimage.data.retina(), ink, 11)
    assert not rv.Photograph(picture).fov[letters].any()


def test_writing_is_left_out_of_what_seems_to_be_no_retina():
    picture, letters = with_a_name(skimage.data.moon(), "white", 20)
    photograph = rv.Photograph(picture)
    assert not photograph.scene.is_retina and not photograph.fov[letters].any()


@pytest.mark.parametrize("name", ["image_027", "image_029", "image_085"])
def test_the_grain_round_a_scanned_slide_is_not_taken_for_writing(data, name):
    pixels = rv.read_image(data / f"DRIONS-DB/images/{name}.jpg")
    fov = find_fov(pixels)
    assert not nearest(written_on(pixels), fov.shape)[fov].any()


@pytest.mark.parametrize("name", ["N0125", "N0130", "P0053", "P0082", "P0111", "P0185"])
def test_a_bright_disc_a_reflex_or_atrophy_is_not_taken_for_writing(data, name):
    photograph = rv.Photograph(data / f"PALM/images/{name}.jpg")
    assert np.array_equal(photograph.fov, find_fov(photograph.pixels))


def test_two_fields_that_overlap_are_told_apart(fundus):
    both = rv.Photograph(np.hstack([fundus[:, :-50], fundus[:, ::-1][:, 50:]]))
    assert len(both.scene.eyes) == 2 and both.fov_width < 1.02 * len(fundus)
    assert min(half.sum() for half in np.hsplit(both.fov, 2)) < 0.02 * both.fov.sum()


@pytest.mark.parametrize("gap", [0, 20])
def test_of_two_eyes_one_is_measured_and_the_row_says_so(fundus, gap):
    both = np.hstack([np.pad(fundus, ((0, 0), (0, gap), (0, 0))), fundus[:, ::-1]])
    eye = rv.analyse(both)
    assert eye.fov.sum() == pytest.approx(find_fov(fundus).sum(), rel=0.02)
    assert "2 retinas" in eye.row()["message"]


def test_a_close_up_takes_its_scale_from_the_eye():
    whole = rv.Photograph(skimage.data.retina())
    close = rv.Photograph(whole.pixels[450:850, 60:460])
    assert close.diameter == pytest.approx(whole.diameter, rel=0.3)
    assert "close-up" in rv.segment(close).doubt


def test_wide_fields_take_their_scale_from_the_eye(data):
    photographs = [rv.Photograph(file) for file in sorted(data.glob("AV-WIDE/images/*"))]
    assert all(0.3 < each.diameter / each.fov_width < 0.5 for each in photographs)
    assert "distorted" in rv.segment(photographs[0]).doubt


@pytest.mark.parametrize("name", ["infant_choroid", "infant_kinds_flip", "wide_field_missed_2"])
def test_a_small_disc_shows_a_wide_field_before_it_is_segmented(data, name):
    pixels = rv.Photograph(data / f"odd/{name}.jpg").pixels
    for view in (pixels, as_jpeg(pixels[:, ::-1])):
        assert rv.Photograph(view).is_wide_field


@pytest.mark.parametrize("tint", [(0.6, 1, 0.6), (1, 0.85, 0.6)])
def test_a_tinted_angiogram_has_bright_vessels(fundus, tint):
    green = fundus[..., 1:2].astype(float)
    angiogram, red_free = (200 - green) * find_fov(fundus)[..., None], 2 * green
    for picture, bright in ((angiogram, True), (red_free, False)):
        tinted = as_jpeg((picture * tint).clip(0, 255).astype(np.uint8))
        assert rv.Photograph(tinted).bright_vessels == bright


def test_lids_are_left_out(data):
    fov = rv.Photograph(data / "hard/wide_field_lids_1.jpg").fov
    assert fov[200:500, 200:650].all()
    assert not fov[620:, :150].any() and not fov[600:, 700:].any()
