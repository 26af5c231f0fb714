import shutil
from pathlib import Path

import numpy as np
import pytest
from phantoms import dice, phantom, save, strokes_on
from qtpy.QtWidgets import QApplication
from skimage.morphology import skeletonize

import retinal_vessels as rv
from retinal_vessels.plugin.session.scratch import data_folder

SAVED = Path(__file__).parents[1] / "saved"


@pytest.fixture
def train(user, photo):
    widget = user.open("Train classifier")
    widget.method.value = "refine"
    user.click(widget.tools.buttons["Vessel"])
    return widget


def test_mouse_stroke_undo_and_redo_redraw_with_no_click(user, train, eye):
    unpainted = rv.segment(eye.image).mask
    user.drag((40, 130), (40, 150), (40, 170))
    strokes = user.layer("strokes")
    painted = strokes.data == 1
    assert painted[38:43, 135:165].any(axis=0).all() and not unpainted[painted].all()
    assert user.mask()[painted].all()
    assert user.viewer.layers.selection.active is strokes
    strokes.undo()
    user.settle()
    assert np.array_equal(user.mask(), unpainted)
    strokes.visible = False
    strokes.redo()
    user.qtbot.waitUntil(lambda: bool(user.mask()[painted].all()))


def test_keys_choose_the_tool(user, train):
    canvas, strokes = user.viewer.window._qt_viewer.canvas.native, user.layer("strokes")
    for key, mode, label in (("w", "paint", 2), ("e", "erase", 2), ("q", "paint", 1)):
        user.qtbot.keyClick(canvas, key)
        assert (strokes.mode, strokes.selected_label) == (mode, label)


@pytest.mark.parametrize("method", ["svm", "gmm"])
def test_classifiers_match_the_script_and_a_failed_fit_keeps_the_model(user, train, eye, method):
    train.method.value = method
    user.click(train.call_button)
    assert "Nothing is painted" in train.status.value
    strokes = strokes_on(eye)
    user.paint(strokes)
    expected = rv.segment(eye.image, rv.train([rv.Example(eye.image, strokes)], method)).mask
    assert np.array_equal(user.mask(), expected)

    model = user.session.training.model
    user.layer("strokes").data = (strokes == 1).astype(np.uint8)
    user.settle()
    assert "Paint some background" in train.status.value
    assert user.session.training.model is model and np.array_equal(user.mask(), expected)


def test_other_layers_as_labels_and_the_experiments(user, train, eye):
    train.method.value = "gmm"
    small, whole = (user.viewer.add_labels(a.astype(np.uint8)) for a in (np.eye(40), eye.truth))
    user.settle()
    train.source.value = small
    user.click(train.call_button)
    assert "40x40" in train.status.value
    train.source.value = whole
    train.form.load(train.form.read().changed(samples=2000))
    user.click(train.call_button)
    assert dice(user.mask(), eye.truth) > 0.9
    for button in (
        train.experiments.mdl_button,
        train.experiments.variance_button,
        train.experiments.search_button,
    ):
        user.click(button)
        assert train.experiments.plot.canvas.figure.axes[0].lines
    assert train.experiments.table.native.rowCount() == 3


def test_save_load_and_apply_to_another_photograph(user, train, eye, tmp_path):
    train.method.value = "svm"
    user.paint(strokes_on(eye))
    train.save(tmp_path / "m.rvm")
    train.live.value = False
    user.settle()
    user.session.train_with(model=None)
    train.load(tmp_path / "m.rvm")
    other = phantom(1).image
    user.viewer.add_image(other)
    user.click(train.apply_button)
    assert np.array_equal(user.mask(), rv.segment(other, tmp_path / "m.rvm").mask)


def test_import_uncertainty_accept_export_and_script(user, train, eye, tmp_path):
    train.import_labels(save(tmp_path / "s.png", strokes_on(eye)))
    user.settle()
    assert np.array_equal(user.layer("strokes").data, strokes_on(eye))
    train.uncertainty.value = True
    user.settle()
    assert not user.layer("uncertainty").data[strokes_on(eye) > 0].any()

    user.click(train.script_button)
    names = {}
    exec(QApplication.clipboard().text(), names)
    assert np.array_equal(names["result"].mask, user.mask())

    user.layer("vessels").data[0, 0] = 1
    user.open("Review").export(tmp_path / "out")
    user.settle()
    assert np.array_equal(rv.read_mask(tmp_path / "out/eye_vessels.png"), user.mask())


def test_project_keeps_each_photographs_strokes_and_reopens_after_a_move(user, tmp_path):
    eyes = [phantom(seed) for seed in (0, 1)]
    for index, eye in enumerate(eyes):
        save(tmp_path / f"study/{index}.png", eye.image)
    browser, train = user.open("Open"), user.open("Train classifier")
    browser.open(tmp_path / "study")
    train.method.value = "refine"
    for eye, button in zip(eyes, (browser.next_button, browser.previous_button), strict=True):
        user.click(train.tools.buttons["Vessel"])
        user.paint(skeletonize(eye.truth).astype(np.uint8))
        user.click(button)
    assert user.session.training.model.card["photographs"] == 2
    user.session.review(user.link.current_id(), "accepted")
    final, model = user.mask(), user.session.training.model
    browser.save(tmp_path / "study/p.rvproj")
    user.settle()

    shutil.move(tmp_path / "study", tmp_path / "moved")
    browser.open(tmp_path / "moved/p.rvproj")
    user.settle()
    assert np.array_equal(user.layer("strokes").data, skeletonize(eyes[0].truth))
    assert np.array_equal(user.mask(), final) and user.eye.record.review == "accepted"
    assert user.session.training.model.fingerprint == model.fingerprint
    assert not browser.restore_button.visible


def test_a_batch_does_not_train_again_on_the_same_strokes(user, eye, tmp_path):
    browser, train = user.open("Open"), user.open("Train classifier")
    browser.open(save(tmp_path / "in/a.png", eye.image))
    user.click(train.tools.buttons["Vessel"])
    user.paint(strokes_on(eye))
    model, batch = user.session.training.model, browser.batch
    batch.inputs.value, batch.output.value = tmp_path / "in", tmp_path / "out"
    batch.measure.value = False
    user.click(batch.call_button)
    assert user.session.results and user.session.training.model is model
    user.layer("strokes").paint((150, 200), 2)
    user.settle()
    assert user.session.training.model is not model


def test_unsaved_work_is_offered_back(user, train, eye, another_user):
    user.paint(strokes_on(eye))
    user.viewer.layers.remove(user.layer("strokes"))
    user.click(train.tools.buttons["Vessel"])
    assert np.array_equal(user.layer("strokes").data, strokes_on(eye))
    assert not user.open("Open").restore_button.visible
    user.link.close()

    later = another_user()
    later.click(later.open("Open").restore_button)
    assert np.array_equal(later.viewer.layers[0].data, eye.image)
    assert np.array_equal(later.layer("strokes").data, strokes_on(eye))
    assert later.session.training.model.method == "refine"


def test_the_autosave_of_the_last_release_is_offered_back(user):
    shutil.copy(SAVED / "project-1.rvproj", data_folder("autosave") / "old.rvproj")
    user.click(user.open("Open").restore_button)
    assert set(np.unique(user.layer("strokes").data)) == {0, 1, 2} and user.session.scratch.unsaved


def test_an_accepted_mask_is_replaced_only_once_it_is_withdrawn(user, photo, eye):
    segment, export = user.open("Segment"), user.open("Review")
    user.click(segment.call_button)
    user.layer("vessels").paint((20, 20), 1)
    assert user.eye.corrected == ["vessels"]
    user.layer("vessels").undo()
    assert not user.eye.corrected

    user.click(export.accept_button)
    segment.threshold.value = 0.9
    user.click(user.open("FCM clustering").call_button)
    assert np.array_equal(user.mask(), rv.segment(eye.image).mask) and not user.eye.corrected
    user.click(export.withdraw_button)
    user.click(user.open("FCM clustering").call_button)
    assert np.array_equal(user.mask(), rv.segment(eye.image, "fcm").mask)
    assert user.layer("new result") is None


def test_uncertainty_is_that_of_the_result_that_is_there(user, eye, tmp_path):
    rv.run_batch(save(tmp_path / "a.png", eye.image), tmp_path / "out", "fcm")
    user.open("Open").open(tmp_path / "out")
    user.settle()
    user.open("Train classifier").uncertainty.value = True
    user.settle()
    assert user.layer("uncertainty").data.any()
    assert np.array_equal(user.mask(), rv.segment(eye.image, "fcm").mask)


def test_live_mode_knows_what_the_model_has_learnt(user, photo, eye, tmp_path):
    saved = SAVED / "project-1.rvproj"
    user.open("Open").open(saved)
    user.settle()
    model = user.session.training.model
    user.layer("strokes").paint((150, 200), 2)
    train = user.open("Train classifier")
    user.settle()
    assert user.session.training.model is not model
    user.open("Open").open(saved)
    user.settle()
    assert user.session.training.model.fingerprint == model.fingerprint
    train.load(saved.with_name("gmm-1.rvm"))
    user.settle()
    user.paint(strokes_on(eye))
    user.click(user.open("Segment").call_button)
    assert user.eye.vessels.provenance["method"] == "gmm"


def test_one_undo_takes_back_a_large_import(user, tmp_path):
    eye = phantom(0, 700)
    user.viewer.add_image(eye.image)
    train = user.open("Train classifier")
    train.live.value = False
    train.import_labels(save(tmp_path / "mask.png", eye.truth))
    user.settle()
    assert dice(user.layer("strokes").data == 1, eye.truth) > 0.999
    user.layer("strokes").undo()
    assert not user.layer("strokes").data.any()


def test_a_large_photographs_live_result_is_the_scripts(user, tmp_path):
    eye = phantom(0, 400)
    user.viewer.add_image(eye.image)
    train = user.open("Train classifier")
    user.link.layer("strokes").data = strokes = strokes_on(eye)
    for _ in range(2):  # the first finds the FOV
        train(diameter=128)
    user.settle(saved=True)
    expected = rv.segment(eye.image, rv.train([rv.Example(eye.image, strokes)], diameter=128))
    assert np.array_equal(user.mask(), expected.mask)
    assert np.array_equal(user.layer("probability").data, expected.probability)
    user.open("Review").export(tmp_path / "out")
    user.settle()
    exported = rv.open_study(tmp_path / "out")
    assert np.allclose(
        exported.eye(exported.files[0]).vessels.probability, expected.probability, atol=1e-3
    )
