import shutil
from pathlib import Path

import numpy as np
import pytest
from phantoms import dice, phantom, save, strokes_on
from qtpy.QtWidgets import QApplication
from skimage.morphology import skeletonize

import retinal_vessels as rv


@pytest.fixture
def train(user, photo):
    widget = user.open("Train classifier")
    user.click(widget.brushes.buttons["Vessel"])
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
    for key, mode, label in (("w", "paint", 2), ("e", "erase", 1), ("q", "paint", 1)):
        user.qtbot.keyClick(canvas, key)
        assert (strokes.mode, strokes.selected_label) == (mode, label)


def test_two_clicks_trace_a_vessel(user, train, eye):
    line = max(rv.measure(eye.truth).centrelines, key=len)[5:-5]
    user.click(train.brushes.buttons["Trace"])
    user.drag(line[0])
    user.drag(line[-1])
    traced = user.layer("strokes").data == 1
    assert traced.sum() > 0.6 * np.hypot(*np.diff(line, axis=0).T).sum()
    assert eye.truth[traced].mean() > 0.97


@pytest.mark.parametrize("method", ["svm", "gmm"])
def test_classifiers_match_the_script_and_a_failed_fit_keeps_the_model(user, train, eye, method):
    train.method.value = method
    user.click(train.run_button)
    assert "Nothing is painted" in train.job.status.value
    strokes = strokes_on(eye)
    user.paint(strokes)
    expected = rv.segment(eye.image, rv.train([rv.Example(eye.image, strokes)], method)).mask
    assert np.array_equal(user.mask(), expected)

    model = user.workspace.project.model
    user.layer("strokes").data = (strokes == 1).astype(np.uint8)
    user.settle()
    assert "Paint some background" in train.job.status.value
    assert user.workspace.project.model is model and np.array_equal(user.mask(), expected)


def test_other_layers_as_labels_and_the_experiments(user, train, eye):
    train.method.value = "gmm"
    small, whole = (user.viewer.add_labels(a.astype(np.uint8)) for a in (np.eye(40), eye.truth))
    user.settle()
    train.source.value = small
    user.click(train.run_button)
    assert "40x40" in train.job.status.value
    train.source.value = whole
    train.form.load(train.form.read().changed(samples=2000))
    user.click(train.run_button)
    assert dice(user.mask(), eye.truth) > 0.9
    for button in (
        train.experiments.mdl_button,
        train.experiments.variance_button,
        train.experiments.search_button,
    ):
        user.click(button)
        assert train.experiments.plot.canvas.figure.axes[0].lines
    assert train.experiments.table.rowCount() == 3


def test_save_load_and_apply_to_another_photograph(user, train, eye, tmp_path):
    train.method.value = "svm"
    user.paint(strokes_on(eye))
    train.save(tmp_path / "m.rvm")
    train.live.value = False
    user.settle()
    user.workspace.update(model=None)
    train.load(tmp_path / "m.rvm")
    other = phantom(1).image
    user.viewer.add_image(other)
    user.click(train.apply_button)
    assert np.array_equal(user.mask(), rv.segment(other, tmp_path / "m.rvm").mask)


def test_import_uncertainty_accept_export_and_script(user, train, eye, tmp_path):
    train.brushes.import_labels(save(tmp_path / "s.png", strokes_on(eye)))
    user.settle()
    assert np.array_equal(user.layer("strokes").data, strokes_on(eye))
    train.doubt.value = True
    user.settle()
    assert not user.layer("uncertainty").data[strokes_on(eye) > 0].any()

    export = user.open("Accept and export")
    user.click(export.script_button)
    names = {}
    exec(QApplication.clipboard().text(), names)
    assert np.array_equal(names["result"].mask, user.mask())

    user.click(export.accept_button)
    user.layer("final mask").data[0, 0] = 1
    for name in ("eye_vessels.png", "eye_2_vessels.png"):
        export.export(tmp_path)
        user.settle()
        assert np.array_equal(rv.read_mask(tmp_path / name), user.mask("final mask"))


def test_project_keeps_each_photographs_strokes_and_reopens_after_a_move(user, tmp_path):
    eyes = [phantom(seed) for seed in (0, 1)]
    for index, eye in enumerate(eyes):
        save(tmp_path / f"study/{index}.png", eye.image)
    browser, train = user.open("Open"), user.open("Train classifier")
    browser.open(tmp_path / "study")
    for eye, button in zip(eyes, (browser.next_button, browser.previous_button), strict=True):
        user.click(train.brushes.buttons["Vessel"])
        user.paint(skeletonize(eye.truth).astype(np.uint8))
        user.click(button)
    assert user.workspace.project.model.card["photographs"] == 2
    user.click(user.open("Accept and export").accept_button)
    assert [browser.listing.item(row).text().split()[1:] for row in (0, 1)] == [
        ["(painted,", "done)"],
        ["(painted)"],
    ]
    final, model = user.mask("final mask"), user.workspace.project.model
    browser.save(tmp_path / "study/p.rvproj")
    user.settle()

    user.viewer.layers.clear()
    shutil.move(tmp_path / "study", tmp_path / "moved")
    browser.open(tmp_path / "moved/p.rvproj")
    user.settle()
    assert np.array_equal(user.layer("strokes").data, skeletonize(eyes[0].truth))
    assert np.array_equal(user.mask("final mask"), final)
    assert user.workspace.project.model.fingerprint == model.fingerprint


def test_unsaved_work_is_offered_back(user, train, eye, make_napari_viewer):
    user.paint(strokes_on(eye))
    user.viewer.layers.remove(user.layer("strokes"))
    user.click(train.brushes.buttons["Vessel"])
    assert np.array_equal(user.layer("strokes").data, strokes_on(eye))
    assert not user.open("Open").restore_button.visible
    user.workspace.close()

    later = type(user)(make_napari_viewer(show=True), user.qtbot)
    later.click(later.open("Open").restore_button)
    assert np.array_equal(later.viewer.layers[0].data, eye.image)
    assert np.array_equal(later.layer("strokes").data, strokes_on(eye))
    later.workspace.close()


def test_a_final_mask_is_replaced_only_by_withdrawing_it(user, photo):
    user.click(user.open("Segment").run_button)
    export, measure = user.open("Accept and export"), user.open("Measure")
    user.layer("vessels").paint((20, 20), 1)
    assert user.workspace.current()[1].final
    user.layer("vessels").undo()
    assert not user.workspace.current()[1].final

    user.click(export.accept_button)
    user.layer("final mask").paint((20, 20), 1)
    edited = user.mask("final mask")
    assert not export.accept_button.enabled
    user.click(export.withdraw_button)
    assert not user.workspace.current()[1].final
    assert np.array_equal(user.viewer.layers["eye withdrawn mask (edited)"].data, edited)

    user.click(measure.run_button)
    user.viewer.add_image(phantom(1).image)
    user.settle()
    assert measure.measured is None and not measure.run_button.enabled


def test_stepping_quickly_keeps_marks_and_leaves_no_strays(user, tmp_path):
    for index in range(5):
        save(tmp_path / f"{index}.png", phantom(index % 2).image)
    browser, train, measure = map(user.open, ("Open", "Train classifier", "Measure"))
    browser.open(tmp_path)
    user.click(train.brushes.buttons["Vessel"])
    user.paint(strokes_on(phantom()))
    user.click(measure.disc_button)
    user.layer("optic disc").add_ellipses(np.array([[150, 90], [15, 15]]))
    for _ in range(4):
        browser.next_button.native.click()
        user.qtbot.wait(40)
    user.settle()
    shown = {layer.name for layer in user.viewer.layers if layer.visible}
    assert shown == {"4", "4 vessels"} and len(user.viewer.layers) <= 5
    browser.listing.setCurrentRow(0)
    user.click(measure.run_button)
    assert "zone_b" in set(measure.measured.regions["region"])


def test_live_mode_knows_what_the_model_has_learnt(user, photo, eye, tmp_path):
    saved = Path(__file__).parents[1] / "saved/project-1.rvproj"
    user.open("Open").open(saved)
    user.settle()
    model = user.workspace.project.model
    user.layer("strokes").paint((150, 200), 2)
    train = user.open("Train classifier")
    user.settle()
    assert user.workspace.project.model is not model
    user.open("Open").open(saved)
    user.settle()
    assert user.workspace.project.model.fingerprint == model.fingerprint
    train.load(saved.with_name("gmm-1.rvm"))
    user.settle()
    user.paint(strokes_on(eye))
    user.click(user.open("Segment").run_button)
    assert user.workspace.shown.model.method == "gmm"


def test_one_undo_takes_back_a_large_import(user, tmp_path):
    eye = phantom(0, 700)
    user.viewer.add_image(eye.image)
    train = user.open("Train classifier")
    train.live.value = False
    train.brushes.import_labels(save(tmp_path / "mask.png", eye.truth))
    user.settle()
    assert dice(user.layer("strokes").data == 1, eye.truth) > 0.999
    user.layer("strokes").undo()
    assert not user.layer("strokes").data.any()
