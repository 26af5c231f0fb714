"""What the benchmarks share: the data, timing, and simulated strokes."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from scipy import ndimage
from skimage.morphology import skeletonize

import retinal_vessels as rv
from retinal_vessels.arrays import Bytes, Mask
from retinal_vessels.io.datasets import Case
from retinal_vessels.preprocess.resample import resize

Row = dict[str, Any]
SIZES = ("565x584", "2048x2048", "3504x2336", "6000x4000")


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
    """Return a photograph and its vessels. The largest is an HRF one, enlarged."""
    case = cases({SIZES[0]: "DRIVE/test", SIZES[1]: "FIVES"}.get(size, "HRF"))[4]
    shape = [int(side) for side in size.split("x")[::-1]]
    return resize(case.image, shape), resize(np.uint8(255) * case.labels, shape) > 127


@cache
def trained(method: str, preset: str = "tuned") -> rv.Model[Any]:
    return rv.train(cases("DRIVE/training"), method, preset=preset)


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
    # Through a small parent, because a child's peak starts at the size of what forked it.
    command = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    taken, peak = map(float, subprocess.check_output(command).split())
    return taken, _megabytes(peak)


def command(*arguments: object) -> tuple[float, float]:
    return process("-m", "retinal_vessels", *arguments)


def cost(measured: Sequence[float]) -> str:
    return f"{measured[0]:.2f} s, {measured[1]:.0f} MB"


def corrective_strokes(mask: Mask, truth: Mask, fov: Mask, count: int = 20) -> Bytes:
    """Simulate strokes along the centrelines of the largest errors."""
    missed, first = ndimage.label(truth & ~mask & fov, np.ones((3, 3)))
    false, _ = ndimage.label(mask & ~truth & fov, np.ones((3, 3)))
    errors = np.where(false, false + first, missed)
    strokes = np.zeros(mask.shape, np.uint8)
    for error in np.argsort(-np.bincount(errors.ravel())[1:])[:count] + 1:
        strokes[skeletonize(errors == error)] = 1 if error <= first else 2
    return strokes


def _megabytes(peak: float) -> float:
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
assert done.returncode == 0, done.stderr
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
