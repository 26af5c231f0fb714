import threading
import weakref

import numpy as np
import pytest
from phantoms import phantom, save, strokes_on
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel

import retinal_vessels as rv
from retinal_vessels.plugin.session import memory
from retinal_vessels.plugin.stage.jobs import background


@pytest.fixture
def browser(user, tmp_path):
    """The Open widget on a folder: two photographs of one size, a larger one, and a grey one."""
    images = phantom(0).image, phantom(1).image, phantom(2, 340).image, phantom(3).image[..., 1]
    for index, image in enumerate(images):
        save(tmp_path / f"study/{index}.png", image)
    widget = user.open("Open")
    widget.open(tmp_path / "study")
    user.settle()
    return widget


def test_the_status_bar_forgets_the_last_eye(user, browser):
    def status_bar():
        bar = user.viewer.window._qt_window.statusBar()
        return [label.text() for label in bar.findChildren(QLabel)]

    image = user.link.target.group.image
    user.viewer.status = image.get_status((150, 150))  # as pointing at it does
    assert "0" in status_bar()
    user.click(browser.next_button)
    assert image.name == "1" and "0" not in status_bar()


def test_stepping_keeps_the_layers_and_the_brush_but_no_strokes_or_undo(user, browser):
    train = user.open("Train classifier")
    train.method.value = "refine"
    user.click(train.tools.buttons["Background"])
    strokes = user.layer("strokes")
    strokes.paint((150, 200), 2)
    user.settle()
    strokes.data_setitem(np.nonzero(strokes.data), 1)
    user.layer("vessels").opacity = 0.3
    user.settle()
    layers, first = list(user.viewer.layers), strokes.data.copy()
    for seed, size in ((1, 300), (2, 340)):
        user.click(browser.next_button)
        assert list(user.viewer.layers) == layers and user.viewer.layers.selection.active is strokes
        assert (strokes.mode, strokes.selected_label, strokes.name) == (
            "paint",
            2,
            f"{seed} strokes",
        )
        strokes.undo()
        assert not strokes.data.any() and user.layer("vessels").opacity == 0.3
        expected = rv.segment(phantom(seed, size).image, user.session.training.model)
        assert np.array_equal(user.mask(), expected.mask)
    user.click(browser.next_button)
    assert list(user.viewer.layers) == layers and user.eye.photograph.pixels.ndim == 2
    browser.review.eyes.show_line(0)
    user.settle()
    assert np.array_equal(user.layer("strokes").data, first)
    assert [entry.name for entry in user.session.project().entries] == ["0"]


def test_huge_photographs_are_held_once_and_keep_their_results(user, browser, monkeypatch):
    monkeypatch.setattr(memory, "_HUGE_PIXELS", 0)
    monkeypatch.setattr(memory, "_CACHE_FOR_HUGE", 0)
    segment, train = user.open("Segment"), user.open("Train classifier")
    segment()
    train.uncertainty.value = True
    user.settle()
    assert user.layer("uncertainty").data.shape == (75, 80)
    assert list(user.layer("uncertainty").scale) == [4, 4]
    mask, probability = user.mask(), user.layer("probability").data.copy()
    first = weakref.ref(user.layer("probability").data)
    user.click(browser.next_button)
    user.settle(saved=True)
    assert first() is None
    user.click(browser.previous_button)
    assert user.eye.photograph.pixels is user.link.target.group.image.data
    assert np.array_equal(user.mask(), mask)
    assert np.allclose(user.layer("probability").data, probability, atol=1e-4)


def test_a_late_result_never_lands_on_the_next_photograph(user, browser):
    segment, release = user.open("Segment"), threading.Event()
    user.click(segment.call_button)
    segment.job.start(background(release.wait))
    user.qtbot.wait(20)
    segment.run()
    browser.review.eyes.show_line(1)
    user.qtbot.waitUntil(lambda: not user.link.browser.wanted)
    release.set()
    user.settle()
    assert user.name == "1" and not user.eye.record["vessels"].value
    assert [layer.name for layer in user.viewer.layers if layer.data.any()] == ["1"]


def test_marks_for_measuring_are_saved_with_their_photograph(user, browser, tmp_path):
    measure = user.open("Measure")
    user.click(user.open("Segment").call_button)
    user.click(measure.tools.buttons["Disc"])
    user.layer("optic disc").add_ellipses(np.array([[150, 90], [15, 15]]))
    user.click(measure.tools.buttons["Region"])
    user.layer("regions").add_polygons([[100, 150], [200, 250], [120, 260]])
    user.click(measure.call_button)
    before = measure.measured
    user.click(browser.next_button)
    assert not user.layer("optic disc").data and measure.measured is None
    assert not [layer for layer in user.viewer.layers if "empty" in layer.name]
    browser.save(tmp_path / "p.rvproj")
    user.settle()

    browser.open(tmp_path / "p.rvproj")
    user.click(measure.call_button)
    assert measure.measured is not before and len(before.regions) == 4
    assert measure.measured.regions.equals(before.regions)


@pytest.mark.usefixtures("real_freezer")
def test_the_users_own_mask_is_not_measured_as_the_next_eye(user, browser):
    measure = user.open("Measure")
    user.viewer.add_labels(phantom(0).truth.astype(np.uint8))
    user.click(user.open("Gabor features").call_button)
    user.click(measure.call_button)
    assert len(measure.measured.segments) and not user.eye.record["vessels"].value
    user.link.target.group.remove("arteries and veins")  # then the next step crashed Mesa
    user.click(browser.next_button)
    assert not measure.call_button.enabled and user.viewer.dims.ndim == 2


def test_a_damaged_file_is_named_and_can_be_passed(user, browser, tmp_path):
    (tmp_path / "study/2.png").write_text("damaged")
    for _ in range(2):
        user.click(browser.next_button)
    assert "2.png" in browser.status.value and not browser.review.accept_button.enabled
    user.click(browser.next_button)
    assert user.name == "3"


def test_a_step_waits_for_the_stroke_and_comes_to_the_top(user, browser):
    mine = user.viewer.add_image(phantom(3).image)
    canvas = user.viewer.window._qt_viewer.canvas.native
    user.qtbot.mousePress(canvas, Qt.MouseButton.LeftButton)
    browser.review.eyes.show_line(1)
    user.qtbot.wait(200)
    names = [layer.name for layer in user.viewer.layers]
    user.qtbot.mouseRelease(canvas, Qt.MouseButton.LeftButton)
    user.settle()
    assert names == ["0", mine.name]
    assert [layer.name for layer in user.viewer.layers] == [mine.name, "1"]


def test_corrections_add_up_over_visits_and_layers_do_not(user, drive):
    browser, preprocess = user.open("Open"), user.open("Preprocess")
    browser.open(drive / "test")
    counts = []
    for row in (100, 120, 140):
        user.click(preprocess.call_button)
        user.layer("found FOV").data[row] = 0
        user.click(browser.next_button)
        user.click(browser.previous_button)
        counts.append(len(user.viewer.layers))
    assert not user.eye.photograph.fov[[100, 120, 140]].any()
    assert len(set(counts)) == 1


def test_a_new_project_forgets_the_strokes_and_offers_them_back(user, browser):
    user.click(user.open("Train classifier").tools.buttons["Vessel"])
    user.layer("strokes").paint((150, 200), 1)
    user.settle()
    browser.start_afresh()
    user.settle()
    project = user.session.project()
    assert not (project.entries or project.model or user.viewer.layers)
    user.click(browser.restore_button)
    assert user.layer("strokes").data[150, 200] == 1


def test_strokes_from_a_file_stay_erased(user, browser, tmp_path):
    save(tmp_path / "study/0_strokes.png", strokes_on(phantom()))
    browser.start_afresh()
    user.settle()
    browser.open(tmp_path / "study")
    for expected in (strokes_on(phantom()), 0):
        user.click(browser.next_button)
        user.click(browser.previous_button)
        kept = user.eye.record["strokes"].value
        assert np.array_equal(kept or 0, expected)
        if kept:
            user.layer("strokes").data[:] = 0


def test_each_plane_of_a_stack_keeps_its_own_work(user, tmp_path):
    stack = np.stack([phantom(seed).image for seed in range(3)])
    user.viewer.add_image(stack)
    segment, export, browser = map(user.open, ("Segment", "Review", "Open"))
    user.click(segment.call_button)
    expected = user.mask()

    def accept(plane):
        user.viewer.dims.set_current_step(0, plane)
        user.click(export.accept_button)

    user.viewer.dims.set_current_step(0, 0)
    user.layer("vessels").data[0, :150] = expected[0, :150] = 0
    segment.threshold.value = 0.9
    user.settle(saved=True)
    assert list(user.link.browser.listing.rows.table.texts("corrected")) == ["vessels", "", ""]
    accept(2)
    user.viewer.layers.remove(user.layer("vessels"))
    accept(1)
    user.link.layer("vessels").data[2, 200:] = expected[2, 200:] = 0
    browser.save(tmp_path / "p.rvproj")
    user.settle()
    entries = rv.load_project(tmp_path / "p.rvproj").entries
    assert np.array_equal([np.asarray(entry.final) for entry in entries], expected)
    assert [entry.eye.record.review for entry in entries] == ["unseen", "accepted", "accepted"]
