import json
from pathlib import Path

import numpy as np
import pytest
from phantoms import dice, phantom, save, strokes_on
from scipy import ndimage

import retinal_vessels as rv
from retinal_vessels.evaluation.validation import mdl_curve
from retinal_vessels.photograph.pixels import stack_depth
from retinal_vessels.photograph.resample import resize
from retinal_vessels.progress import silent
from retinal_vessels.vessels.features.sets import classifier_names, pixel_features

BANK = rv.GaborBank(sigmas=(1.0, 2.0), wavelengths=(4.0, 8.0))
CHOSEN = rv.Features(channel="green", contrast="CLAHE", bank=BANK)


def model_of(method, eye, features):
    if method == "fcm":
        return rv.load_model("fcm", features=features, diameter=282)
    examples = [rv.Example(eye.image, strokes_on(eye))]
    return rv.train(examples, method, features=features, diameter=282)


@pytest.mark.parametrize("method", ["svm", "fcm"])
def test_chosen_features_count_are_saved_and_carry_over(eye, method, tmp_path):
    model, other = model_of(method, eye, CHOSEN), phantom(1)
    photograph = rv.Photograph(other.image)
    result = rv.segment(photograph, model)
    assert dice(result.mask, other.truth) > 0.75
    model.save(tmp_path / "m.rvm")
    loaded = rv.load_model(tmp_path / "m.rvm")
    assert loaded.settings.features == CHOSEN and loaded.fingerprint == model.fingerprint
    assert np.array_equal(rv.segment(other.image, loaded).probability, result.probability)
    for change in ({"channel": "a*"}, {"contrast": "none"}, {"bank": "tuned"}):
        changed = rv.segment(photograph, model_of(method, eye, CHOSEN.changed(**change)))
        assert np.abs(changed.probability - result.probability).max() > 0.05


def test_chosen_features_repeat_in_a_batch_from_the_command_line(eye, cli, tmp_path):
    features = f"features={json.dumps(CHOSEN.to_dict())}"
    photograph = save(tmp_path / "eye.png", eye.image)
    cli("segment", photograph, "-o", tmp_path / "out", "--model", "fcm", "--set", features)
    expected = rv.segment(eye.image, rv.load_model("fcm", features=CHOSEN)).mask
    assert np.array_equal(rv.read_mask(tmp_path / "out/eye_vessels.png"), expected)


def test_wrong_features_list_the_valid_ones():
    for wrong, listed in (({"channel": "x"}, "green"), ({"contrast": "x"}, "CLAHE")):
        with pytest.raises(rv.InputError, match=listed):
            rv.Features(**wrong)
    for features in ("x", None, BANK):
        with pytest.raises(rv.InputError, match="tuned, paper"):
            rv.load_model("fcm", features=features)


@pytest.mark.parametrize("features", ["tuned", "paper", CHOSEN], ids=str)
def test_every_feature_has_a_name_of_its_own(eye, features):
    photograph = rv.Photograph(eye.image, fov=eye.fov)
    columns = pixel_features(photograph, "classifier", features, 128).shape[1]
    assert len(set(classifier_names(features))) == columns


def test_a_layer_that_holds_the_answer_matters_most_and_fits_no_other_eye(eye, tmp_path):
    hint = np.roll(eye.truth, 40, axis=1) & eye.fov  # which the photograph itself does not show
    layers = {"noise": np.random.default_rng(0).random(hint.shape), "hint": hint}
    options = {"features": CHOSEN, "diameter": 282, "samples": 2000}
    rv.train([rv.Example(eye.image, hint)], layers=layers, **options).save(tmp_path / "m.rvm")
    model = rv.load_model(tmp_path / "m.rvm")
    assert dice(rv.segment(eye.image, model).mask, hint) > 0.95
    shares = model.importances(eye.image)
    assert model.feature_names[shares.argmax()] == "hint" and shares.sum() == pytest.approx(1)
    assert dice(model.feature_image(eye.image, shares.argmax()) > 1, hint) > 0.95
    with pytest.raises(rv.InputError, match="fits no other"):
        rv.segment(phantom(1).image, model)
    with pytest.raises(rv.InputError, match="size of small"):
        rv.train([rv.Example(eye.image, hint)], layers={"small": hint[1:]}, **options)


@pytest.mark.parametrize("value", [1, 255])
@pytest.mark.parametrize("part", [np.s_[130:170, 140:180], np.s_[:, 130:190]])
def test_strokes_on_vessels_alone_are_not_taken_for_a_mask(eye, value, part, tmp_path):
    strokes = np.zeros(eye.truth.shape, np.uint8)
    strokes[part] = value * ndimage.binary_dilation(eye.truth)[part]
    for labels in (strokes, save(tmp_path / "strokes.png", strokes)):
        with pytest.raises(rv.InputError, match="background"):
            rv.train([rv.Example(eye.image, labels)], features=CHOSEN, diameter=128)


def test_a_few_strokes_still_give_an_mdl_curve(eye):
    strokes = strokes_on(eye)
    strokes[:140] = strokes[170:] = 0
    examples = [rv.Example(eye.image, strokes)]
    model = rv.train(examples, "gmm", features=CHOSEN, diameter=282, max_components=4)
    assert len(model.mdl()) == 2
    assert list(mdl_curve(examples, model.settings).groupby("class").size()) == [4, 4]


@pytest.mark.parametrize("count", [2, 3, 4])
@pytest.mark.parametrize("one_eye", [False, True])
def test_a_few_grey_frames_are_a_stack_and_no_colour_photograph(count, one_eye):
    frames = [phantom(0 if one_eye else n).image[..., 1] for n in range(count)]
    noise = np.random.default_rng(0).integers(0, 6, (count, 300, 320), np.uint8)
    frames = np.stack(frames) + noise
    if not one_eye:
        frames[1] //= 2
    assert stack_depth(frames) == count
    with pytest.raises(rv.InputError, match=f"holds {count} images"):
        rv.analyse(frames)


def test_a_saved_model_with_chosen_features_keeps_its_result(eye):
    model = rv.load_model(Path(__file__).parents[1] / "saved/svm-features-1.rvm")
    assert model.settings.features == CHOSEN
    result = rv.segment(rv.Photograph(eye.image, fov=eye.fov), model)
    assert result.probability.sum() == pytest.approx(10531.0, rel=1e-4)


@pytest.mark.parametrize("threshold", [0.2, 0.5])
def test_a_deferred_probability_gives_what_segment_does(threshold):
    eye = phantom(0, 400)
    photograph = rv.Photograph(eye.image, fov=eye.fov)
    model = rv.train([rv.Example(photograph, strokes_on(eye))], features=CHOSEN, diameter=128)
    working, expected = photograph.working(128), rv.segment(photograph, model, threshold=threshold)
    small = model.working_probability(photograph, silent)
    mask = working.restore_mask(small, threshold) & eye.fov
    assert working.is_much_smaller and np.array_equal(mask, expected.mask)
    resized = resize(small, eye.fov[working.box].shape) * eye.fov[working.box]
    assert np.allclose(expected.probability[working.box], resized, atol=1e-4)
