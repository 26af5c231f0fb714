import pickle
from functools import cache

import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from phantoms import dice
from scipy import ndimage

import retinal_vessels as rv
from retinal_vessels.anatomy.landmarks.api import find_landmarks, laterality_of
from retinal_vessels.anatomy.landmarks.crops import LOCATOR, Crop
from retinal_vessels.anatomy.model import SHIPPED, AnatomyModel, load_anatomy_model
from retinal_vessels.evaluation.anatomy import evaluate_anatomy
from retinal_vessels.io.anatomy_labels import open_anatomy
from retinal_vessels.photograph.resample import resize

sample = cache(skimage.data.retina)


def landmarks(image, model="default", **options):
    return find_landmarks(rv.Photograph(image, **options), model)


def through_stop(centre, radius):
    """Return the landmarks of the sample, as a camera with a smaller field would show it."""
    rows, columns = np.ogrid[:1411, :1411]
    fov = (np.hypot(rows - centre[0], columns - centre[1]) < radius) & (sample()[..., 0] > 30)
    return landmarks(sample() * fov[..., None], fov=fov)


@pytest.fixture(scope="module")
def found():
    return landmarks(sample())


def test_the_sample_is_a_left_eye(found):
    assert found.disc == pytest.approx((650, 218, 98), abs=10)
    assert found.fovea == pytest.approx((705, 710), abs=20)
    assert (found.laterality, found.disc_reason, found.fovea_reason) == ("left", "", "")
    assert found.disc_mask.sum() == pytest.approx(np.pi * found.disc[2] ** 2)
    assert ndimage.center_of_mass(found.disc_mask) == pytest.approx(found.disc[:2])


def test_a_mirrored_photograph_is_the_other_eye(found):
    mirrored = landmarks(sample()[:, ::-1])
    assert mirrored.laterality == "right"
    assert dice(mirrored.disc_mask[:, ::-1], found.disc_mask) > 0.99
    assert mirrored.fovea == pytest.approx((found.fovea[0], 1410 - found.fovea[1]), abs=3)


def test_a_photograph_on_its_side_has_landmarks_but_no_laterality(found):
    turned = landmarks(np.rot90(sample()))
    assert dice(np.rot90(turned.disc_mask, -1), found.disc_mask) > 0.93
    assert turned.fovea == pytest.approx((1410 - found.fovea[1], found.fovea[0]), abs=20)
    assert turned.laterality == ""


@pytest.mark.parametrize("side", [300, 3500])
def test_landmarks_follow_the_size(found, side):
    other, scale = landmarks(resize(sample(), (side, side))), side / 1411
    assert np.divide(other.disc, scale) == pytest.approx(found.disc, abs=4)
    assert np.divide(other.fovea, scale) == pytest.approx(found.fovea, abs=8)


def test_a_grey_photograph(found):
    grey = landmarks(sample()[..., 1])
    assert dice(grey.disc_mask, found.disc_mask) > 0.9 and grey.laterality == "left"


def test_the_macula_alone_has_no_disc_and_no_side(found):
    macula = through_stop(found.fovea, 300)
    assert (macula.disc, macula.disc_mask, macula.laterality) == (None, None, "")
    assert "disc" in macula.disc_reason
    assert macula.fovea == pytest.approx(found.fovea, abs=20)


def test_the_disc_alone_has_a_side_but_no_fovea(found):
    centred = through_stop(found.disc[:2], 330)
    assert (centred.fovea, centred.laterality) == (None, "left")
    assert "no fovea was found" in centred.fovea_reason
    assert dice(centred.disc_mask, found.disc_mask) > 0.95


def test_a_disc_cut_by_the_rim_keeps_its_whole_circle(found):
    y, x, radius = found.disc
    cut = through_stop((y, x + 550 - radius / 3), 550)
    assert cut.disc == pytest.approx(found.disc, abs=0.15 * radius)
    assert cut.disc_mask.sum() < 0.8 * found.disc_mask.sum()


@pytest.mark.parametrize(
    "image",
    [
        skimage.data.coffee,
        skimage.data.coins,
        lambda: np.random.default_rng(0).integers(256, size=(200, 300, 3)),
        lambda: np.random.default_rng(0).integers(256, size=(16, 900)),
    ],
)
def test_other_pictures_have_no_landmarks(image):
    nothing = landmarks(image())
    assert (nothing.disc, nothing.fovea, nothing.laterality) == (None, None, "")
    assert nothing.disc_reason and nothing.fovea_reason


def test_laterality_from_two_points():
    assert laterality_of((100, 300), (110, 100)) == "right"
    assert laterality_of((100, 100, 40), (110, 300)) == "left"
    for fovea in (None, (100, 100), (300, 110)):
        assert laterality_of((100, 100), fovea) == ""


@given(st.floats(20, 900), st.floats(-3, 3), st.floats(-0.2, 0.2), st.sampled_from([-1, 1]))
def test_a_view_shows_a_point_where_it_says(side, turn, shift, mirror):
    point = np.array([431.0, 507.0])
    rows, columns = np.ogrid[:900, :1000]
    image = 255 * np.exp(-((np.hypot(rows - point[0], columns - point[1]) / (side / 12)) ** 2))
    axes = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * [1, mirror]
    crop = Crop(point + shift * side, axes * side / 48, 48)
    seen = ndimage.center_of_mass(crop.cut(image.astype(np.uint8)))
    assert seen == pytest.approx(crop.from_photograph(point), abs=0.1)
    assert crop.to_photograph(crop.from_photograph(point)) == pytest.approx(point)


def test_a_model_survives_saving_and_pickling(found, tmp_path):
    model = load_anatomy_model("default", "disc")
    model.save(tmp_path / "m.rvm")
    for copy in (tmp_path / "m.rvm", pickle.loads(pickle.dumps(model))):
        assert load_anatomy_model(copy, "disc").fingerprint == model.fingerprint
        assert landmarks(sample(), copy).disc == found.disc
    assert SHIPPED["disc"].stat().st_size < 3e6


def test_unfit_models_are_refused(tmp_path):
    parts = load_anatomy_model("default", "disc").parts
    rv.load_model("fcm").save(tmp_path / "vessels.rvm")
    AnatomyModel("disc", {LOCATOR: parts[LOCATOR]}).save(tmp_path / "half.rvm")
    (tmp_path / "text.rvm").write_text("no model")
    for model, message in [
        (tmp_path / "vessels.rvm", "finds vessels, not the disc"),
        (SHIPPED["kinds"], "finds arteries and veins"),
        (tmp_path / "half.rvm", "lacks outliner"),
        (tmp_path / "text.rvm", "damaged"),
        (tmp_path / "missing.rvm", "There is no model"),
        (AnatomyModel("disc", dict.fromkeys(parts, b"")), "cannot be run"),
    ]:
        with pytest.raises(rv.InputError, match=message):
            landmarks(sample(), model)


def test_discs_of_a_camera_that_trained_nothing(data):
    scores = evaluate_anatomy(open_anatomy(data / "DRIONS-DB")[::3]).per_image
    assert scores["disc_dice"].mean() > 0.95 and scores["disc_dice"].min() > 0.85


def test_foveas_that_trained_nothing(data):
    scores = evaluate_anatomy(open_anatomy(data / "IDRiD/centres")[4::25]).per_image
    assert scores["fovea_found"].all() and scores["fovea_error"].median() < 0.012


def test_laterality_of_disc_centred_photographs(data):
    for file in sorted(data.glob("CHASE_DB1/*.jpg"))[::3]:
        assert landmarks(file).laterality[0] == file.stem[-1].lower()
