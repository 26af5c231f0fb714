import math

import numpy as np
from phantoms import phantom
from qtpy.QtCore import Qt
from scipy import ndimage

import retinal_vessels as rv


def lit(tools):
    return [name for name, button in tools.buttons.items() if button.native.isChecked()]


def test_each_direct_tool_writes_into_the_mask_and_can_be_undone(user, photo, eye):
    user.open("Segment")()
    train, review = user.open("Train classifier"), user.open("Review")
    tools = train.tools
    user.settle()
    user.viewer.reset_view()
    line = max(rv.measure(eye.truth).centrelines, key=lambda one: math.dist(*one[[0, -1]]))[5:-5]
    whole, layer = user.mask(), user.layer("vessels")
    gap = ndimage.binary_dilation(rv.trace(eye.image, line[[0, -1]]), iterations=2)
    layer.data[gap] = 0
    layer.data[146:150, 30:34] = layer.data[110:114, 40:44] = layer.data[180:182, 40:42] = 1
    broken = user.mask()

    user.press("t")
    assert lit(tools) == lit(review.tools) == ["Trace"]
    user.drag(line[0])
    user.hover(line[len(line) // 2])
    walls = user.layer("tool").data[:, 0]
    assert np.hypot(*(walls - line[len(line) // 4]).T).min() < 5
    assert np.array_equal(user.mask(), broken)
    user.drag(line[len(line) // 2])
    user.drag(line[-1])
    user.press(Qt.Key.Key_Escape)
    user.drag((150, 60))  # which only starts another trace
    traced = user.mask()
    assert (
        traced[tuple(np.rint(line).astype(int).T)].mean() > 0.95
        and not (traced ^ broken)[~gap].any()
    )
    assert user.layer("new result") is None and user.eye.corrected == ["vessels"]

    user.press("d")
    assert lit(tools) == ["Delete"] and not user.layer("tool").data.size
    user.drag((148, 32))
    user.drag((104, 34), (104, 50), (120, 50), (120, 34))
    tools.speck_size.value = 5
    user.click(tools.specks_button)
    assert not user.mask()[100:190, 25:50].any()
    assert np.array_equal(user.mask()[:, 50:] | ~whole[:, 50:], traced[:, 50:] | ~whole[:, 50:])

    cleaned, (y, x) = user.mask(), line[len(line) // 2]
    user.press("c")
    user.drag((y - 8, x - 3), (y + 8, x + 3))
    user.drag((y + 3, x - 8), (y - 3, x + 8))
    assert 0 < (cleaned & ~user.mask()).sum() < 40
    while not np.array_equal(user.mask(), broken):
        before = user.mask()
        user.press("u")
        assert not np.array_equal(user.mask(), before)


def test_the_tool_in_hand_is_lit_and_each_keeps_its_size(user, photo):
    user.open("Gabor features")()
    panel = user.open("Workflow")
    tools = panel.stage("Train classifier").tools
    assert "Segment" in tools.buttons["Trace"].tooltip
    sizes = {"q": 7, "w": 13, "e": 21}
    for key, size in sizes.items():
        user.press(key)
        user.layer("strokes").brush_size = size
    strokes = user.layer("strokes")
    for key, name in zip(sizes, ("Vessel", "Background", "Erase strokes"), strict=True):
        user.press(key)
        assert (lit(tools), strokes.brush_size) == ([name], sizes[key])
    strokes.mode, strokes.selected_label = "paint", 1  # in napari's own controls
    user.settle()
    assert (lit(tools), strokes.brush_size) == (["Vessel"], 7)
    assert not user.layer("Gabor responses").visible
    panel.stage("Measure")
    user.drag((150, 150))
    assert not strokes.data.any() and user.viewer.layers.selection.active is photo


def test_strokes_go_to_the_photograph_that_is_seen(user, photo):
    second, layers = user.viewer.add_image(phantom(1).image), user.viewer.layers
    train = user.open("Train classifier")
    train.live.value = False
    user.viewer.reset_view()
    for chosen, other in ((photo, second), (second, photo)):
        train.photograph.value = chosen
        assert layers.index(chosen) > layers.index(other)
        user.press("q")
        user.drag((150, 150), (150, 160))
        assert user.link.target.group.image is chosen and user.layer("strokes").data.any()
    layers.selection.active = layers["eye strokes"]
    layers["eye strokes"].mode = "paint"
    user.drag((100, 150), (100, 160))
    assert layers.index(photo) > layers.index(second) and user.layer("strokes").data[98:103].any()
