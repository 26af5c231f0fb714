from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from phantoms import dice, phantom, save, strokes_on
from scipy import ndimage
from skfuzzy.cluster import cmeans
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

import retinal_vessels as rv
from retinal_vessels.progress import silent
from retinal_vessels.threads import limited_threads
from retinal_vessels.vessels.fcm.clustering import cluster, memberships
from retinal_vessels.vessels.features.sets import pixel_features
from retinal_vessels.vessels.settings import FcmSettings, GmmSettings, SvmSettings
from retinal_vessels.vessels.supervised.mixtures import fit_mixtures
from retinal_vessels.vessels.supervised.svm import fit_svm


@pytest.mark.parametrize("method", ["svm", "gmm"])
@pytest.mark.parametrize("preset", ["tuned", "paper"])
@pytest.mark.parametrize("painted", [False, True])
def test_classifiers_carry_over_to_another_eye(eye, method, preset, painted, tmp_path):
    example = rv.Example(eye.image, strokes_on(eye) if painted else eye.truth)
    model = rv.train([example], method, preset=preset, samples=3000, diameter=282)
    other = phantom(1)
    result = rv.segment(other.image, model)
    assert dice(result.mask, other.truth) > 0.8
    assert result.probability.dtype == np.float32 and not result.probability[~result.fov].any()
    model.save(tmp_path / "m.rvm")
    assert np.array_equal(
        rv.segment(other.image, tmp_path / "m.rvm").probability, result.probability
    )


@pytest.mark.parametrize("method", ["svm", "gmm", "refine"])
def test_runs_repeat_on_any_number_of_threads_and_leave_global_state(eye, method):
    def run():
        small = {} if method == "refine" else {"diameter": 282}
        model = rv.train([rv.Example(eye.image, strokes_on(eye))], method, **small)
        return rv.segment(eye.image, model).probability

    state = np.random.get_state()[1].copy()  # noqa: NPY002
    with limited_threads(1):
        first = run()
    assert np.array_equal(run(), first)
    with ThreadPoolExecutor(1) as background:  # as the widgets run it
        assert np.array_equal(background.submit(run).result(), first)
    assert np.array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_paper_features_number_36_and_12(eye):
    photograph = rv.Photograph(eye.image)
    assert pixel_features(photograph, "classifier", "paper", 282).shape[1] == 36
    assert pixel_features(photograph, "clusters", "paper", 282).shape[1] == 12


@pytest.mark.parametrize("kernel", ["linear", "polynomial", "rbf"])
@pytest.mark.parametrize("margin", ["soft", "hard"])
@pytest.mark.parametrize("painted", [False, True])
def test_fast_svm_holds_to_the_exact_one(kernel, margin, painted):
    rows = np.random.default_rng(0).normal(size=(1600, 3)).astype(np.float32)
    score = rows[:, 0] + (kernel != "linear") * (rows[:, 1] ** 2 - 1)
    rows, vessel = rows[np.abs(score) > 0.2], score[np.abs(score) > 0.2] > 0
    settings = SvmSettings(kernel=kernel, margin=margin, sigma=1.5, poly_offset=1, landmarks=100)
    learn = partial(fit_svm, rows[:800], vessel[:800], np.ones(800, np.float32), painted=painted)
    fast = learn(settings).decide(rows[800:], settings)
    exact = learn(settings.changed(exact=True)).decide(rows[800:], settings)
    assert ((fast > 0) == (exact > 0)).mean() > 0.985
    assert roc_auc_score(vessel[800:], fast) > roc_auc_score(vessel[800:], exact) - 0.002
    if (kernel, margin) == ("rbf", "soft"):
        svc = SVC(C=settings.c, gamma=settings.gamma).fit(rows[:800], vessel[:800])
        assert np.allclose(exact, svc.decision_function(rows[800:]), atol=1e-3)


def test_mdl_finds_the_number_of_components_and_the_likelihood_ratio():
    rng = np.random.default_rng(0)
    rows = np.concatenate([rng.normal((x, 0), 1, (1500, 2)) for x in (0, 10, 20, 30)]).astype(
        np.float32
    )
    settings = GmmSettings(search="every", max_components=5, regularisation=1e-4)
    fitted = fit_mixtures(rows, np.arange(6000) < 1500, np.ones(6000, np.float32), settings, silent)
    assert list(fitted.mdl.argmin(axis=1) + 1) == [3, 1]
    assert fitted.decide(np.float32([[5, 0]]))[0] == pytest.approx(np.log(3), abs=1.5)


def test_fast_fcm_holds_to_scikit_fuzzy_on_every_pixel(eye):
    features = pixel_features(rv.Photograph(eye.image), "clusters", "paper", 200)
    start = np.random.default_rng(0).dirichlet(np.ones(3), len(features)).T
    centres, expected, *_ = cmeans(features.T, 3, 2, 1e-4, 1000, init=start)
    expected = expected[np.argsort(centres.mean(axis=1))].argmax(axis=0)
    for exact, share in ((False, 0.99), (True, 0.9999)):
        found = cluster(features, FcmSettings(clusters=3, exact=exact))
        assert (memberships(features, found.centres, 2).argmax(axis=1) == expected).mean() > share


def test_cluster_count_is_chosen_or_overridden():
    rng = np.random.default_rng(0)
    rows = np.float32(
        np.repeat([0, 4, 10], [5000, 4000, 1000])[:, None] + rng.normal(0, 0.3, (10_000, 2))
    )
    chosen = cluster(rows, FcmSettings(vessel_clusters=1))
    assert len(chosen.centres) == 3 and (chosen.position(rows) > 0.5).sum() == 1000
    assert (
        cluster(rows, FcmSettings(clusters=3, vessel_clusters=2)).position(rows) > 0.5
    ).sum() == 5000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s * 0, "Nothing is painted"),
        (lambda s: s * (s == 1), "Paint some background"),
        (lambda s: s * (s == 2), "Paint some vessels"),
        (lambda s: s[1:], "320x299, but the photograph is 320x300"),
        (lambda s: s * 3, "must be 0"),
    ],
)
def test_bad_labels_say_what_to_do(eye, change, message):
    with pytest.raises(rv.InputError, match=message):
        rv.train([rv.Example(eye.image, change(strokes_on(eye)))], diameter=128)


@pytest.mark.parametrize("method", ["svm", "gmm"])
def test_one_pixel_of_each_class_is_enough(eye, method):
    labels = np.zeros(eye.truth.shape, np.uint8)
    labels[tuple(np.argwhere(eye.truth)[2000])], labels[150, 40] = 1, 2
    photograph = rv.Photograph(eye.image)
    result = rv.segment(photograph, rv.train([rv.Example(photograph, labels)], method), warn=False)
    assert rv.evaluate(result, eye.truth).auc > 0.8


def test_unknown_choices_list_the_valid_ones(eye):
    examples = [rv.Example(eye.image, eye.truth)]
    for options, listed in (
        ({"method": "x"}, "gmm"),
        ({"preset": "x"}, "paper"),
        ({"kernel": "x"}, "rbf"),
        ({"x": 1}, "sigma"),
    ):
        with pytest.raises(rv.InputError, match=listed):
            rv.train(examples, **options)


def test_progress_can_cancel(eye):
    def cancel(fraction, message):
        if fraction > 0.5:
            raise rv.Cancelled

    with pytest.raises(rv.Cancelled):
        rv.train([rv.Example(eye.image, eye.truth)], "gmm", progress=cancel, diameter=128)


def test_refine_keeps_strokes_spreads_nearby_and_spoils_nothing(eye, tmp_path):
    before = rv.segment(eye.image)
    strokes = np.zeros(eye.truth.shape, np.uint8)
    strokes[140:160, 200] = 2
    assert before.mask[strokes > 0].any()
    rv.train([rv.Example(eye.image, strokes)], "refine").save(tmp_path / "m.rvm")
    after = rv.segment(eye.image, tmp_path / "m.rvm")
    assert not after.mask[strokes > 0].any()
    change = before.probability - after.probability
    assert change[140:160, 201:204].mean() > 3 * np.abs(change[140:160, 100:104]).mean()
    assert dice(after.mask, before.mask) > 0.98
    other = phantom(1).image
    assert dice(rv.segment(other, tmp_path / "m.rvm").mask, rv.segment(other).mask) > 0.98


def test_best_is_the_same_for_a_flipped_photograph(eye):
    result = rv.segment(eye.image, fov=eye.fov, best=True)
    flipped = rv.segment(eye.image[:, ::-1], fov=eye.fov[:, ::-1], best=True)
    assert dice(result.mask, flipped.mask[:, ::-1]) > 0.999


def test_a_blank_label_file_teaches_nothing(eye, tmp_path):
    painted = rv.Example(eye.image, strokes_on(eye))
    blank = rv.Example(phantom(1).image, save(tmp_path / "blank.png", eye.truth & False))
    model = rv.train([painted, blank], diameter=282)
    assert dice(rv.segment(eye.image, model).mask, eye.truth) > 0.8


def test_leaving_out_the_rows_beyond_the_margin_changes_nothing(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(4000, 3)).astype(np.float32)
    vessel, settings = rows[:, 0] + rows[:, 1] ** 2 > 1, SvmSettings(sigma=1.5, landmarks=50)
    learn = partial(fit_svm, rows, vessel, np.ones(4000, np.float32), settings)
    at_once = learn().decide(rows, settings)
    monkeypatch.setattr("retinal_vessels.vessels.supervised.svm._MOST_ROWS_AT_ONCE", 2000)
    assert ((learn().decide(rows, settings) > 0) == (at_once > 0)).mean() > 0.995


def test_polynomial_landmarks_keep_the_linear_terms():
    rows = np.random.default_rng(0).normal(size=(4000, 15)).astype(np.float32)
    vessel, settings = rows[:, 0] > 0, SvmSettings(kernel="polynomial", landmarks=200)
    machine = fit_svm(rows[:3000], vessel[:3000], np.ones(3000, np.float32), settings)
    assert roc_auc_score(vessel[3000:], machine.decide(rows[3000:], settings)) > 0.98


def test_strokes_numbered_the_other_way_round_are_refused(eye):
    swapped = np.array([0, 2, 1], np.uint8)[strokes_on(eye)]
    with pytest.raises(rv.InputError, match="swapped"):
        rv.train([rv.Example(eye.image, swapped)], "svm", diameter=282)


def test_only_a_model_that_learnt_nothing_takes_other_settings(eye, cli, tmp_path):
    model = rv.load_model("fcm-paper", clusters=4, vessel_clusters=1, diameter=200)
    expected = rv.segment(eye.image, model).mask
    usual = rv.segment(eye.image, rv.load_model("fcm-paper", diameter=200)).mask
    assert 0 < expected.sum() < usual.sum()
    changes = "--model", "fcm-paper", "--set", "clusters=4", "--set", "vessel_clusters=1"
    changes += "--set", "diameter=200"
    cli("segment", save(tmp_path / "eye.png", eye.image), "-o", tmp_path, *changes)
    assert np.array_equal(rv.read_mask(tmp_path / "eye_vessels.png"), expected)
    with pytest.raises(rv.InputError, match="fixed when it is trained"):
        rv.load_model("default", threshold=0.3)


def test_one_stroke_against_a_sure_vessel_leaves_other_photographs_alone(eye):
    strokes = np.zeros(eye.truth.shape, np.uint8)
    strokes[100:160, 140:200] = 2 * ndimage.binary_dilation(eye.truth)[100:160, 140:200]
    model, other = rv.train([rv.Example(eye.image, strokes)], "refine"), phantom(1).image
    assert rv.segment(other, model).mask.sum() > 0.99 * rv.segment(other).mask.sum()
