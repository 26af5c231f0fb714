"""Opening napari from the command line."""

from pathlib import Path

import napari
from qtpy.QtCore import QSize

from retinal_vessels.plugin.layers.link import Link
from retinal_vessels.plugin.session import Session
from retinal_vessels.plugin.widgets.workflow import WorkflowWidget

_ROOMY = QSize(1366, 768)  # napari's first window leaves the photograph little room


def open_viewer() -> tuple[napari.Viewer, WorkflowWidget]:
    """Return a new viewer and its workflow panel."""
    viewer = napari.Viewer(title="Retinal Vessels")
    return viewer, viewer.window.add_plugin_dock_widget("napari-retinal-vessels", "Workflow")[1]


def show_path(path: Path | None, grader: str | None = None, reading: str | None = None) -> None:
    """Run napari in a process that is ours alone."""
    Session.grader, Session.reading = grader, reading or Session.reading
    viewer, panel = open_viewer()
    signature = Link.of(viewer).session.loose.ledger
    viewer.title += f": {signature.grader}, {signature.reading} reading"
    screen, (*_, width, height) = panel.screen().availableSize(), viewer.window.geometry()
    wanted = _ROOMY.boundedTo(screen)
    viewer.window.resize(max(width, wanted.width()), max(height, wanted.height()))
    if path:
        panel.stage("Open").open(path)
    napari.run()
