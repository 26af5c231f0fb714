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
from common import (
    SIZES,
    TIMED_SIZES,
    Row,
    cases,
    data,
    folder_of,
    isolated,
    photograph,
    process,
    seconds,
)
from qtpy.QtWidgets import QApplication
from simulated import minute_of_strokes
from study_costs import MANY, hrf_study, large_study

import retinal_vessels as rv
from retinal_vessels.plugin.layers.link import Link
from retinal_vessels.plugin.widgets.review.widget import ReviewWidget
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
        panel.stage("Open").link.close()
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
    with TemporaryDirectory() as name, _panel() as (_, panel):
        out = Path(name)

        def timed(label: str, action: Callable[..., object], *arguments: object) -> None:
            quiet.append(False)
            times[label] = _until(partial(action, *arguments), idle)

        def idle() -> bool:
            quiet.append(not link.working)
            return all(quiet)  # for several turns, since one job may start another

        quiet: deque[bool] = deque(maxlen=6)

        stages = {name: panel.stage(name) for name in ("Open", *STAGES)}
        browser, train, reviewer = (stages[name] for name in ("Open", "Train classifier", "Review"))
        link, batch = browser.link, browser.batch
        _until(partial(quiet.append, False), idle)  # the widgets are laid out
        timed("Open a folder", browser.open, folder)
        timed("Segment", stages["Segment"].run)
        timed("Move the threshold", setattr, stages["Segment"].threshold, "value", 0.4)
        timed("Next photograph", link.browser.step, 1)
        timed("Pick a brush", train.tools.pick, "Vessel")
        timed("Import a mask, and train", train.import_labels, folder / "labels/1.png")
        timed("Show uncertainty", setattr, train.uncertainty, "value", True)
        timed("Rank the features", setattr, train.learnt.fold, "is_open", True)
        timed("Show a feature", train.learnt.show_feature, 0)
        train.learnt.fold.is_open = False
        middle = np.array(link.target.group.shape) / 2
        timed("Pick Trace", train.tools.pick, "Trace")
        timed("Trace", train.tools.mask.trace, tuple(middle), tuple(1.2 * middle))
        timed("Delete a branch", train.tools.mask.delete_at, tuple(1.1 * middle))
        timed("Delete specks", train.tools.specks_button.clicked.emit)
        timed("Undo", train.tools.undo)
        timed("Export", reviewer.export, out)
        for name in ("Evaluate", "Measure", "Preprocess", "Gabor features", "FCM clustering"):
            timed(name, stages[name].run)
        timed("Save the project", browser.save, out / "p.rvproj")
        timed("Next, with all layers open", link.browser.step, 1)
        timed("Open the project", browser.open, out / "p.rvproj")
        batch.inputs.value, batch.output.value = folder, out / "batch"
        timed("Batch of three", batch.run)
        timed("Next eye of the study", link.browser.step, 1)
    return times


def painting() -> Iterator[Row]:
    from skimage.feature import multiscale_basic_features
    from sklearn.ensemble import RandomForestClassifier

    image, truth = photograph(SIZES[0])
    labels = minute_of_strokes(truth)
    features = multiscale_basic_features(
        image, channel_axis=-1
    )  # kept between strokes, as ours are

    def forest() -> None:
        fitted = RandomForestClassifier(100, n_jobs=-1).fit(
            features[labels > 0], labels[labels > 0]
        )
        fitted.predict_proba(features.reshape(labels.size, -1))

    rows = {
        "forest": {
            "Stroke to layer": "Random forest on kept scikit-image features, without the viewer",
            SIZES[0]: f"{seconds(forest, 2):.2f} s",
        }
    }
    for size in SIZES:
        rows["forest"].setdefault(size, "")
        with _panel() as (viewer, panel):
            image, truth = photograph(size)
            viewer.add_image(image)
            train = panel.stage("Train classifier")
            layer = train.link.layer("strokes")
            layer.data = minute_of_strokes(truth)
            spots = np.argwhere(truth)[:: int(truth.sum() / 20)][4:].tolist()
            for method in ("svm", "gmm", "refine"):
                train.method.value = method
                _until(train.run, lambda train=train: not train.job.busy)
                times = []
                for _ in range(5):
                    before = train.session.training.model
                    paint = partial(layer.paint, spots.pop(), 1)
                    times.append(
                        _until(
                            paint,
                            lambda t=train, old=before: (
                                t.session.training.model is not old and not t.job.busy
                            ),
                        )
                    )
                taken, stalls = zip(*times, strict=True)
                text = f"{median(taken):.3f} s ({max(stalls) * 1000:.0f} ms)"
                rows.setdefault(method, {"Stroke to layer": f"`{method}`"})[size] = text
    yield from (*list(rows.values())[1:], rows["forest"])


def preview() -> Iterator[Row]:
    """Time from a move of the pointer until the layer holds the trace that leads there."""
    for size in TIMED_SIZES:
        with _panel() as (viewer, panel):
            image, truth = photograph(size)
            viewer.add_image(image)
            panel.stage("Segment")()
            tools = panel.stage("Review").tools
            link = Link.of(viewer)
            _until(partial(tools.pick, "Trace"), lambda link=link: not link.busy)
            points = np.argwhere(truth & link.current()[1].fov).astype(float)
            start = points[len(points) // 2]
            tools.release("Trace", [tuple(start)])
            layer, row = link.target.group.layers["tool"], {"Trace's preview": size}
            distances = np.hypot(*(points - start).T) / min(truth.shape)
            for share in (0.1, 0.25, 0.5):
                times = []
                for point in points[np.argsort(np.abs(distances - share))[:200:10]]:
                    move, drawn = partial(tools.mask.point_at, tuple(point)), layer.data
                    times.append(_until(move, lambda a=layer, b=drawn: a.data is not b)[0])
                row[f"Over {share:.0%} of the height"] = f"{median(times) * 1000:.0f} ms"
            yield row


def sessions() -> Iterator[Row]:
    with _panel() as (_, panel):
        slowest = max(seconds(partial(panel.stage, name), 1) for name in STAGES)
        whole = seconds(partial(WorkflowWidget, panel.stage("Open").viewer), 1)
    yield {
        "In the viewer": "Opening the slowest widget",
        "Measured": f"{max(slowest, whole):.2f} s",
    }
    measured = f"{process(__file__)[1]:.0f} MB"
    yield {
        "In the viewer": "Opening, painting and saving 50 HRF images",
        "Measured": measured,
    }


def review() -> Iterator[Row]:
    def row(job: str, measured: str) -> Row:
        return {"Reviewing": job, "Measured": measured}

    with TemporaryDirectory() as drive:
        rv.run_batch(data() / "DRIVE/test", drive, measure=rv.MeasureSettings())
        folders = {"565x584": Path(drive), "3504x2336": hrf_study()[0]}
        for name, folder in (folders | {f"{MANY:,} eyes": large_study() / "out"}).items():
            with _panel() as (_, panel):
                link, reviewer = panel.stage("Open").link, panel.stage("Review")
                opening = partial(panel.stage("Open").open, folder)
                first = _until(opening, lambda link=link: link.target is not None)[0]
                steps = [_accept(link, reviewer) for _ in range(12)]
                sorting = seconds(partial(reviewer.eyes.sort, "avr"))
            yield row(f"Opening a study, {name}", f"{first:.2f} s")
            yield row(f"From accepting an eye to the next, {name}", f"{median(steps):.3f} s")
        yield row(f"Sorting the list, {MANY:,} eyes", f"{sorting:.3f} s")


def _accept(link: Link, reviewer: ReviewWidget) -> float:
    """Look at an eye for a second, and return the time that it then takes to show the next."""
    until = time.perf_counter() + 1
    _until(link.sync, lambda: time.perf_counter() > until)
    return _until(reviewer.accept, lambda: not link.browser.wanted)[0]


def _paint_fifty() -> None:
    with TemporaryDirectory() as folder, _panel() as (_, panel):
        sources = np.resize(np.array(cases("HRF")), 50)
        for index, case in enumerate(sources):
            Path(folder, f"{index:02}.jpg").symlink_to(case.image_file)
        browser, train = panel.stage("Open"), panel.stage("Train classifier")
        link = browser.link
        _until(partial(browser.open, Path(folder)), lambda: not link.busy)
        ids = link.browser.listing.rows.table.ids
        for index, case in enumerate(sources):
            _until(partial(link.browser.go_to, ids[index]), lambda: not link.browser.wanted)
            link.layer("strokes").data = minute_of_strokes(case.labels)
            _until(train.run, lambda: not train.job.busy)
        # A photograph that comes twice trains only once.
        assert train.session.training.model.card["photographs"] == len(cases("HRF"))
        _until(partial(browser.save, Path(folder, "p.rvproj")), lambda: not browser.saving.busy)


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(_walk_through(Path(sys.argv[1]))))
    else:
        _paint_fifty()
