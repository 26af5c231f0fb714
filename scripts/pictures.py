"""Take the docs' screenshots. On a server: xvfb-run -a -s "-screen 0 1400x900x24" python ..."""

import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image
from qtpy.QtWidgets import QApplication

from retinal_vessels.plugin.launch import open_viewer

FOLDER = Path(__file__).parents[1] / "docs" / "images"


def wait(stage: Any) -> None:
    quiet_since = time.monotonic()
    while time.monotonic() - quiet_since < 1:
        QApplication.processEvents()
        time.sleep(0.005)
        quiet_since = time.monotonic() if stage.job.busy else quiet_since


def main() -> None:
    viewer, panel = open_viewer()
    viewer.window.resize(1366, 768)

    def shoot(name: str, stage: Any) -> None:
        wait(stage)
        picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False))
        picture.convert("RGB").save(FOLDER / f"{name}.jpg", quality=85)

    viewer.open_sample("napari-retinal-vessels", "retina")
    segment = panel.stage("Segment")
    segment.run()
    shoot("segment", segment)

    train = panel.stage("Train classifier")
    train.brushes.pick("Vessel")
    train.brushes.trace((720, 505), (682, 645))
    wait(train.brushes)
    train.doubt.value = True
    viewer.scene.camera.center, viewer.scene.camera.zoom = (0, 640, 620), 1.1
    shoot("paint", train)
    train.doubt.value = False

    viewer.reset_view()
    measure = panel.stage("Measure")
    measure.disc_button.native.click()
    wait(measure)
    target = measure.workspace.target
    target.find("optic disc").add_ellipses([[648, 225], [90, 90]])
    target.find("vessels").visible = False
    wait(measure)
    measure.run()
    wait(measure)
    panel.verticalScrollBar().setValue(panel.verticalScrollBar().maximum())
    shoot("measure", measure)
    measure.workspace.close()
    viewer.close()


if __name__ == "__main__":
    with TemporaryDirectory() as home:
        os.environ["RETINAL_VESSELS_HOME"] = home
        main()
