"""Opening napari from the command line."""

import gc
from pathlib import Path

import napari
from qtpy.QtCore import QSize

from retinal_vessels.plugin.widgets.workflow import WorkflowWidget

_ROOMY = QSize(1366, 768)  # napari's first window leaves the photograph little room


def open_viewer() -> tuple[napari.Viewer, WorkflowWidget]:
    """Return a new viewer and its workflow panel."""
    viewer = napari.Viewer(title="Retinal Vessels")
    return viewer, viewer.window.add_plugin_dock_widget("napari-retinal-vessels", "Workflow")[1]


def show_path(path: Path | None) -> None:
    """Run napari in a process that is ours alone."""
    viewer, panel = open_viewer()
    screen, (*_, width, height) = panel.screen().availableSize(), viewer.window.geometry()
    wanted = _ROOMY.boundedTo(screen)
    viewer.window.resize(max(width, wanted.width()), max(height, wanted.height()))
    gc.freeze()  # napari collects garbage after each removed layer, and need not search all this
    if path:
        panel.stage("Open").open(path)
    napari.run()
