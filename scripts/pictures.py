"""Take the docs' screenshots. On a server: xvfb-run -a -s "-screen 0 1400x900x24" python ...

The review picture shows HRF, from the folder that RETINAL_VESSELS_DATA names.
"""

import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from qtpy.QtWidgets import QApplication
from scipy import ndimage
from skimage.morphology import skeletonize

import retinal_vessels as rv
from retinal_vessels.arrays import Bytes
from retinal_vessels.plugin.launch import open_viewer

FOLDER = Path(__file__).parents[1] / "docs" / "images"


def simulated_strokes(image: Bytes) -> Bytes:
    """Paint some vessels that the built-in network finds, and some background between them."""
    mask, strokes = rv.segment(image).mask, np.zeros(image.shape[:2], np.uint8)
    for top in range(300, 1200, 200):
        strokes[top : top + 10, 500:1000] = 2
    strokes[ndimage.binary_dilation(mask, iterations=3)] = 0
    lines = ndimage.binary_dilation(skeletonize(mask))
    strokes[250:500, 450:800][lines[250:500, 450:800]] = 1
    return strokes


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
    panel.stage("Gabor features")(contrast="flatten background", bank="tuned")
    viewer.dims.set_current_step(0, 2)
    shoot("gabor")

    train = panel.stage("Train classifier")
    train.features.value = "tuned"
    train.tools.pick("Vessel")
    wait()
    strokes = viewer.layers["retina strokes"]
    strokes.data = simulated_strokes(viewer.layers["retina"].data)
    shoot("paint")

    panel.stage("Segment")(model="default")
    panel.stage("Train classifier").tools.pick("Trace")
    viewer.scene.camera.center, viewer.scene.camera.zoom = (0, 680, 600), 2
    wait()
    train.tools.release("Trace", [(720, 505)])
    train.tools.mask.point_at((682, 645))
    shoot("trace")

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
    panel.stage("Review").trunks.toggle()
    shoot("review")
    viewer.close()
    browser.link.close()


if __name__ == "__main__":
    with TemporaryDirectory() as home:
        os.environ["RETINAL_VESSELS_HOME"] = home
        main(Path(home))
