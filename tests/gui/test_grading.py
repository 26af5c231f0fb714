import re
import shutil
from itertools import combinations

import numpy as np
import pytest
from phantoms import save
from qtpy.QtWidgets import QLabel
from skimage.data import retina

import retinal_vessels as rv
from retinal_vessels.plugin.session import opening
from retinal_vessels.plugin.session.listing import Grading
from retinal_vessels.plugin.session.session import Session


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    root, photograph = tmp_path_factory.mktemp("grading"), retina()[::2, ::2]
    photograph[5:25, 5:80:4] = 255  # a name that the camera burnt in
    for name, image in (
        ("DOE", photograph),
        ("ROE", photograph[:, ::-1]),
        ("POE", photograph[::-1]),
    ):
        save(root / f"in/{name}.png", image)
    rv.run_batch(root / "in", root / "out", measure=rv.MeasureSettings(), workers=1)
    return root


@pytest.fixture
def out(analysed, tmp_path):
    shutil.copytree(analysed, tmp_path, dirs_exist_ok=True)
    return tmp_path / "out"


def test_zone_b_holds_from_eye_to_eye_and_shows_what_entered_the_formula(user, out):
    panel = user.open("Workflow")
    panel.stage("Open").open(out)
    user.settle()
    view, whole = panel.stage("Review").trunks, user.viewer.scene.camera.zoom
    user.press("g")
    user.press("k")
    camera, used = user.viewer.scene.camera, user.eye.measurements.trunks.query("used")
    assert camera.center[1:] == pytest.approx(user.eye.disc[:2]) and camera.zoom > 1.5 * whole
    assert not user.layer("arteries and veins").visible and user.layer("trunk edges").visible
    labels = [text.split("\n")[0] for text in user.layer("trunk labels").features["label"]]
    expected = [f"#{one.vessel}: {one.calibre:.3g}" for one in used.itertuples()]
    assert labels == expected + ([] if view.chosen.trunk.used else [f"#{view.chosen.trunk.vessel}"])
    assert view.chosen.trunk.doubt == max(one.doubt for one in user.eye.measurements.candidates)
    assert f"AVR {user.eye.row()['avr']:.2f}" in panel.stage("Open").headline.numbers.value

    vein = used.query("kind == 'vein'").iloc[0]
    user.drag((vein.y, vein.x))
    left, right = (line.get_xdata()[0] for line in view.profile.canvas.figure.axes[0].lines[2:])
    assert view.chosen.trunk.vessel == vein.vessel and right - left == pytest.approx(vein.calibre)
    before = user.eye.measurements.summary["crve"]
    for tool, remark in (("Leave out", "left out"), ("Put in", "put in"), ("Swap", "swapped")):
        user.click(view.buttons[tool])
        assert remark in view.chosen.remarks
        assert (user.eye.measurements.summary["crve"] < before) == (tool != "Put in")
    assert set(user.eye.corrected) == {"put_in", "kinds"}
    user.press("g")
    assert user.layer("arteries and veins").visible and not user.layer("trunk edges").visible


def test_zone_b_labels_keep_apart_and_the_keys_stay_keys(user, out):
    user.viewer.window.resize(1366, 768)
    panel = user.open("Workflow")
    panel.window().activateWindow()
    panel.stage("Open").open(out)
    user.settle()
    review = panel.stage("Review")
    for is_on in (True, False, True):  # which hides the list that had the focus
        user.qtbot.keyClick(panel.window().focusWidget(), "g")
        user.settle()
        assert review.trunks.is_on == is_on
    labels = user.layer("trunk labels")
    lines = [text.split("\n") for text in labels.features["label"]]
    extents = np.array([(17 * len(one), 9 * max(map(len, one))) for one in lines])
    middles = labels.data * user.viewer.scene.camera.zoom
    assert len(lines) > 5 and np.all(labels.text.color.constant == 1)
    for a, b in combinations(range(len(lines)), 2):
        assert (abs(middles[a] - middles[b]) >= (extents[a] + extents[b]) / 2).any()


def test_a_masked_sample_shows_no_name_and_no_number(user, out, monkeypatch):
    monkeypatch.setattr(Session, "reading", "second")
    user.link.browser.grading = Grading(masked=True, sample=2, seed="second")
    review = user.open("Review")
    user.link.list_study(opening.open_results(user.session, out))
    user.settle()
    user.press("g")
    model, table = review.eyes.table.model(), review.trunks.table.native
    texts = [layer.name for layer in user.viewer.layers]
    texts += [label.text() for label in review.native.findChildren(QLabel)]
    texts += [model.index(y, x).data() for y in range(2) for x in range(model.columnCount())]
    texts += [table.item(y, x).text() for y in range(table.rowCount()) for x in range(4)]
    texts += list(user.layer("trunk labels").features["label"])
    assert table.rowCount() and not re.search(r"OE|\d\.\d", " ".join(texts))
    assert not np.any(user.viewer.layers["eye"].data[~user.eye.fov])
    assert not user.open("Measure").native.isEnabled()
    for _ in range(3):
        user.press("k")
    user.settle(saved=True)
    study = rv.open_study(out)
    assert (study.table(reading="second")["review"] == "accepted").sum() == 2
    assert (study.table()["review"] == "unseen").all()
