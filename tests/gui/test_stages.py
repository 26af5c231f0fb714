import csv
import gc
import threading
import weakref

import dask.array as da
import numpy as np
import pytest
from phantoms import dice, phantom, save
from PIL import Image
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtGui import QWheelEvent
from qtpy.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QLineEdit,
    QScrollArea,
    QSlider,
    QTableView,
)

import retinal_vessels as rv
from retinal_vessels.painting.aids import uncertainty
from retinal_vessels.plugin.layers.link import Link
from retinal_vessels.plugin.session.saving import save_as_project
from retinal_vessels.plugin.stage.jobs import background, with_progress
from retinal_vessels.plugin.widgets.workflow import STAGES


def test_every_stage_opens_on_an_empty_viewer_and_says_what_it_lacks(user):
    panel = user.open("Workflow")
    for name in STAGES:
        stage = panel.stage(name)
        user.settle()
        assert "Open a photograph" in stage.status.value
        assert stage.native.minimumSizeHint().width() <= 345, name
        assert panel.minimumSizeHint().height() < 660, name
        for table in stage.native.findChildren(QTableView):
            assert not any(area.isAncestorOf(table) for area in panel.findChildren(QScrollArea))
        kinds = QAbstractButton, QComboBox, QLineEdit, QSlider
        for control in (child for kind in kinds for child in stage.native.findChildren(kind)):
            owner = control
            while owner is not None and not owner.toolTip():
                owner = owner.parent()
            assert owner is not None or not control.isVisible(), (name, control)
    assert "Open a photograph" in panel.stage("Segment").call_button.tooltip


def test_outputs_keep_scale_and_units_and_are_updated_in_place(user, eye):
    place = {"scale": (2, 2), "translate": (5, 7), "units": ("um", "um")}
    source = user.viewer.add_image(eye.image, **place)
    widgets = [user.open(name) for name in ("Preprocess", "Gabor features", "FCM clustering")]
    widgets[1].show_orientations.value = True
    for _ in range(2):
        for widget in widgets:
            user.click(widget.call_button)
        assert len(user.viewer.layers) == 9
    for layer in user.viewer.layers:
        assert np.allclose(layer.scale[-2:], 2) and np.allclose(layer.translate[-2:], (5, 7))
        assert layer.units[-2:] == source.units
    assert dice(user.mask("found FOV"), eye.fov) > 0.99
    responses = np.asarray(user.layer("Gabor responses").data)
    assert responses.shape == (9, 300, 320) and user.layer("Gabor responses").auto_contrast
    assert user.layer("Gabor responses").axis_labels[0] == "filter" and not source.metadata
    assert responses[0][eye.truth].mean() > 3 * responses[0][eye.fov & ~eye.truth].mean()
    expected = rv.segment(eye.image, "fcm")
    assert user.eye.vessels.provenance == expected.provenance
    assert np.array_equal(user.mask(), expected.mask)
    assert np.allclose(user.layer("memberships").data.sum(axis=0)[100:200, 100:200], 1, atol=1e-3)


def test_threshold_slider_and_corrections_are_never_overwritten(user, photo, eye):
    widget = user.open("Segment")
    user.click(widget.call_button)
    widget.threshold.value = 0.9
    assert np.array_equal(user.mask(), rv.segment(eye.image, threshold=0.9).mask)
    corrected = user.layer("vessels")
    corrected.paint((20, 20), 1)
    before = corrected.data.copy()
    user.click(widget.call_button)
    assert np.array_equal(user.mask(), before) and user.eye.record.review == "unseen"
    assert user.layer("new result").visible and not user.mask("new result")[20, 20]


def test_a_corrected_fov_is_kept_and_used(user, photo):
    preprocess = user.open("Preprocess")
    user.click(preprocess.call_button)
    user.layer("found FOV").data[:150] = 0
    user.click(preprocess.call_button)
    user.click(user.open("Segment").call_button)
    assert not user.mask("found FOV")[:150].any()
    assert user.mask().any() and not user.mask()[:150].any() and user.eye.corrected == ["fov"]


@pytest.mark.parametrize("form", ["dask", "multiscale", "channels first", "float"])
def test_layers_of_other_forms(user, eye, form):
    data = {
        "dask": da.from_array(eye.image, chunks=100),
        "multiscale": [eye.image, eye.image[::2, ::2]],
        "channels first": np.moveaxis(eye.image, 2, 0),
        "float": eye.image / 255,
    }[form]
    user.viewer.add_image(data)
    user.click(user.open("Segment").call_button)
    assert np.array_equal(user.mask(), rv.segment(eye.image).mask)


def test_stack(user):
    stack = np.stack([phantom(seed).image for seed in (0, 1)])
    user.viewer.add_image(stack)
    user.click(user.open("Segment").call_button)
    assert np.array_equal(user.mask(), rv.segment(stack).mask)
    user.click(user.open("Gabor features").call_button)
    assert user.layer("Gabor responses").data.shape == (9, 1, 300, 320)


def test_a_blank_photograph_is_reported(user):
    user.viewer.add_image(np.zeros((330, 330, 3), np.uint8))
    widget = user.open("Segment")
    user.click(widget.call_button)
    assert "blank" in widget.status.value


def test_cancel_stops_the_work_off_the_gui_thread(user, qtbot):
    job, stopped, finished = user.open("Segment").job, [], []

    def endless(progress):
        try:
            while True:
                progress(0.5, "Working")
                threading.Event().wait(0.01)
        finally:
            stopped.append(threading.current_thread())

    async def action():
        finished.append(await with_progress(endless))

    job.start(action())
    qtbot.waitUntil(lambda: job.status.cancel_button.visible and job.status.bar.value == 500)
    job.status.cancel_button.native.click()
    qtbot.waitUntil(lambda: bool(stopped))
    assert stopped[0] is not threading.main_thread() and not finished


def test_closing_the_widget_or_the_layer_during_work_is_harmless(user, photo, qtbot):
    widget = user.open("FCM clustering")
    widget.run()
    user.viewer.layers.remove(photo)
    user.settle()
    assert not user.viewer.layers
    user.viewer.add_layer(photo)
    widget.run()
    user.viewer.window.remove_dock_widget(widget.native)
    widget.native.deleteLater()
    qtbot.wait(100)
    user.click(user.open("Segment").call_button)
    assert user.mask().any()


@pytest.mark.usefixtures("real_freezer")
def test_a_layer_that_the_user_removes_is_collected(make_napari_viewer, qtbot):
    viewer = make_napari_viewer()
    layer = weakref.ref(viewer.add_image(np.zeros((50, 50))))
    link = Link.of(viewer)
    assert gc.get_freeze_count()
    viewer.layers.pop()
    qtbot.wait(50)
    gc.collect()
    assert layer() is None
    link.close()
    assert not gc.get_freeze_count()


def test_a_probability_that_was_not_stored_is_worked_out_again(user, eye, tmp_path):
    project = tmp_path / "eye.rvproj"
    opener = user.open("Open")
    opener.open(save(tmp_path / "eye.png", eye.image))
    user.click(user.open("FCM clustering").call_button)
    save_as_project(user.session, project)
    opener.open(project)
    user.settle()
    assert not user.eye.record["probability"].value.at_hand
    expected = rv.segment(eye.image, "fcm")

    user.open("Train classifier").uncertainty.value = True
    user.settle()
    assert np.allclose(user.layer("uncertainty").data, uncertainty(expected.probability), atol=0.01)

    widget = user.open("Evaluate")
    user.viewer.add_labels(eye.truth.astype(np.uint8))
    user.click(widget.call_button)
    (scores,) = widget.scores.values()
    assert scores.auc == rv.evaluate(expected, eye.truth).auc


def test_evaluate_compares_methods(user, photo, eye, tmp_path):
    widget = user.open("Evaluate")
    user.viewer.add_labels(eye.truth.astype(np.uint8) * 255)
    for name in ("FCM clustering", "Segment"):
        user.click(user.open(name).call_button)
        user.click(widget.call_button)
    expected = rv.evaluate(rv.segment(eye.image), eye.truth)
    assert list(np.bincount(user.layer("errors").data.ravel()))[1:] == [
        expected.tp,
        expected.fn,
        expected.fp,
    ]
    assert len(widget.plot.canvas.figure.axes[0].get_legend().get_texts()) == 2
    widget.export(tmp_path / "scores.csv")
    rows = list(csv.DictReader((tmp_path / "scores.csv").read_text("utf-8-sig").splitlines()))
    assert float(rows[1]["auc"]) == expected.auc and "FOV" in rows[1]["protocol"]
    widget.save_figure(tmp_path / "figure.png")
    user.settle()
    with Image.open(tmp_path / "figure.png") as figure:
        assert figure.width > 2000 and round(figure.info["dpi"][0]) == 300
    user.click(user.open("FCM clustering").call_button)
    assert not user.layer("errors").visible  # they are those of an older result

    user.viewer.add_labels(np.eye(50, dtype=np.uint8))
    user.click(widget.call_button)
    assert "50x50, but the photograph is 320x300" in widget.status.value


def test_measure(user, eye, tmp_path):
    user.viewer.add_image(eye.image, scale=(40, 40), units=("um", "um"))
    widget = user.open("Measure")
    user.click(user.open("Segment").call_button)
    user.click(widget.tools.buttons["Disc"])
    user.layer("optic disc").add_ellipses(np.array([[150, 90], [15, 15]]))
    user.click(widget.tools.buttons["Region"])
    user.layer("regions").add_rectangles(np.array([[100, 150], [200, 250]]))
    user.click(widget.call_button)
    settings = rv.MeasureSettings(pixel_size=40, unit=widget.measured.unit)
    known = {"disc": (150, 90, 15), "kinds": user.eye.kinds, "fovea": user.eye.fovea}
    expected = rv.measure(rv.segment(eye.image), settings=settings, **known)
    assert widget.measured.unit.endswith("m")
    assert widget.measured.segments["calibre"].equals(expected.segments["calibre"])
    assert list(widget.measured.regions["region"]) == ["fov", "zone_b", "zone_c", "region_1"]

    longest = int(expected.segments["length"].idxmax())
    widget.results.table.native.setCurrentCell(longest, 0)
    user.settle()
    assert np.allclose(user.layer("selected vessel").data[0, 0], expected.centrelines[longest][0])
    assert len(widget.results.profile.canvas.figure.axes[0].lines) == 4  # two curves and two edges

    user.layer("vessels").data[:150] = 0
    user.layer("optic disc").add_ellipses(np.array([[160, 100], [12, 12]]))
    user.settle(saved=True)
    assert widget.measured.summary["length"] < 0.7 * expected.summary["length"]
    user.viewer.layers.remove(user.layer("vessels"))
    (tmp_path / "mine_summary.csv").write_text("mine")
    for name in ("mine", "eye"):
        widget.run(tmp_path / f"{name}.csv")
        user.settle()
    assert (tmp_path / "mine_summary.csv").read_text() == "mine"
    (summary,) = csv.DictReader((tmp_path / "eye_summary.csv").read_text("utf-8-sig").splitlines())
    assert float(summary["length"]) < 0.7 * expected.summary["length"]
    assert float(summary["disc_radius"]) == 12 and len(user.layer("optic disc").data) == 1


def test_a_layers_scale_is_its_whole_transform(user, eye):
    widget = user.open("Measure")
    user.viewer.add_image(eye.image, affine=np.diag([0.04, 0.04, 1]), units=("mm", "mm"))
    user.click(user.open("Segment").call_button)
    user.click(widget.call_button)
    assert (widget.measured.unit, widget.measured.summary["pixel_size"]) == ("mm", 0.04)
    user.viewer.add_image(eye.image, scale=(0.03, 0.03), units=("mm", "mm"))
    user.click(user.open("Segment").call_button)
    user.click(widget.call_button)
    assert widget.measured.summary["pixel_size"] == 0.03
    user.viewer.layers.clear()
    user.viewer.add_image(eye.image, scale=(2, 1))
    user.click(user.open("Segment").call_button)
    user.click(widget.call_button)
    assert "not square" in widget.status.value


def test_a_slow_older_job_never_replaces_a_newer_result(user, photo, eye):
    slow, release = user.open("FCM clustering"), threading.Event()
    slow.job.start(background(release.wait))
    user.qtbot.wait(50)
    slow.run()
    segment = user.open("Segment")
    segment.run()
    user.qtbot.waitUntil(lambda: not segment.job.busy, timeout=60_000)
    release.set()
    user.settle()
    assert np.array_equal(user.mask(), rv.segment(eye.image).mask)


def test_a_new_result_comes_out_from_under_other_images(user, photo):
    segment, layers = user.open("Segment"), user.viewer.layers
    user.click(segment.call_button)
    user.layer("vessels").visible = False
    cover = user.viewer.add_image(np.ones((300, 320)))
    layers.selection.active = photo
    user.click(segment.call_button)
    assert user.layer("vessels").visible
    assert layers.index(user.layer("vessels")) > layers.index(photo) > layers.index(cover)


def test_the_wheel_changes_no_value_and_a_status_moves_no_control(user, photo):
    thresholds, panel = gc.get_threshold(), user.open("Workflow")
    stage = panel.stage("Open").batch
    panel.stage("Review")
    panel.stage("Open").batch_fold.is_open = True
    user.settle()
    before = stage.form.read(), stage.model.value, stage.threshold.value
    buttons, modifiers = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    for kind in (QAbstractSpinBox, QComboBox, QSlider):
        for control in stage.native.findChildren(kind):
            turn = QPointF(), QPointF(), QPoint(), QPoint(0, -120), buttons, modifiers
            QApplication.sendEvent(control, QWheelEvent(*turn, Qt.ScrollPhase.NoScrollPhase, False))
    assert (stage.form.read(), stage.model.value, stage.threshold.value) == before
    place = stage.call_button.native.mapTo(panel, QPoint())
    for job in (stage.job, panel.stage("Open").job):
        job.status.say("A long message. " * 30)
    user.settle()
    assert stage.call_button.native.mapTo(panel, QPoint()) == place
    assert gc.get_threshold() == thresholds and stage.form.controls["unit"].native.isHidden()


def test_measure_a_mask_with_no_photograph(user, eye):
    user.viewer.add_labels(eye.truth.astype(np.uint8))
    widget = user.open("Measure")
    user.click(widget.call_button)
    assert widget.measured.segments.equals(rv.measure(eye.truth).segments)


def test_a_large_series_stays_small_and_lies_over_its_photograph(user, eye, monkeypatch):
    monkeypatch.setattr("retinal_vessels.plugin.layers.series._MOST_ENLARGED", 0)
    image = user.viewer.add_image(eye.image, name="eye", scale=(2, 2), translate=(10, 30))
    user.click(user.open("Gabor features").call_button)
    layer = user.layer("Gabor responses")
    assert layer.data.shape[1:] != eye.fov.shape
    pixels = np.argwhere(user.eye.fov)
    for corner, edge in (
        ((0, 0), pixels.min(axis=0)),
        (layer.data.shape[1:], pixels.max(axis=0) + 1),
    ):
        place = layer.data_to_world((0, *np.subtract(corner, 0.5)))[1:]
        assert place == pytest.approx(image.data_to_world(edge - 0.5))
    user.viewer.dims.set_point(0, 8)
    user.click(user.open("FCM clustering").call_button)
    assert user.viewer.dims.point[0] == 0
