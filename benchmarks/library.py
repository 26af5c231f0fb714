"""Time and memory through Python. Each job runs in a process of its own."""

import json
import sys
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

from common import TIMED_SIZES, Row, cost, folder_of, isolated, model_file, seconds

import retinal_vessels as rv

Job = Callable[[Path], Callable[[], object]]
TENFOLD = ("600x400", "1897x1265", "6000x4000")


def _image(folder: Path) -> object:
    return rv.read_image(folder / "images/0.jpg")


def _reading(folder: Path) -> Callable[[], object]:
    return lambda: [(case.image, case.labels) for case in rv.open_dataset(folder)]


def _segmenting(model: str) -> Job:
    def job(folder: Path) -> Callable[[], object]:
        chosen = rv.load_model(folder.parent / model if model.endswith(".rvm") else model)
        return partial(rv.segment, _image(folder), chosen)

    return job


def _training(method: str) -> Job:
    def job(folder: Path) -> Callable[[], object]:
        strokes = rv.read_labels(folder.with_name(f"{folder.name}.png"))
        return partial(rv.train, [rv.Example(_image(folder), strokes)], method)

    return job


def _filtering(folder: Path) -> Callable[[], object]:
    return partial(rv.gabor_features, _image(folder)[..., 1])


def _scoring(folder: Path) -> Callable[[], object]:
    result, truth = rv.segment(_image(folder)), rv.read_mask(folder / "labels/0.png")
    return lambda: rv.evaluate(result, truth).to_dict()


def _measuring(folder: Path) -> Callable[[], object]:
    return partial(rv.measure, rv.read_mask(folder / "labels/0.png"))


JOBS: dict[str, Job] = {
    "Reading three photographs and their labels": _reading,
    "`segment`": _segmenting("default"),
    "`segment` with an SVM": _segmenting("svm.rvm"),
    "`segment` with a GMM": _segmenting("gmm.rvm"),
    "`segment` with `fcm`": _segmenting("fcm"),
    "`train` on strokes, `refine`": _training("refine"),
    "`train` on strokes, `svm`": _training("svm"),
    "`gabor_features`": _filtering,
    "`evaluate`": _scoring,
    "`measure`, a bare mask": _measuring,
    "`measure`, a result of `segment`": lambda at: partial(rv.measure, rv.segment(_image(at))),
    "`analyse`": lambda folder: partial(rv.analyse, _image(folder)),
}


def python() -> Iterator[Row]:
    def cell(name: str, size: str) -> str:
        taken, peak = isolated(__file__, name, folder_of(size))
        return cost((taken, peak))

    for method in ("svm", "gmm"):
        model_file(method)
    for name in JOBS:
        yield {"Job": name, **{size: cell(name, size) for size in TIMED_SIZES}}


def scaling() -> Iterator[Row]:
    for method in ("svm", "gmm"):
        model_file(method)
    for name, job in JOBS.items():
        costs = {size: _cost(job(folder_of(size))) for size in TENFOLD}
        yield {"Time, memory": name} | {
            f"{small} to {large}": ", ".join(
                f"{new / old:.1f}x" for old, new in zip(costs[small], costs[large], strict=True)
            )
            for small, large in pairwise(TENFOLD)
        }


def _cost(work: Callable[[], object]) -> tuple[float, int]:
    taken = seconds(work, 3)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return taken, peak


if __name__ == "__main__":
    call = JOBS[sys.argv[1]](Path(sys.argv[2]))
    print(json.dumps(seconds(call, 5 if seconds(call, 1) < 1 else 2)))
