"""Time through the widgets, in a real window. On a server, run it under ``xvfb-run``."""

import json
import os
import sys
import time
from collections import deque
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
from common import SIZES, Row, cases, folder_of, isolated, photograph, process, seconds
from qtpy.QtWidgets import QApplication
from simulated import minute_of_strokes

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


def widgets() -> Iterator[Row]:
    runs = {size: isolated(__file__, folder_of(size)) for size in SIZES}
    for name in runs[SIZES[0]][0]:
        cells = {size: times[name] for size, (times, _) in runs.items()}
        yield {"Action": name, **{s: f"{t:.2f} s ({h * 1000:.0f})" for s, (t, h) in cells.items()}}
    yield {"Action": "Peak memory", **{size: f"{runs[size][1]:.0f} MB" for size in SIZES}}


def _walk_through(folder: Path) -> dict[str, tuple[float, float]]:
    """Do everything once, in the order that a user might."""
    times = {}
    with _panel() as (_, panel), TemporaryDirectory() as name:
        out = Path(name)

        def timed(label: str, action: Callable[..., object], *arguments: object) -> None:
            quiet.append(False)
            times[label] = _until(partial(action, *arguments), idle)

        def idle() -> bool:
            quiet.append(not any(job.busy for job in jobs))
            return all(quiet)  # for several turns, since one job may start another

        quiet: deque[bool] = deque(maxlen=6)

        stages = {name: panel.stage(name) for name in STAGES}
        browser, train, export, batch = (
            stages[name] for name in ("Open", "Train classifier", "Accept and export", "Batch")
        )
        jobs = [browser.saving, train.brushes.job, batch.opening, *(s.job for s in stages.values())]
        _until(partial(quiet.append, False), idle)  # the widgets are laid out
        timed("Open a folder", browser.open, folder)
        timed("Segment", stages["Segment"].run)
        timed("Move the threshold", setattr, stages["Segment"].threshold, "value", 0.4)
        timed("Next photograph", browser.go_to, 1)
        timed("Pick a brush", train.brushes.pick, "Vessel")
        timed("Import a mask, and refine", train.brushes.import_labels, folder / "labels/1.png")
        timed("Show uncertainty", setattr, train.doubt, "value", True)
        timed("Accept", export.accept)
        timed("Export", export.export, out)
        for name in ("Evaluate", "Measure", "Preprocess", "Gabor features", "FCM clustering"):
            timed(name, stages[name].run)
        timed("Save the project", browser.save, out / "p.rvproj")
        timed("Next, with all layers open, and refine", browser.go_to, 2)
        timed("Open the project", browser.open, out / "p.rvproj")
        batch.inputs.value, batch.output.value = folder, out / "batch"
        timed("Batch of three", batch.run)
    return times


def painting() -> Iterator[Row]:
    from skimage.feature import multiscale_basic_features
    from sklearn.ensemble import RandomForestClassifier

    image, truth = photograph(SIZES[0])
    labels = minute_of_strokes(truth)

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
            layer.data = minute_of_strokes(truth)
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
            train.brushes.strokes()[1].data = minute_of_strokes(case.labels)
            _until(train.run, lambda: not train.job.busy)
        assert train.workspace.project.model.card["photographs"] == 50
        _until(partial(browser.save, Path(folder, "p.rvproj")), lambda: not browser.saving.busy)


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(_walk_through(Path(sys.argv[1]))))
    else:
        _paint_fifty()
