import numpy as np
import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QWidget

from retinal_vessels.plugin.jobs import JobBar
from retinal_vessels.plugin.workspace import Workspace


class User:
    """Works a viewer through its widgets and its canvas."""

    def __init__(self, viewer, qtbot):
        self.viewer, self.qtbot = viewer, qtbot
        self.workspace = Workspace.of(viewer)

    def open(self, name):
        return self.viewer.window.add_plugin_dock_widget("napari-retinal-vessels", name)[1]

    def settle(self):
        """Wait until no job is running, and none follows."""
        window = self.viewer.window._qt_window

        def idle():
            widgets = (getattr(w, "_magic_widget", None) for w in window.findChildren(QWidget))
            return not any(isinstance(widget, JobBar) and widget.busy for widget in widgets)

        quiet = 0
        while quiet < 5:  # turns of the event loop, since a job may start a few turns after another
            self.qtbot.waitUntil(idle, timeout=60_000)
            self.qtbot.wait(6)
            quiet = quiet + 1 if idle() else 0

    def click(self, button):
        self.settle()
        assert button.enabled, button.tooltip
        button.native.click()
        self.settle()

    def layer(self, role):
        return self.workspace.target.find(role)

    def mask(self, role="vessels"):
        return np.asarray(self.layer(role).data) > 0

    def paint(self, labels):
        where = np.nonzero(labels)
        self.layer("strokes").data_setitem(where, labels[where])
        self.settle()

    def drag(self, *points):
        """Send real mouse events through (y, x) positions of the image."""
        canvas = self.viewer.window._qt_viewer.canvas
        camera, middle = self.viewer.scene.camera, np.array(canvas.size) / 2
        pixels = (np.array(points) - camera.center[1:]) * camera.zoom + middle
        spots = [QPoint(round(x), round(y)) for y, x in pixels]
        self.qtbot.mousePress(canvas.native, Qt.MouseButton.LeftButton, pos=spots[0])
        for spot in spots[1:]:
            self.qtbot.mouseMove(canvas.native, spot)
            self.qtbot.wait(20)
        self.qtbot.mouseRelease(canvas.native, Qt.MouseButton.LeftButton, pos=spots[-1])
        self.settle()


@pytest.fixture
def user(make_napari_viewer, qtbot):
    user = User(make_napari_viewer(show=True), qtbot)
    yield user
    user.settle()
    user.workspace.close()


@pytest.fixture
def photo(user, eye):
    """The phantom, opened as anybody's image layer."""
    return user.viewer.add_image(eye.image, name="eye")
