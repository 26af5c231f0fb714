import threading

import numpy as np
import pytest
from phantoms import phantom, save, strokes_on
from qtpy.QtCore import Qt

import retinal_vessels as rv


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


def test_stepping_keeps_the_layers_and_the_brush_but_no_strokes_or_undo(user, browser):
    train = user.open("Train classifier")
    user.click(train.brushes.buttons["Background"])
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
        expected = rv.segment(phantom(seed, size).image, user.workspace.project.model)
        assert np.array_equal(user.mask(), expected.mask)
    user.click(browser.next_button)
    assert not user.workspace.target.layer.rgb and len(user.viewer.layers) == len(layers)
    browser.listing.setCurrentRow(0)
    user.settle()
    assert np.array_equal(user.layer("strokes").data, first)
    assert [bool(entry.strokes) for entry in user.workspace.project.entries] == [1, 0, 0, 0]


def test_a_late_result_never_lands_on_the_next_photograph(user, browser):
    segment, release = user.open("Segment"), threading.Event()
    user.click(segment.run_button)
    segment.job.start(lambda _: release.wait(), print)
    user.qtbot.wait(20)
    segment.run()
    browser.go_to(1)
    user.qtbot.waitUntil(lambda: not browser.job.busy)
    release.set()
    user.settle()
    assert user.workspace.target.name == "1" and user.layer("vessels") is None
    assert [layer.name for layer in user.viewer.layers if layer.data.any()] == ["1"]


def test_stepping_keeps_both_a_final_mask_and_edited_vessels(user, browser):
    user.click(user.open("Segment").run_button)
    user.click(user.open("Accept and export").accept_button)
    user.layer("final mask").paint((20, 20), 1)
    user.layer("vessels").paint((280, 20), 1)
    final, edited = user.mask("final mask"), user.mask()
    user.click(browser.next_button)
    user.click(browser.previous_button)
    assert np.array_equal(user.mask("final mask"), final)
    assert np.array_equal(user.viewer.layers["0 vessels (edited)"].data, edited)


def test_marks_for_measuring_are_saved_and_exported(user, browser, tmp_path):
    measure, export = user.open("Measure"), user.open("Accept and export")
    user.click(user.open("Segment").run_button)
    user.click(export.accept_button)
    user.click(measure.disc_button)
    user.layer("optic disc").add_ellipses(np.array([[150, 90], [15, 15]]))
    user.click(measure.region_button)
    user.layer("regions").add_polygons([[100, 150], [200, 250], [120, 260]])
    user.click(measure.artery_button)
    user.layer("arteries and veins").data[:150] = 1
    user.click(measure.run_button)
    before = measure.measured
    user.click(browser.next_button)
    assert user.layer("optic disc") is None
    browser.save(tmp_path / "p.rvproj")
    user.settle()

    user.viewer.layers.clear()
    browser.open(tmp_path / "p.rvproj")
    user.click(measure.run_button)
    assert measure.measured is not before and len(before.regions) == 4
    assert measure.measured.regions.equals(before.regions)
    assert measure.measured.segments.equals(before.segments)
    export.export(tmp_path / "out")
    user.settle()
    kinds = rv.read_image(tmp_path / "out/0_kinds.png")
    assert np.array_equal(kinds, user.layer("arteries and veins").data)


def test_measuring_again_after_a_step_with_fewer_vessels(user, browser):
    segment, measure, gabor = map(user.open, ("Segment", "Measure", "Gabor features"))
    for button in (segment.run_button, measure.run_button, gabor.run_button, browser.next_button):
        user.click(button)
    assert user.viewer.dims.nsteps[0] == 1
    user.click(segment.run_button)
    user.layer("vessels").data[:200] = 0
    user.click(measure.run_button)
    assert "segments" in measure.job.status.value
    assert user.layer("centrelines").data[:, 0, 0].min() > 195


def test_a_step_is_never_left_half_done_and_passes_a_damaged_file(user, browser, tmp_path):
    (tmp_path / "study/2.png").write_text("damaged")
    segment, export = user.open("Segment"), user.open("Accept and export")
    for button in (browser.next_button, segment.run_button, export.accept_button):
        user.click(button)
    user.click(browser.previous_button)
    browser.next_button.native.click()
    while user.workspace.target.name != "1":
        user.qtbot.wait(1)
    browser.next_button.native.click()
    user.settle()
    assert "2.png" in browser.job.status.value and browser.listing.currentRow() == 1
    assert user.mask("final mask").any()
    user.click(browser.next_button)
    assert user.workspace.target.name == "3"


def test_a_step_waits_for_the_stroke_and_comes_to_the_top(user, browser):
    mine = user.viewer.add_image(phantom(3).image)
    canvas = user.viewer.window._qt_viewer.canvas.native
    user.qtbot.mousePress(canvas, Qt.MouseButton.LeftButton)
    browser.go_to(1)
    user.qtbot.wait(200)
    names = [layer.name for layer in user.viewer.layers]
    user.qtbot.mouseRelease(canvas, Qt.MouseButton.LeftButton)
    user.settle()
    assert names == ["0", mine.name]
    assert [layer.name for layer in user.viewer.layers] == [mine.name, "1"]


def test_corrections_add_up_over_visits_and_layers_do_not(user, drive):
    browser, segment = user.open("Open"), user.open("Segment")
    browser.open(drive / "test")
    counts = []
    for row in (100, 120, 140):
        user.click(segment.run_button)
        user.layer("FOV").data[row] = 0
        user.click(browser.next_button)
        user.click(browser.previous_button)
        counts.append(len(user.viewer.layers))
    assert not user.workspace.current()[1].photograph.fov[[100, 120, 140]].any()
    assert len(set(counts)) == 1


def test_a_new_project_forgets_the_strokes_and_offers_them_back(user, browser):
    user.click(user.open("Train classifier").brushes.buttons["Vessel"])
    user.layer("strokes").paint((150, 200), 1)
    user.settle()
    browser.start_afresh()
    user.settle()
    project = user.workspace.project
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
        kept = user.workspace.current()[1].strokes
        assert np.array_equal(kept or 0, expected)
        if kept:
            user.layer("strokes").data[:] = 0


@pytest.mark.parametrize("segment_again", [False, True])
def test_a_final_mask_outlives_its_layer_and_edits_of_the_vessels(user, browser, segment_again):
    segment = user.open("Segment")
    user.click(segment.run_button)
    user.click(user.open("Accept and export").accept_button)
    user.layer("final mask").paint((20, 20), 1)
    final = user.mask("final mask")
    user.viewer.layers.remove(user.layer("final mask"))
    user.layer("vessels").paint((280, 20), 1)
    if segment_again:
        user.click(segment.run_button)
    user.click(browser.next_button)
    user.click(browser.previous_button)
    assert np.array_equal(user.mask("final mask"), final)
    assert user.viewer.layers["0 vessels (edited)"].data[280, 20]
