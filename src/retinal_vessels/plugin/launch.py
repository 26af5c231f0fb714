"""Opening napari from the command line."""

from pathlib import Path
from typing import Any

import napari

from retinal_vessels.arrays import Bytes
from retinal_vessels.methods.registry import DEFAULT_MODEL, load_model
from retinal_vessels.plugin.workspace import Workspace
from retinal_vessels.segmentation import Segmentation


def open_viewer() -> tuple[napari.Viewer, Any]:
    """Return a new viewer and its workflow panel."""
    viewer = napari.Viewer(title="Retinal Vessels")
    return viewer, viewer.window.add_plugin_dock_widget("napari-retinal-vessels", "Workflow")[1]


def show_path(path: Path | None) -> None:
    _, panel = open_viewer()
    if path:
        panel.stage("Open").open(path)
    napari.run()


def show_sample(image: Bytes, result: Segmentation) -> None:
    viewer, _ = open_viewer()
    viewer.add_image(image, name="retina")
    workspace = Workspace.of(viewer)
    list(workspace.show(workspace.current()[0], result, load_model(DEFAULT_MODEL)))
    napari.run()
