"""Time through the widgets, in a real window. On a server, run it under ``xvfb-run``."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import napari
import numpy as np
from common import SIZES, Row, cases, photograph, process, seconds
from qtpy.QtWidgets import QApplication
from skimage.feature import multiscale_basic_features
from skimage.morphology import skeletonize
from sklearn.ensemble import RandomForestClassifier

from retinal_vessels.arrays import Bytes, Mask
from retinal_vessels.plugin.widgets.workflow import STAGES, WorkflowWidget


@contextmanager
def _panel() -> Iterator[tuple[Any, WorkflowWidget]]:
    """The window is not shown, so that software drawing does not count as our time."""
    with TemporaryDirectory() as home:
        os.environ["RETINAL_VESSELS_HOME"] = home
        viewer = napari.Viewer(show=False)
        panel = WorkflowWidget(viewer)
        viewer.window.add_dock_widget(panel)
        yield viewer, panel
        panel.stage("Open").workspace.close()
        viewer.close()


def _until(action: Callable[[], object], done: Callable[[], bool]) -> tuple[float, float]:
    """Return the seconds until `done`, and the longest time that the GUI thread was held."""
    times = [time.perf_counter()]
    action()
    while True:
        times.append(time.perf_counter())
        if done():
            return times[-1] - times[0], max(b - a for a, b in pairwise(times))
        time.sleep(0.001)
        QApplication.processEvents()


def _strokes(truth: Mask) -> Bytes:
    """Simulate a minute of painting: some centrelines, and some bands of background."""
    height, width = truth.shape
    labels, middle = np.zeros(truth.shape, np.uint8), slice(width // 3, 2 * width // 3)
    labels[height // 4 : -height // 4 : height // 20, middle] = 2
    labels[truth] = 0
    band = slice(height // 4, height // 4 + height // 10)
    labels[band][skeletonize(truth[band])] = 1
    return labels


def widgets() -> Iterator[Row]:
    rows: dict[str, Row] = {}
    for size in SIZES:
        with _panel() as (viewer, panel):
            image, truth = photograph(size)
            viewer.add_image(image)
            viewer.add_labels(truth.astype(np.uint8))
            for name in (
                "Segment",
                "Preprocess",
                "Gabor features",
                "FCM clustering",
                "Evaluate",
                "Measure",
            ):
                stage = panel.stage(name)
                stage.refresh()
                taken, stall = _until(stage.run, lambda stage=stage: not stage.job.busy)
                rows.setdefault(name, {"First click": name})[size] = (
                    f"{taken:.2f} s ({stall * 1000:.0f} ms)"
                )
    yield from rows.values()


def painting() -> Iterator[Row]:
    image, truth = photograph(SIZES[0])
    labels = _strokes(truth)

    def forest() -> None:
        features = multiscale_basic_features(image, channel_axis=-1)
        fitted = RandomForestClassifier(100, n_jobs=-1).fit(
            features[labels > 0], labels[labels > 0]
        )
        fitted.predict_proba(features.reshape(labels.size, -1))

    rows = {
        "forest": {
            "Stroke to layer": "scikit-image features + random forest",
            SIZES[0]: f"{seconds(forest, 2):.2f} s",
        }
    }
    for size in SIZES:
        rows["forest"].setdefault(size, "")
        with _panel() as (viewer, panel):
            image, truth = photograph(size)
            viewer.add_image(image)
            train = panel.stage("Train classifier")
            layer = train.brushes.strokes()[1]
            layer.data = _strokes(truth)
            spots = np.argwhere(truth)[:: int(truth.sum() / 20)][4:].tolist()
            for method in ("refine", "svm", "gmm"):
                train.method.value = method
                _until(train.run, lambda train=train: not train.job.busy)
                times = []
                for _ in range(5):
                    before = train.workspace.shown
                    paint = partial(layer.paint, spots.pop(), 1)
                    times.append(
                        _until(paint, lambda t=train, old=before: t.workspace.shown is not old)
                    )
                taken, stalls = zip(*times, strict=True)
                text = f"{median(taken):.3f} s ({max(stalls) * 1000:.0f} ms)"
                rows.setdefault(method, {"Stroke to layer": f"`{method}`"})[size] = text
    yield from (*list(rows.values())[1:], rows["forest"])


def sessions() -> Iterator[Row]:
    with _panel() as (_, panel):
        slowest = max(seconds(partial(panel.stage, name), 1) for name in STAGES)
        whole = seconds(partial(WorkflowWidget, panel.stage("Open").viewer), 1)
    yield {
        "In the viewer": "Opening the slowest widget",
        "Measured": f"{max(slowest, whole):.2f} s",
        "Target": "0.5 s",
    }
    measured = f"{process(__file__)[1]:.0f} MB"
    yield {
        "In the viewer": "Opening, painting and saving 50 HRF images",
        "Measured": measured,
        "Target": "3000 MB",
    }


def _paint_fifty() -> None:
    with _panel() as (_, panel), TemporaryDirectory() as folder:
        sources = np.resize(np.array(cases("HRF")), 50)
        for index, case in enumerate(sources):
            Path(folder, f"{index:02}.jpg").symlink_to(case.image_file)
        browser, train = panel.stage("Open"), panel.stage("Train classifier")
        _until(partial(browser.open, Path(folder)), lambda: not browser.job.busy)
        for index, case in enumerate(sources):
            _until(partial(browser.go_to, index), lambda: not browser.job.busy)
            train.brushes.strokes()[1].data = _strokes(case.labels)
            _until(train.run, lambda: not train.job.busy)
        assert train.workspace.project.model.card["photographs"] == 50
        _until(partial(browser.save, Path(folder, "p.rvproj")), lambda: not browser.saving.busy)


if __name__ == "__main__":
    _paint_fifty()
