"""Take the docs' screenshots. On a server: xvfb-run -a -s "-screen 0 1400x900x24" python ...

The review picture shows HRF, from the folder that RETINAL_VESSELS_DATA names.
"""

import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from qtpy.QtWidgets import QApplication

import retinal_vessels as rv
from retinal_vessels.plugin.launch import open_viewer

FOLDER = Path(__file__).parents[1] / "docs" / "images"


def main(scratch: Path) -> None:
    viewer, panel = open_viewer()
    viewer.window.resize(1366, 768)
    browser = panel.stage("Open")

    def wait() -> None:
        quiet_since = time.monotonic()
        while time.monotonic() - quiet_since < 1:
            QApplication.processEvents()
            time.sleep(0.005)
            quiet_since = time.monotonic() if browser.link.busy else quiet_since

    def shoot(name: str) -> None:
        wait()
        picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False))
        picture.convert("RGB").save(FOLDER / f"{name}.jpg", quality=85)

    viewer.open_sample("napari-retinal-vessels", "retina")
    panel.stage("Segment").run()
    shoot("segment")

    train = panel.stage("Train classifier")
    train.brushes.pick("Vessel")
    train.brushes.trace((720, 505), (682, 645))
    wait()
    train.uncertainty.value = True
    viewer.scene.camera.center, viewer.scene.camera.zoom = (0, 640, 620), 1.1
    shoot("paint")
    train.uncertainty.value = False

    viewer.reset_view()
    measure = panel.stage("Measure")
    measure.run()
    wait()
    segments = measure.measured.segments
    measure.results.show_segment(
        int((segments["calibre"] * segments["length"]).idxmax()), centre=False
    )
    measure.results.tabs.setCurrentWidget(measure.results.profile.native)
    shoot("measure")

    viewer.layers.clear()
    photographs = Path(os.environ["RETINAL_VESSELS_DATA"], "HRF/images/0[1-4]_[gh].jpg")
    rv.run_batch(photographs, scratch / "results", measure=rv.MeasureSettings())
    browser.open(scratch / "results")
    for _ in range(3):
        wait()
        panel.stage("Review").accept()
    shoot("review")
    viewer.close()
    browser.link.close()


if __name__ == "__main__":
    with TemporaryDirectory() as home:
        os.environ["RETINAL_VESSELS_HOME"] = home
        main(Path(home))
