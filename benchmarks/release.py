"""Today's code beside the last release, which is taken from the repository's history."""

import compileall
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import TypeVar
from unittest.mock import patch

import numpy as np
from command_line import repeated
from common import SIZES, Row, command, folder_of, isolated
from library import JOBS

T = TypeVar("T")

LAST = "e40cc9e"
HERE = Path(__file__).parent
SMALL, LARGE = SIZES[0], SIZES[2]
_SCRATCH = TemporaryDirectory()


@cache
def _last_release() -> Path:
    archive = Path(_SCRATCH.name, "last.zip")
    subprocess.run(["git", "archive", LAST, "-o", archive], cwd=HERE.parent, check=True)
    shutil.unpack_archive(archive, _SCRATCH.name)
    compileall.compile_dir(Path(_SCRATCH.name, "src"), quiet=1)  # as an installed one would be
    return Path(_SCRATCH.name)


def _as_last(work: Callable[[], T]) -> T:
    """Have the processes that `work` starts import the last release."""
    with patch.dict(os.environ, PYTHONPATH=str(_last_release() / "src")):
        return work()


def _row(job: str, size: str, then: float, now: float) -> Row:
    return {
        "Job": job,
        "Photograph": size,
        LAST: f"{then:.3f} s",
        "Now": f"{now:.3f} s",
        "Faster by": f"{then / now:.2f}x",
    }


def _in_turns(work: Callable[[Path], float], rounds: int) -> tuple[float, float]:
    """Return the median seconds then and now. `work` is given the folder of each one's scripts."""
    earlier = partial(work, _last_release() / "benchmarks")
    then, now = zip(*((_as_last(earlier), work(HERE)) for _ in range(rounds)), strict=True)
    return median(then), median(now)


def release_python() -> Iterator[Row]:
    def timed(job: str, size: str, scripts: Path) -> float:
        return isolated(str(scripts / "library.py"), job, folder_of(size))[0]

    # The release trains the models, since it cannot open all of today's.
    for method in ("svm", "gmm"):
        model = folder_of(SMALL).with_name(f"{method}.rvm")
        _as_last(partial(command, "train", folder_of(SMALL), "--method", method, "-o", model))
    for size in (SMALL, LARGE):
        for job in JOBS:
            yield _row(job, size, *_in_turns(partial(timed, job, size), 1))


def release_commands() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        for size, data_set, count in ((SMALL, "DRIVE/test", 60), (LARGE, "HRF", 20)):
            study = repeated(Path(name), data_set, count) / "images"
            one, mask = folder_of(size) / "images/0.jpg", folder_of(size) / "labels/0.png"
            for job, (rounds, *arguments) in {
                "`segment`, one file": (9, "segment", one),
                "`segment --measure`, one file": (9, "segment", one, "--measure"),
                "`measure`, one mask": (9, "measure", mask),
                f"`segment`, {count} files": (3, "segment", study),
                f"`segment --measure`, {count} files": (3, "segment", study, "--measure"),
            }.items():
                yield _row(job, size, *_in_turns(partial(_into_new_folder, arguments), rounds))


def _into_new_folder(arguments: Sequence[object], _: Path) -> float:
    with TemporaryDirectory() as folder:
        return command(*arguments, "-o", folder)[0]


def release_widgets() -> Iterator[Row]:
    for size, rounds in ((SMALL, 5), (LARGE, 3)):
        last = partial(isolated, str(_last_release() / "benchmarks/viewer.py"), folder_of(size))
        today = partial(isolated, str(HERE / "viewer.py"), folder_of(size))
        runs = [(_as_last(last)[0], today()[0]) for _ in range(rounds)]
        for action in filter(runs[0][0].__contains__, runs[0][1]):
            times = [(then[action], now[action]) for then, now in runs]
            (then, its_stall), (now, stall) = np.median(times, axis=0)
            stalls = f"{its_stall * 1000:.0f} ms, now {stall * 1000:.0f} ms"
            yield _row(action, size, then, now) | {"Longest stall": stalls}
