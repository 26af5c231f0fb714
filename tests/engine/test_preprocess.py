import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phantoms import dice, phantom
from PIL import Image
from scipy import ndimage

import retinal_vessels as rv
from retinal_vessels.photograph.channels import (
    CHANNELS,
    CONTRASTS,
    gaussian_colour,
    prepare_channel,
)
from retinal_vessels.photograph.resample import resize, resize_into


@pytest.mark.parametrize("surround", [0, 60, 128, 255])
@pytest.mark.parametrize("cut", [0, 40])
def test_fov_with_any_surround_cut_and_text(eye, surround, cut):
    eye.image[~eye.fov] = surround
    image, fov = eye.image[cut : 300 - cut], eye.fov[cut : 300 - cut]
    image[8:16, 8:30:3] = 255 - surround
    assert dice(rv.Photograph(image).fov, fov) > 0.99


def test_fov_when_dark_shadowed_or_absent(eye):
    assert dice(rv.Photograph(eye.image // 12).fov, eye.fov) > 0.99
    assert rv.Photograph(eye.image[70:230, 70:230]).fov.all()
    eye.image[120:180, :70] = 0
    assert dice(rv.Photograph(eye.image).fov, eye.fov) > 0.99


@given(st.tuples(*[st.integers(0, 200)] * 4), st.sampled_from([0, 90, 255]))
def test_padding_moves_the_fov_and_changes_nothing_else(pads, shade):
    image = phantom().image
    padded = np.pad(image, (pads[:2], pads[2:], (0, 0)), constant_values=shade)
    expected = np.pad(rv.Photograph(image).fov, (pads[:2], pads[2:]))
    assert np.array_equal(rv.Photograph(padded).fov, expected)


@pytest.mark.parametrize("model", ["default", "fcm"])
def test_rim_is_no_vessel_and_angiograms_work(eye, model):
    angiogram = (255 - eye.image[..., 1]) * eye.fov
    rim = eye.fov & ~ndimage.binary_erosion(eye.fov, iterations=5)
    for image in (eye.image, angiogram):
        mask = rv.segment(image, model).mask
        assert dice(mask, eye.truth) > 0.8
        assert mask[rim & ~ndimage.binary_dilation(eye.truth, iterations=4)].mean() < 0.01


def test_scale_belongs_to_the_eye(eye):
    large = rv.Photograph(resize(eye.image, (1500, 1600), cubic=True))
    assert (
        max(large.working(540).fov.shape)
        == max(rv.Photograph(eye.image).working(540).fov.shape)
        == 540
    )
    crop = rv.Photograph(eye.image[100:200, 100:200], settings=rv.PhotographSettings(diameter=270))
    assert crop.working(540).fov.shape == (200, 200)


@given(*[st.integers(1, 400)] * 4, st.booleans())
def test_banded_products_resize_as_pillow_does(height, width, new_height, new_width, cubic):
    kernel = Image.Resampling.BICUBIC if cubic else Image.Resampling.BILINEAR
    colours = np.random.default_rng(0).integers(60, 200, (height, width + 2, 3), np.uint8)[:, 2:]
    for pixels, tolerance in ((colours, 1.01), (colours[..., 0].astype(np.float32), 0.02)):
        expected = np.asarray(Image.fromarray(pixels).resize((new_width, new_height), kernel))
        result = np.empty_like(expected)
        resize_into(pixels, result, cubic=cubic)
        assert np.allclose(result, expected, rtol=0, atol=tolerance)


def test_colour_spaces_of_white():
    white = np.ones((1, 1, 3), np.float32)
    planes = [CHANNELS[name](white).item() for name in ("L*", "u*", "v*", "a*", "b*")]
    assert np.allclose(planes, (100, 0, 0, 0, 0), atol=0.02)
    assert np.allclose(gaussian_colour(white), (1.0486, 0.0207, -0.1785), atol=1e-3)


@pytest.mark.parametrize("contrast", CONTRASTS)
def test_every_channel_and_contrast(eye, contrast):
    working = rv.Photograph(eye.image).working(282)
    images = {name: prepare_channel(working, name, contrast) for name in CHANNELS}
    assert all(np.isfinite(image).all() and image.dtype == np.float32 for image in images.values())
    vessel = working.coverage(eye.truth) > 127
    assert images["green"][vessel].mean() < images["green"][working.fov & ~vessel].mean()


@pytest.mark.parametrize("shade", [0, 128])
def test_blank_image_is_refused(shade):
    with pytest.raises(rv.InputError, match="blank"):
        rv.segment(np.full((100, 100, 3), shade, np.uint8))


def test_other_pictures_are_not_passed_off_as_normal(eye):
    from skimage import data

    assert not rv.segment(eye.image).problem
    for image in (data.astronaut(), data.camera(), data.moon()):
        with pytest.warns(rv.UnreadableWarning):
            assert rv.segment(image).problem
