import random
import shutil
from itertools import cycle

import numpy as np
import pytest
from phantoms import phantom, save
from PIL import Image
from qtpy.QtCore import Qt
from skimage.data import retina
from studies import rows

import retinal_vessels as rv


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    root = tmp_path_factory.mktemp("review")
    photograph = retina()[::2, ::2]
    photograph[5:25, 5:80:4] = 255  # a name that the camera burnt in
    for name, image in (("a", photograph), ("b", photograph[:, ::-1])):
        rv.run_batch(
            save(root / f"in/{name}.png", image), root / "out", measure=rv.MeasureSettings()
        )
    (root / "in/z.png").write_text("damaged")
    rv.run_batch(root / "in", root / "out")
    return root


@pytest.fixture
def out(analysed, tmp_path):
    shutil.copytree(analysed, tmp_path, dirs_exist_ok=True)
    return tmp_path / "out"


@pytest.fixture
def review(user, out):
    """The Review widget, on the first eye that has results."""
    panel = user.open("Workflow")
    panel.stage("Open").open(out)
    user.settle()
    assert user.name == "z" and "z.png" in panel.stage("Open").status.value
    user.press(".")
    return panel.stage("Review")


def test_keys_accept_exclude_go_back_and_bare_the_photograph(user, review, out):
    canvas = user.viewer.window._qt_viewer.canvas.native
    assert {"optic disc", "fovea", "zones B and C", "CRAE and CRVE vessels"} <= set(
        user.link.target.group.layers
    )
    user.qtbot.keyPress(canvas, "h")
    assert [layer.name for layer in user.viewer.layers if layer.visible] == ["a"]
    user.qtbot.keyRelease(canvas, "h")
    assert all(layer.visible for layer in user.viewer.layers)
    user.press("k")
    assert user.name == "b" and user.eye.laterality == "right"
    user.press("j")
    user.qtbot.keyClick(review.menu, Qt.Key.Key_1)
    user.press(",")
    user.settle(saved=True)
    assert user.name == "a"
    verdicts = [(row["review"], row["note"]) for row in rows(out).values()]
    assert verdicts == [("accepted", ""), ("excluded", "blurred"), ("unseen", "")]
    review.eyes.state.value = "excluded"
    assert len(user.link.browser.listing.order) == 1
    review.remove_eye()
    user.settle(saved=True)
    assert list(rows(out)) == ["b.png", "z.png"] and not list(out.glob("a_*"))


def test_edits_add_up_over_visits_and_reach_the_table_and_a_second_window(
    user, review, out, another_user
):
    before, expected = rows(out), user.mask()
    for band in (slice(0, 200), slice(500, None)):
        user.layer("vessels").data[band] = expected[band] = 0
        user.press(".")
        user.press(",")
    user.settle(saved=True)
    assert float(rows(out)["a.png"]["length"]) < 0.7 * float(before["a.png"]["length"])
    assert rows(out)["a.png"]["review"] == "unseen" and rows(out)["b.png"] == before["b.png"]
    assert not user.layer("arteries and veins").data[:200].any()
    later = another_user()
    later.open("Open").open(out)
    later.settle()
    later.press(".")
    assert np.array_equal(later.mask(), expected)
    user.press("u")
    assert user.mask()[500:].any() and not user.mask()[:200].any()
    review.revert("vessels")
    user.settle(saved=True)
    assert rows(out) == before
    user.qtbot.waitUntil(lambda: np.array_equal(later.mask(), user.mask()))


def test_the_disc_is_dragged_and_a_vessel_swapped_or_left_out_with_the_mouse(user, review, out):
    user.viewer.window.resize(1300, 900)
    user.settle()
    user.viewer.reset_view()
    before = user.eye
    segments = before.measurements.segments
    widest = segments[segments["equivalent"] == "crve"]["calibre"].idxmax()
    point = tuple(segments.loc[widest, ["y", "x"]])
    user.click(review.tools.buttons["Leave out"])
    user.drag(point)
    user.settle(saved=True)
    assert float(rows(out)["a.png"]["crve"]) < before.row()["crve"]
    user.drag(point)
    assert not user.eye.corrected
    user.click(review.tools.buttons["Swap"])
    user.drag(point)
    user.settle(saved=True)
    assert user.layer("arteries and veins").data[tuple(np.rint(point).astype(int))] == 1
    assert float(rows(out)["a.png"]["avr"]) > before.row()["avr"]
    user.click(review.tools.buttons["Disc"])
    y, x, radius = before.disc
    user.drag((y, x), (y + 10, x), (y + 20, x), (y + 30, x))
    user.settle(saved=True)
    assert user.eye.disc == pytest.approx((y + 30, x, radius), abs=3)
    assert rows(out)["a.png"]["corrected"] == "disc, kinds"


def test_a_figure_is_for_print_and_shows_nothing_outside_the_retina(user, review, tmp_path):
    layers = list(user.viewer.layers)
    review.save_figure(tmp_path / "figure.png")
    user.settle()
    with Image.open(tmp_path / "figure.png") as figure:
        assert figure.width == 2100 and round(figure.info["dpi"][0]) == 300
        pixels = np.asarray(figure)[..., :3]
    assert pixels[:120, :300].max() == 0 and pixels[1000, 1000].max() > 100
    assert list(user.viewer.layers) == layers


def test_random_work_in_two_windows_stacks_and_restarts_is_all_kept(
    user, another_user, drive, tmp_path
):
    """Each action sets one pixel or a verdict. A dictionary of those is what must be kept."""
    rng, out = random.Random(0), tmp_path / "out"
    for name in "ab":
        rv.run_batch(save(tmp_path / f"in/{name}.png", phantom().image), out)
    dabs, verdicts = {}, {}
    windows = [user, another_user()]
    browsers = [window.open("Open") for window in windows]

    segment, sources = user.open("Segment"), cycle(["stack", "study", "file"])

    def show(window, browser, what):
        if what == "study":
            browser.open(out)
            window.settle()
            window.link.browser.go_to(rng.choice(window.link.browser.listing.rows.table.ids))
        elif what == "file":
            window.viewer.layers.clear()
            window.viewer.open(drive / "test/images/01_test.tif", plugin="napari-retinal-vessels")
        else:
            window.viewer.add_image(np.stack([phantom().image] * 2), name=f"stack {len(dabs)}")
            window.viewer.dims.set_current_step(0, rng.randrange(2))
        window.settle()

    for step in range(11):
        side = rng.randrange(2)
        window, browser = windows[side], browsers[side]
        what = next(sources) if side == 0 else "study"
        show(window, browser, what)
        if what != "study":
            window.click(segment.call_button)
        target, eye_id = window.link.current()[0], window.link.current_id()
        for other, spot in zip(
            (window, windows[1 - side]), ((2, 2 * step), (4, 2 * step)), strict=True
        ):
            if (
                other is window or other.link.browser.position == eye_id
            ):  # both, before either has saved
                layer = other.link.layer("vessels")
                (layer.data if layer.ndim == 2 else layer.data[target.plane])[spot] = 1
                dabs.setdefault(eye_id, set()).add(spot)
        action = rng.choice(["exclude", "delete", "restart", "nothing"])
        if action == "exclude":
            window.session.review(window.link.current_id(), "excluded", note=str(step))
            verdicts[eye_id] = str(step)
        elif action == "delete":
            window.viewer.layers.remove(rng.choice(list(window.viewer.layers)))
        elif action == "restart":
            had_work = window.link.sync() or window.session.scratch.unsaved
            browser.start_afresh()
            window.settle()
            if had_work:
                window.click(browser.restore_button)
        for one in windows:
            one.link.sync()
            for study in one.session.studies:
                study.save()
    show(user, browsers[0], "study")
    assert len(dabs) > 2
    for eye_id, spots in dabs.items():
        eye = user.session.eye(eye_id)
        assert set(map(tuple, np.argwhere(eye.get("vessels")[:5]))) == spots, eye.file
        assert eye.record.note == verdicts.get(eye_id, "")


def test_the_window_follows_a_photograph_that_a_batch_finds_replaced(user, review, out):
    other = rv.read_image(out.parent / "in/b.png")
    rv.run_batch(save(out.parent / "in/a.png", other), out)
    user.qtbot.waitUntil(lambda: np.array_equal(user.viewer.layers[0].data, other), timeout=60_000)
    user.settle()
    assert np.array_equal(user.mask(), rv.segment(other).mask)
