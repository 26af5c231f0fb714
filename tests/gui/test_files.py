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


def test_sample(user):
    (layer,) = user.viewer.open_sample(NAME, "retina")
    assert layer.rgb and layer.data.shape == (1411, 1411, 3)


def test_widget_script_and_command_give_the_same_mask(user, drive, cli, tmp_path):
    file = drive / "test/images/01_test.tif"
    user.viewer.open(file, plugin=NAME)
    user.click(user.open("Segment").run_button)
    cli("segment", file, "-o", tmp_path)
    assert np.array_equal(user.mask(), rv.segment(file).mask)
    assert np.array_equal(user.mask(), rv.read_mask(tmp_path / "01_test_vessels.png"))


def test_open_steps_through_a_data_set_and_survives_a_damaged_file(user, drive, tmp_path):
    widget = user.open("Open")
    widget.open(drive / "test")
    user.click(widget.next_button)
    assert user.workspace.target.name == "02_test"
    assert np.array_equal(user.mask("expert"), phantom(2).truth)
    assert len(user.viewer.layers) == 4

    (tmp_path / "bad.jpg").write_bytes(b"no image")
    widget.open(tmp_path / "bad.jpg")
    user.settle()
    assert "bad.jpg: it is damaged" in widget.job.status.value
    assert user.workspace.target.name == "02_test"


def test_saving_layers(user, photo, tmp_path):
    user.click(user.open("Segment").run_button)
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


def test_batch_lists_failures_first_and_opens_results(user, eye, tmp_path):
    save(tmp_path / "in/a.png", eye.image)
    (tmp_path / "in/z.png").write_text("damaged")
    widget = user.open("Batch")
    assert "Choose" in widget.run_button.tooltip
    widget.inputs.value, widget.output.value = tmp_path / "in", tmp_path / "out"
    user.click(widget.run_button)
    assert "1 segmented, 0 already done, 1 failed" in widget.job.status.value
    assert widget.listing.item(0).text().startswith("z.png")
    widget.listing.setCurrentRow(1)
    user.settle()
    assert np.array_equal(user.mask(), rv.segment(eye.image).mask)
