"""Today's code beside the last release, which is taken from the repository's history."""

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

LAST = "e40cc9e"
HERE = Path(__file__).parent
SMALL, LARGE = SIZES[0], SIZES[2]
_SCRATCH = TemporaryDirectory()


@cache
def _last_release() -> Path:
    archive = Path(_SCRATCH.name, "last.zip")
    subprocess.run(["git", "archive", LAST, "-o", archive], cwd=HERE.parent, check=True)
    shutil.unpack_archive(archive, _SCRATCH.name)
    return Path(_SCRATCH.name)


def _as_last(work: Callable[[], object]) -> object:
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


def release_python() -> Iterator[Row]:
    def timed(job: str, size: str) -> float:
        return isolated(str(HERE / "library.py"), job, folder_of(size))[0]

    jobs = ("`segment`", "`measure`, a bare mask", "`measure`, a result of `segment`", "`evaluate`")
    for size in (SMALL, LARGE):
        for job in (*jobs, "`analyse`"):
            yield _row(job, size, _as_last(partial(timed, job, size)), timed(job, size))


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
                yield _row(job, size, _as_last(run), run())


def _into_new_folder(*arguments: object) -> float:
    with TemporaryDirectory() as folder:
        return command(*arguments, "-o", folder)[0]


def release_widgets() -> Iterator[Row]:
    for size in (SMALL, LARGE):
        first = partial(isolated, str(_last_release() / "benchmarks/viewer.py"), folder_of(size))
        then, now = _as_last(first)[0], isolated(str(HERE / "viewer.py"), folder_of(size))[0]
        for action in filter(then.__contains__, now):
            stalls = f"{then[action][1] * 1000:.0f} ms, now {now[action][1] * 1000:.0f} ms"
            yield _row(action, size, then[action][0], now[action][0]) | {"Longest stall": stalls}
