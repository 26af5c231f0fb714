"""Opening napari from the command line."""

from pathlib import Path

import napari
from qtpy.QtCore import QSize
from qtpy.QtWidgets import QApplication

from retinal_vessels.plugin.layers.link import Link
from retinal_vessels.plugin.session import opening
from retinal_vessels.plugin.session.listing import Grading
from retinal_vessels.plugin.session.session import Session
from retinal_vessels.plugin.stage.jobs import background
from retinal_vessels.plugin.widgets.review.widget import ReviewWidget
from retinal_vessels.plugin.widgets.workflow import WorkflowWidget

_ROOMY = QSize(1366, 768)  # napari's first window leaves the photograph little room


def open_viewer() -> tuple[napari.Viewer, WorkflowWidget]:
    """Return a new viewer and its workflow panel."""
    viewer = napari.Viewer(title="Retinal Vessels")
    return viewer, viewer.window.add_plugin_dock_widget("napari-retinal-vessels", "Workflow")[1]


def open_masked(folder: Path, grading: Grading) -> tuple[napari.Viewer, ReviewWidget]:
    """Return a new viewer with Review alone, since every other widget shows names or numbers."""
    viewer = napari.Viewer(title="Retinal Vessels")
    link = Link.of(viewer)
    link.browser.grading = grading
    review = viewer.window.add_plugin_dock_widget("napari-retinal-vessels", "Review")[1]
    review.chooser.visible = False

    async def open_study() -> None:
        link.list_study(await background(opening.open_results, link.session, folder))

    review.job.start(open_study())
    return viewer, review


def show_path(
    path: Path | None,
    grader: str | None = None,
    reading: str | None = None,
    *,
    masked: bool = False,
    sample: int | None = None,
) -> None:
    """Run napari in a process that is ours alone."""
    Session.grader, Session.reading = grader, reading or Session.reading
    grading = Grading(masked, sample, Session.reading)
    if masked and path:
        viewer = open_masked(path, grading)[0]
    else:
        viewer, panel = open_viewer()
        Link.of(viewer).browser.grading = grading
        if path:
            panel.stage("Open").open(path)
    signature = Link.of(viewer).session.loose.ledger
    viewer.title += f": {signature.grader}, {signature.reading} reading"
    *_, width, height = viewer.window.geometry()
    wanted = _ROOMY.boundedTo(QApplication.primaryScreen().availableSize())
    viewer.window.resize(max(width, wanted.width()), max(height, wanted.height()))
    napari.run()
