import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import napari
import numpy as np
import pytest
from npe2 import PluginManager, PluginManifest
from phantoms import phantom, save

import retinal_vessels as rv

NAME = "napari-retinal-vessels"


def test_installed_manifest_is_the_top_level_one_and_imports():
    top = Path(__file__).parents[2] / "napari.yaml"
    assert (files("retinal_vessels_manifest") / "napari.yaml").read_text() == top.read_text()
    manifest = PluginManifest.from_distribution(NAME)
    manifest.validate_imports()
    in_menus = {
        getattr(item, "command", "")
        for menu in manifest.contributions.menus.values()
        for item in menu
    }
    assert {widget.command for widget in manifest.contributions.widgets} <= in_menus


@pytest.mark.parametrize("name", ["cells.tif", "01.png", "a.zip", "my_test.tif"])
def test_other_files_are_not_claimed(name):
    manager = PluginManager()
    manager.register(PluginManifest.from_distribution(NAME))
    assert not list(manager.iter_compatible_readers([name]))


def test_dropped_drive_image_brings_its_labels(user, drive):
    user.viewer.open(drive / "test/images/01_test.tif", plugin=NAME)
    eye = phantom(1)
    assert np.array_equal(user.viewer.layers[0].data, eye.image)
    assert np.array_equal(user.mask("expert"), eye.truth)
    assert np.array_equal(user.mask("FOV"), eye.fov)
    assert np.array_equal(user.mask("second observer"), np.roll(eye.truth, 1, 0))


def test_jobs_that_start_together_can_both_make_the_first_layer():
    script = (
        "from concurrent.futures import ThreadPoolExecutor\n"
        "from retinal_vessels.plugin.layers.roles import warm_up\n"
        "list(ThreadPoolExecutor().map(warm_up, ['probability', 'feature', 'uncertainty']))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_sample(user):
    (layer,) = user.viewer.open_sample(NAME, "retina")
    assert layer.rgb and layer.data.shape == (1411, 1411, 3)


def test_widget_script_and_command_give_the_same_mask(user, drive, cli, tmp_path):
    file = drive / "test/images/01_test.tif"
    user.viewer.open(file, plugin=NAME)
    user.click(user.open("Segment").call_button)
    cli("segment", file, "-o", tmp_path)
    assert np.array_equal(user.mask(), rv.segment(file).mask)
    assert np.array_equal(user.mask(), rv.read_mask(tmp_path / "01_test_vessels.png"))


def test_open_steps_through_a_data_set_and_survives_a_damaged_file(user, drive, tmp_path):
    widget = user.open("Open")
    widget.open(drive / "test")
    user.click(widget.next_button)
    assert user.name == "02_test"
    assert np.array_equal(user.mask("expert"), phantom(2).truth)
    assert len(user.viewer.layers) == 4

    (tmp_path / "bad.jpg").write_bytes(b"no image")
    widget.open(tmp_path / "bad.jpg")
    user.settle()
    assert "bad.jpg" in widget.status.value and user.name == "02_test"


def test_saving_layers(user, photo, tmp_path):
    user.click(user.open("Segment").call_button)
    theirs = user.viewer.add_labels(np.arange(300 * 320).reshape(300, 320) % 700)
    for name, layers in {
        "mask.png": [user.layer("vessels")],
        "probability.png": [user.layer("probability")],
        "overlay.jpg": [photo, user.layer("vessels")],
        "theirs.png": [theirs],
        "photo.png": [photo],
    }.items():
        napari.save_layers(str(tmp_path / name), layers, plugin=NAME)
    assert np.array_equal(rv.read_image(tmp_path / "mask.png"), user.mask() * 255)
    saved = rv.read_image(tmp_path / "probability.png") / 65535
    assert np.allclose(saved, user.layer("probability").data, atol=1e-4)
    assert rv.read_image(tmp_path / "overlay.jpg")[user.mask()][:, 2].mean() > 130
    assert np.array_equal(rv.read_image(tmp_path / "theirs.png"), theirs.data)
    assert np.array_equal(rv.read_image(tmp_path / "photo.png"), photo.data)


@pytest.mark.usefixtures("real_grades")  # as in the workers, since they or the window may grade
def test_a_batch_is_the_open_study_and_takes_in_the_work_on_its_photographs(user, eye, tmp_path):
    save(tmp_path / "in/a.png", eye.image)
    (tmp_path / "in/z.png").write_text("damaged")
    browser = user.open("Open")
    widget = browser.batch
    browser.open(tmp_path / "in")
    user.click(user.open("Segment").call_button)
    user.layer("vessels").data[:150] = 0
    corrected = user.mask()
    assert "Choose" in widget.call_button.tooltip
    widget.inputs.value, widget.output.value = tmp_path / "in", tmp_path / "out"
    user.click(widget.call_button)
    user.session.results.save()  # which the window does twice a second
    user.settle(saved=True)
    assert "1 failed" in widget.status.value
    table = rv.open_study(tmp_path / "out").table()
    assert list(table["corrected"]) == ["vessels", ""] and table["measure_version"][0] > 0
    assert table["vessel_share"][0] == pytest.approx(corrected.sum() / eye.fov.sum(), rel=0.02)
    assert sorted(user.link.browser.listing.rows.states) == ["failed", "rejected"]
    user.link.browser.go_to(user.link.browser.listing.rows.table.ids[0])
    user.settle()
    assert np.array_equal(user.mask(), corrected) and user.session.results


def test_an_export_keeps_eyes_apart_and_counts_each_once(user, tmp_path):
    for seed in (2, 3, 4):
        save(tmp_path / f"in/patient{seed}/OD.png", phantom(seed).image)
    browser, segment, export = map(user.open, ("Open", "Segment", "Review"))
    browser.open(tmp_path / "in")
    for _ in range(2):
        user.click(segment.call_button)
        user.click(browser.next_button)
    user.click(segment.call_button)
    user.click(export.accept_button)
    (tmp_path / "in/patient2/OD.png").rename(tmp_path / "in/patient2/renamed.png")
    for _ in range(2):
        export.export(tmp_path / "out")
        user.settle()
    table = rv.open_study(tmp_path / "out").table()
    stems = ("patient2/renamed", "patient3/OD", "patient4/OD")
    assert list(table["mask"]) == [f"{stem}_vessels.png" for stem in stems]
    assert list(table["corrected"]) == [""] * 3 and table["review"][2] == "accepted"
    for seed, name in zip((2, 3, 4), table["mask"], strict=True):
        expected = rv.segment(phantom(seed).image).mask
        assert np.array_equal(rv.read_mask(tmp_path / "out" / name), expected)

    save(tmp_path / "out/patient4/OD_vessels.png", phantom(4).truth)
    user.layer("vessels").data[:150] = 0
    export.export(tmp_path / "out")
    user.settle()
    assert "patient4/OD.png" in export.status.value
    history = rv.open_study(tmp_path / "out").history("patient4/OD.png")
    assert sorted(history["source"][history["finding"] == "vessels"]) == ["", "file"]


def test_a_file_that_is_dropped_again_brings_its_corrected_mask(user, drive):
    user.viewer.open(file := drive / "test/images/01_test.tif", plugin=NAME)
    user.click(user.open("Segment").call_button)
    user.click(user.open("Review").accept_button)
    user.viewer.layers.remove(user.viewer.layers[0])
    user.layer("vessels").data[:150] = 0  # after the photograph's layer has gone
    corrected = user.mask()
    user.viewer.layers.clear()
    user.viewer.open(file, plugin=NAME)
    user.settle()
    user.layer("vessels").data[5, 5] = corrected[5, 5] = 1
    assert np.array_equal(user.eye.vessels.mask, corrected) and user.eye.record.review == "accepted"
