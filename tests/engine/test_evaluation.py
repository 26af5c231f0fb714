import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phantoms import phantom, save
from scipy import ndimage
from scipy.special import expit
from skimage.morphology import skeletonize
from sklearn import metrics

import retinal_vessels as rv
from retinal_vessels.evaluation.centrelines import centreline_pixels
from retinal_vessels.evaluation.datasets import saved_predictions
from retinal_vessels.evaluation.scores import error_map


def test_counts_inside_the_fov():
    found, truth, fov = np.array(
        [[[1, 1, 1, 0, 0, 0, 1]], [[1, 1, 0, 1, 0, 0, 0]], [[1] * 6 + [0]]], bool
    )
    scores = rv.evaluate(found, truth, fov)
    assert (scores.tp, scores.fp, scores.fn, scores.tn) == (2, 1, 1, 2)
    assert scores.dice == scores.sensitivity == scores.specificity == scores.precision == 2 / 3
    assert scores.mcc == pytest.approx(1 / 3)
    assert error_map(found, truth, fov).tolist() == [[1, 1, 3, 2, 0, 0, 0]]


@given(st.integers(0, 1000), st.sampled_from([0.3, 1, 10, 40]), st.booleans())
def test_areas_agree_with_scikit_learn_and_pool(seed, sharpness, eight_bits):
    rng = np.random.default_rng(seed)
    truth = rng.random((2, 60, 60)) < 0.15
    probability = expit(sharpness * (rng.normal(size=truth.shape) + 2 * truth - 1)).astype(
        np.float32
    )
    probability = np.round(probability * 255) / 255 if eight_bits else probability
    pooled = rv.evaluate(probability[0], truth[0]) + rv.evaluate(probability[1], truth[1])
    flat = truth.ravel(), probability.ravel()
    assert pooled.auc == pytest.approx(metrics.roc_auc_score(*flat), abs=1e-4)
    assert pooled.average_precision == pytest.approx(
        metrics.average_precision_score(*flat), abs=1e-3
    )
    assert pooled.mcc == pytest.approx(metrics.matthews_corrcoef(flat[0], flat[1] >= 0.5))


@pytest.mark.parametrize(("shift", "tolerance", "found"), [(2, 2, 1), (3, 2, 0), (3, 3, 1)])
def test_centreline_tolerance(shift, tolerance, found):
    truth = np.zeros((20, 20), bool)
    truth[5, 5:15] = True
    settings = rv.EvaluationSettings(tolerance=tolerance)
    scores = rv.evaluate(np.roll(truth, shift, 0), truth, settings=settings)
    assert scores.centreline_sensitivity == found and scores.cldice == 0
    assert scores.centreline_specificity == 1 - (1 - found) * 10 / 390


def test_undefined_scores_are_nan_with_a_reason():
    scores = rv.evaluate(np.zeros((5, 5), np.float32), np.zeros((5, 5), bool))
    assert math.isnan(scores.dice) and math.isnan(scores.auc) and scores.specificity == 1
    assert (
        "reference has no vessel" in scores.reasons["auc"] and "specificity" not in scores.reasons
    )
    assert "no probabilities" in rv.evaluate(np.eye(5, dtype=bool), np.eye(5)).reasons["auc"]


def test_cross_validation_keeps_photographs_apart():
    eyes = [phantom(seed) for seed in range(2)]
    small = {"samples": 1000, "diameter": 282}
    honest = [rv.Example(eye.image, eye.truth) for eye in eyes]
    table = rv.cross_validate(honest, grid={"c": [0.1, 1]}, **small)
    assert list(table["c"]) == [0.1, 1] and (table["auc"] > 0.98).all()
    assert "2 folds split by photograph" in table["protocol"][0]
    # Each photograph teaches the opposite of the other, so folds that mixed them would score 0.5.
    opposed = [honest[0], rv.Example(eyes[1].image, ~eyes[1].truth)]
    assert rv.cross_validate(opposed, **small)["auc"][0] < 0.2


def test_a_prediction_serves_one_photograph(eye, tmp_path):
    for side in ("left", "right"):
        save(tmp_path / f"set/images/{side}/a.png", eye.image)
        save(tmp_path / f"set/labels/{side}/a.png", eye.truth)
    cases = rv.open_dataset(tmp_path / "set")
    save(tmp_path / "out/images/left/a.png", eye.truth)
    with pytest.raises(rv.InputError, match="two photographs"):
        rv.evaluate_dataset(cases, saved_predictions(tmp_path / "out"))
    save(tmp_path / "out/images/right/a.png", eye.truth & False)
    scores = rv.evaluate_dataset(cases, saved_predictions(tmp_path / "out"))
    assert list(scores.per_image["dice"]) == [1, 0]


def test_centrelines_found_in_tiles_are_those_of_the_whole_frame():
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(700, 750)), 14)
    mask = np.abs(field) < 0.15 * field.std()
    assert np.array_equal(centreline_pixels(mask), np.flatnonzero(skeletonize(mask)))
