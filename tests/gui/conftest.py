import gc

import numpy as np
import pytest
from npe2 import PluginManager
from qtpy.QtCore import QEvent, QPoint, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtWidgets import QApplication

from retinal_vessels.plugin.layers.garbage import Freezer
from retinal_vessels.plugin.layers.link import Link


class User:
    """Works a viewer through its widgets and its canvas."""

    def __init__(self, viewer, qtbot):
        self.viewer, self.qtbot = viewer, qtbot
        self.link = Link.of(viewer)

    @property
    def session(self):
        return self.link.session

    @property
    def eye(self):
        return self.link.current()[1]

    @property
    def name(self):
        return self.link.target.group.image.name

    def open(self, name):
        return self.viewer.window.add_plugin_dock_widget("napari-retinal-vessels", name)[1]

    def settle(self, saved=False):
        """Wait until no job is running and none follows, and perhaps until all is `saved` too."""

        def idle():
            return not (self.link.busy if saved else self.link.working)

        self.link.sync()
        quiet = 0
        while quiet < 5:  # turns of the event loop, since a job may start a few turns after another
            self.qtbot.waitUntil(idle, timeout=120_000)
            self.qtbot.wait(8)
            quiet = quiet + 1 if idle() else 0

    def press(self, key):
        self.qtbot.keyClick(self.viewer.window._qt_viewer.canvas.native, key)
        self.settle()

    def click(self, button):
        self.settle()
        assert button.enabled, button.tooltip
        button.native.click()
        self.settle()

    def layer(self, role):
        return self.link.target.group.layers.get(role)

    def mask(self, role="vessels"):
        return np.asarray(self.layer(role).data) > 0

    def close(self):
        """Remove the layers as one batch, for which napari collects garbage only once."""
        self.link.close()
        with self.viewer.layers.batched_update():
            self.viewer.layers.clear()

    def paint(self, labels):
        where = np.nonzero(labels)
        self.layer("strokes").data_setitem(where, labels[where])
        self.settle()

    def spots(self, points):
        """Return where on the canvas these (y, x) positions of the image are."""
        camera, size = self.viewer.scene.camera, self.viewer.window._qt_viewer.canvas.size
        pixels = (np.array(points) - camera.center[1:]) * camera.zoom + np.array(size) / 2
        return [QPoint(round(x), round(y)) for y, x in pixels]

    def hover(self, point):
        spot, button = QPointF(self.spots([point])[0]), Qt.MouseButton.NoButton
        move = QEvent.Type.MouseMove, spot, spot, button, button, Qt.KeyboardModifier.NoModifier
        QApplication.sendEvent(self.viewer.window._qt_viewer.canvas.native, QMouseEvent(*move))
        self.settle()

    def drag(self, *points):
        """Send real mouse events through (y, x) positions of the image."""
        canvas, spots = self.viewer.window._qt_viewer.canvas, self.spots(points)
        self.qtbot.mousePress(canvas.native, Qt.MouseButton.LeftButton, pos=spots[0])
        for spot in spots[1:]:
            self.qtbot.mouseMove(canvas.native, spot)
            self.qtbot.wait(20)
        self.qtbot.mouseRelease(canvas.native, Qt.MouseButton.LeftButton, pos=spots[-1])
        self.settle()


@pytest.fixture(scope="module", autouse=True)
def _plugins_are_found_once():
    """napari's fixture would read every plugin's manifest again for each window."""
    if "napari-retinal-vessels" not in PluginManager.instance():
        PluginManager.instance().discover()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(PluginManager, "discover", lambda *_, **__: 0)
        yield


@pytest.fixture
def real_freezer():
    """Leave the plugin's handling of the garbage collector as it is."""


@pytest.fixture(autouse=True)
def _garbage_is_collected_quickly(request, monkeypatch):
    """Each window that closes would thaw the libraries' objects, and search them three times.

    A test that asks for `real_freezer` still freezes and thaws as the plugin does.
    """
    if "real_freezer" not in request.fixturenames:
        gc.freeze()
        monkeypatch.setattr(Freezer, "freeze", lambda _: None)
        monkeypatch.setattr(Freezer, "thaw", lambda _: None)


@pytest.fixture
def user(make_napari_viewer, qtbot, qtlog):
    user = User(make_napari_viewer(show=True), qtbot)
    yield user
    if user.link.is_open:
        user.settle()
    user.close()
    assert not [record.message for record in qtlog.records if "dataChanged" in record.message]


@pytest.fixture
def another_user(make_napari_viewer, qtbot):
    """Opens a second window."""
    users = []
    yield lambda: users.append(User(make_napari_viewer(show=True), qtbot)) or users[-1]
    for one in users:
        one.close()


@pytest.fixture
def photo(user, eye):
    """The phantom, opened as anybody's image layer."""
    return user.viewer.add_image(eye.image, name="eye")
