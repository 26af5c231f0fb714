"""The promises on real photographs. These skip without ``RETINAL_VESSELS_DATA``."""

from dataclasses import replace

import pytest
from phantoms import dice

import retinal_vessels as rv
from retinal_vessels.evaluation.centreline_curve import centreline_curve


def cases(data, name):
    found = rv.open_dataset(data / name)
    return [
        replace(case, fov_file=case.fov_file or data / "fov" / name / f"{case.name}.png")
        for case in found
    ]


def test_second_observer(data):
    scores = rv.evaluate_dataset(cases(data, "DRIVE/test"), lambda case: case.second_labels).pooled
    found = scores.dice, scores.sensitivity, scores.specificity, scores.accuracy
    assert [round(value, 4) for value in found] == [0.7891, 0.7746, 0.9725, 0.9473]


@pytest.mark.parametrize(
    ("name", "least"), [("DRIVE", 0.99), ("STARE", 0.98), ("CHASE_DB1", 0.98), ("HRF", 0.98)]
)
def test_fov(data, name, least):
    assert min(dice(rv.Photograph(case.image).fov, case.fov) for case in cases(data, name)) >= least


@pytest.mark.parametrize(
    ("model", "name", "auc", "least"),
    [
        ("default", "DRIVE/test", 0.975, 0.795),
        ("default", "STARE", 0.986, 0.82),
        ("fcm", "DRIVE/test", 0.94, 0.77),
    ],
)
def test_built_in_models(data, model, name, auc, least):
    scores = rv.evaluate_dataset(cases(data, name), model).pooled
    assert scores.auc >= auc and scores.dice >= least


@pytest.mark.parametrize(
    ("method", "preset", "auc"),
    [
        ("svm", "paper", 0.95),
        ("svm", "tuned", 0.975),
        ("gmm", "tuned", 0.972),
    ],
)
def test_classifiers(data, method, preset, auc):
    model = rv.train(cases(data, "DRIVE/training"), method, preset=preset)
    assert rv.evaluate_dataset(cases(data, "DRIVE/test"), model).pooled.auc >= auc


def test_fuzzy_c_means_reaches_bhuiyans_figure(data):
    curve = centreline_curve(cases(data, "DRIVE/test")[:5], "fcm")
    specific = curve[curve["centreline_specificity"] >= 0.9961]
    assert specific["centreline_sensitivity"].max() >= 0.844


@pytest.mark.parametrize(("method", "least"), [("svm", 0.76), ("refine", 0.8)])
def test_strokes(data, method, least):
    def predict(case):
        example = rv.Example(rv.Photograph(case.image), data / "strokes" / f"{case.name}.png")
        return rv.segment(example.image, rv.train([example], method))

    assert rv.evaluate_dataset(cases(data, "DRIVE/test")[:10], predict).pooled.dice >= least


def test_only_the_nearly_black_photograph_is_unreadable(data):
    results = {
        case.name: rv.segment(case.image, warn=False)
        for case in rv.open_dataset(data / "unlabelled")
    }
    assert [name for name, result in results.items() if result.problem] == ["nearly_black"]
