"""Opening napari from the command line."""

from pathlib import Path

import napari

from retinal_vessels.plugin.widgets.workflow import WorkflowWidget


def open_viewer() -> tuple[napari.Viewer, WorkflowWidget]:
    """Return a new viewer and its workflow panel."""
    viewer = napari.Viewer(title="Retinal Vessels")
    return viewer, viewer.window.add_plugin_dock_widget("napari-retinal-vessels", "Workflow")[1]


def show_path(path: Path | None) -> None:
    _, panel = open_viewer()
    if path:
        panel.stage("Open").open(path)
    napari.run()
