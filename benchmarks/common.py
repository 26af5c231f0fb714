"""What the benchmarks share: the data, and timing."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache, reduce
from operator import add
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image

import retinal_vessels as rv
from retinal_vessels.arrays import Bytes, Mask
from retinal_vessels.evaluation.centrelines import CentrelineCounts
from retinal_vessels.io.datasets import Case
from retinal_vessels.photograph.resample import resize

Row = dict[str, Any]
SIZES = ("565x584", "2048x2048", "3504x2336", "6000x4000")
TIMED_SIZES = (SIZES[0], *SIZES[2:])
_SCRATCH = TemporaryDirectory()


def data() -> Path:
    return Path(os.environ["RETINAL_VESSELS_DATA"]).resolve()


def cases(name: str) -> list[Case]:
    """Return a set's labelled cases, with the reference FOV masks where they are kept apart."""
    found = rv.open_dataset(data() / name).labelled()
    if (masks := data() / "fov" / name).exists():
        return [Case(**{**vars(case), "fov_file": masks / f"{case.name}.png"}) for case in found]
    return found


@cache
def photograph(size: str) -> tuple[Bytes, Mask]:
    """Return a photograph and its vessels. Beyond the first two sizes, one of HRF is resized."""
    case = cases({SIZES[0]: "DRIVE/test", SIZES[1]: "FIVES"}.get(size, "HRF"))[4]
    shape = [int(side) for side in size.split("x")[::-1]]
    return resize(case.image, shape), resize(np.uint8(255) * case.labels, shape) > 127


@cache
def trained(method: str, preset: str = "tuned") -> rv.Model[Any]:
    return rv.train(cases("DRIVE/training"), method, preset=preset)


@cache
def folder_of(size: str) -> Path:
    """Return a data set of a photograph and two mirror images. ``SIZE.png`` has its strokes."""
    from simulated import minute_of_strokes

    folder, (image, truth) = Path(_SCRATCH.name, size), photograph(size)
    for kind, suffix, array in (("images", "jpg", image), ("labels", "png", truth)):
        (folder / kind).mkdir(parents=True)
        for index, axes in enumerate(((), 0, 1)):
            Image.fromarray(np.flip(array, axes)).save(
                folder / kind / f"{index}.{suffix}", quality=95
            )
    Image.fromarray(minute_of_strokes(truth)).save(folder.with_name(f"{size}.png"))
    return folder


@cache
def model_file(method: str) -> Path:
    trained(method).save(path := Path(_SCRATCH.name, f"{method}.rvm"))
    return path


def centreline_f1(counts: Sequence[CentrelineCounts]) -> tuple[float, float, float]:
    """Return the pooled precision, recall and F1."""
    total = reduce(add, counts)
    precision = 1 - total.found_far_from_true / total.found
    recall = total.true_near_found / total.true
    return precision, recall, 2 * precision * recall / (precision + recall)


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """Return the median time, after one run that is not counted if there are several."""
    times = []
    for _ in range(repeats + (repeats > 1)):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times[-repeats:])


def process(*arguments: object) -> tuple[float, float]:
    """Run Python, and return its seconds and the peak megabytes of its largest process."""
    return _launch(arguments)[:2]


def isolated(script: str, *arguments: object) -> tuple[Any, float]:
    """Run a script, and return the JSON that it prints and its peak megabytes."""
    _, peak, printed = _launch((script, *arguments))
    return json.loads(printed), peak


def command(*arguments: object) -> tuple[float, float]:
    return process("-m", "retinal_vessels", *arguments)


def cost(measured: Sequence[float]) -> str:
    return f"{measured[0]:.2f} s, {measured[1]:.0f} MB"


def _launch(arguments: Sequence[object]) -> tuple[float, float, str]:
    # Through a small parent, because a child's peak starts at the size of what forked it.
    command = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    taken, peak, printed = subprocess.check_output(command, text=True).split(" ", 2)
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return float(taken), float(peak) * bytes_per_unit / 1e6, printed


_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
assert done.returncode == 0, done.stderr
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak, done.stdout)
"""
