from pathlib import Path

import numpy as np
import tifffile
from phantoms import dice, phantom, save, strokes_on
from qtpy.QtWidgets import QApplication, QScrollArea

import retinal_vessels as rv

FIVE = ("Preprocess", "Gabor features", "Train classifier", "FCM clustering", "Evaluate")


def scripted(user, button):
    user.click(button)
    script, names = QApplication.clipboard().text(), {}
    exec(script, names)
    return names


def test_the_first_two_stages_feed_train_fcm_scripts_and_batches(user, photo, eye, tmp_path):
    preprocess, gabor, train, fcm, evaluate = map(user.open, FIVE)
    assert (train.method.value, train.features.value) == ("svm", "tuned")
    preprocess(channel="green", contrast="flatten background")
    gabor(bank="tuned", aspect=0.5)
    bank = rv.Features(bank="tuned").bank.changed(aspect=0.5)
    features = rv.Features(channel="green", contrast="flatten background", bank=bank)
    assert gabor.asdict()["channel"] == "green" and gabor.bank.value == "edited"

    user.link.layer("strokes").data = strokes = strokes_on(eye)
    train()
    model = rv.train([rv.Example(eye.image, strokes)], features=features)
    assert np.array_equal(user.mask(), rv.segment(eye.image, model).mask)
    user.settle()
    assert "SVM on green, flatten background" in train.model_name.value
    assert f"{(strokes == 1).sum():,} vessel, {(strokes == 2).sum():,}" in train.painted.text.value
    names = scripted(user, train.script_button)
    assert names["features"] == features and np.array_equal(names["result"].mask, user.mask())
    preprocess.contrast.value = "CLAHE"  # which live training follows
    user.settle()
    features = features.changed(contrast="CLAHE")
    assert user.session.training.model.settings.features == features

    fcm(clusters=3)
    model = rv.load_model("fcm", features=features, clusters=3)
    assert np.array_equal(user.mask(), rv.segment(eye.image, model).mask)
    assert scripted(user, fcm.script_button)["model"].fingerprint == model.fingerprint
    evaluate(expert=user.viewer.add_labels(eye.truth.astype(np.uint8)))
    assert [scores.dice for scores in evaluate.scores.values()] == [dice(user.mask(), eye.truth)]

    batch, other = user.open("Open").batch, phantom(1).image
    batch.inputs.value, batch.output.value = save(tmp_path / "a.png", other), tmp_path / "out"
    batch.model.value, batch.measure.value = "clustered here", False
    user.click(batch.call_button)
    assert np.array_equal(
        rv.read_mask(tmp_path / "out/a_vessels.png"), rv.segment(other, model).mask
    )


def test_train_takes_other_layers_and_shows_what_it_learnt(user, photo, eye, tmp_path):
    hint = np.roll(eye.truth, 40, axis=1) & eye.fov
    layer, train = user.viewer.add_image(hint * 1.0, name="hint"), user.open("Train classifier")
    train.photograph.value = photo
    user.link.layer("strokes").data = strokes_on(eye._replace(truth=hint))
    user.settle()
    train.layers.value = [layer]
    train.learnt.fold.is_open = True
    user.settle()
    assert dice(user.mask(), hint) > 0.8 and not train.save_button.enabled
    assert train.learnt.table.native.item(0, 0).text() == "hint"
    train.learnt.table.native.setCurrentCell(0, 0)
    user.settle()
    assert dice(user.layer("feature").data > 1, hint) > 0.9
    rv.load_model("fcm-paper").save(tmp_path / "mine.rvm")
    train.load(tmp_path / "mine.rvm")
    user.settle()
    assert train.model_name.value == "mine.rvm: fcm on paper features"


def test_five_docks_fit_a_laptop_and_the_workflow_fills_any_dock(user, photo):
    window = user.viewer.window
    window.resize(1366, 768)
    widgets = [user.open(name) for name in FIVE]
    user.settle()
    assert window.geometry()[3] == 768
    for widget in widgets:
        button = widget.call_button.native
        assert button.visibleRegion().boundingRect().height() == button.height()
        window.remove_dock_widget(widget.native)
    panel = user.open("Workflow")
    train = panel.stage("Train classifier")
    train.learnt.fold.is_open = train.experiments.fold.is_open = True
    user.settle()
    assert train.learnt.table.native.height() >= 150 and window.geometry()[3] == 768
    train.learnt.fold.is_open = False
    user.settle()
    assert not train.learnt.table.native.isVisible()
    preprocess = panel.stage("Preprocess")
    user.settle()
    assert preprocess.native.findChild(QScrollArea).verticalScrollBar().maximum() == 0
    fields = preprocess.channel, preprocess.contrast, preprocess.diameter, preprocess.vessels
    assert (
        len(
            {one.native.mapTo(preprocess.native, one.native.rect().topLeft()).x() for one in fields}
        )
        == 1
    )


def test_three_grey_frames_are_three_photographs_or_are_refused(user, tmp_path):
    frames = np.stack([phantom(seed).image[..., 1] for seed in range(3)])
    tifffile.imwrite(tmp_path / "frames.tif", frames, photometric="minisblack")
    browser = user.open("Open")
    browser.open(tmp_path / "frames.tif")
    user.settle()
    assert "holds 3 images" in browser.status.value and not user.viewer.layers
    user.viewer.open(tmp_path / "frames.tif")
    user.open("Segment")()
    assert np.array_equal(user.mask(), [rv.segment(frame).mask for frame in frames])


def test_the_manuals_test_passes(make_napari_viewer):
    page = (Path(__file__).parents[2] / "docs/widgets.md").read_text("utf-8")
    names = {}
    exec(page.split("```python")[1].split("```")[0], names)
    names["test_fcm_finds_vessels"](make_napari_viewer)
