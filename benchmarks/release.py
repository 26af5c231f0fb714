"""Today's code beside the first release, which is taken from the repository's history."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from command_line import repeated
from common import SIZES, Row, command, folder_of, isolated

FIRST = "7a472f9"
HERE = Path(__file__).parent
SMALL, LARGE = SIZES[0], SIZES[2]
_SCRATCH = TemporaryDirectory()


@cache
def _first_release() -> Path:
    archive = Path(_SCRATCH.name, "first.zip")
    subprocess.run(["git", "archive", FIRST, "-o", archive], cwd=HERE.parent, check=True)
    shutil.unpack_archive(archive, _SCRATCH.name)
    return Path(_SCRATCH.name)


def _as_first(work: Callable[[], object]) -> object:
    """Have the processes that `work` starts import the first release."""
    with patch.dict(os.environ, PYTHONPATH=str(_first_release() / "src")):
        return work()


def _row(job: str, size: str, then: float, now: float) -> Row:
    return {
        "Job": job,
        "Photograph": size,
        FIRST: f"{then:.3f} s",
        "Now": f"{now:.3f} s",
        "Faster by": f"{then / now:.2f}x",
    }


def release_python() -> Iterator[Row]:
    def timed(job: str, size: str) -> float:
        return isolated(str(HERE / "library.py"), job, folder_of(size))[0]

    jobs = ("`segment`", "`measure`, a bare mask", "`measure`, a result of `segment`", "`evaluate`")
    for size in (SMALL, LARGE):
        then = {}
        for job in jobs:
            then[job] = _as_first(partial(timed, job, size))
            yield _row(job, size, then[job], timed(job, size))
        both = then[jobs[0]] + then[jobs[2]]
        yield _row(
            "`analyse`, against `segment` and `measure`", size, both, timed("`analyse`", size)
        )


def release_commands() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        for size, data_set, count in ((SMALL, "DRIVE/test", 60), (LARGE, "HRF", 20)):
            study = repeated(Path(name), data_set, count) / "images"
            one, mask = folder_of(size) / "images/0.jpg", folder_of(size) / "labels/0.png"
            for job, arguments in {
                "`segment`, one file": ("segment", one),
                "`measure`, one mask": ("measure", mask),
                f"`segment`, {count} files": ("segment", study),
                f"`segment --measure`, {count} files": ("segment", study, "--measure"),
            }.items():
                run = partial(_into_new_folder, *arguments)
                yield _row(job, size, _as_first(run), run())


def _into_new_folder(*arguments: object) -> float:
    with TemporaryDirectory() as folder:
        return command(*arguments, "-o", folder)[0]


def release_widgets() -> Iterator[Row]:
    for size in (SMALL, LARGE):
        first = partial(isolated, str(_first_release() / "benchmarks/viewer.py"), folder_of(size))
        then, now = _as_first(first)[0], isolated(str(HERE / "viewer.py"), folder_of(size))[0]
        for action in filter(then.__contains__, now):
            stalls = f"{then[action][1] * 1000:.0f} ms, now {now[action][1] * 1000:.0f} ms"
            yield _row(action, size, then[action][0], now[action][0]) | {"Longest stall": stalls}
