"""Time and memory through the command line."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import TIMED_SIZES, Row, cases, command, cost, data, folder_of


def commands() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        for label, job in _COMMANDS.items():
            costs = {size: command(*job(folder_of(size), Path(name, size))) for size in TIMED_SIZES}
            yield {"Command": label, **{size: cost(costs[size]) for size in TIMED_SIZES}}


def _segment(*options: object) -> Callable[[Path, Path], tuple[object, ...]]:
    return lambda at, out: ("segment", at / "images/0.jpg", "-o", out, "--overwrite", *options)


_COMMANDS: dict[str, Callable[[Path, Path], tuple[object, ...]]] = {
    "`segment`": _segment(),
    "`segment --measure`": _segment("--measure"),
    "`measure`": lambda at, out: ("measure", at / "labels/0.png", "-o", out),
    "`evaluate`, three files": lambda at, out: ("evaluate", at, "--model", "default"),
    "`train`, SVM, three files": lambda at, out: ("train", at, "-o", out / "model.rvm"),
}


_BATCHES = (
    ("DRIVE/test", 100, ()),
    ("HRF", 30, ()),
    ("DRIVE/test", 40, ("--measure",)),
    ("DRIVE/test", 200, ("--measure",)),
    ("HRF", 30, ("--measure",)),
)


def studies() -> Iterator[Row]:
    def row(job: str, measured: str) -> Row:
        return {"Whole process": job, "Measured": measured}

    yield row("`--help`", cost(command("--help")))
    with TemporaryDirectory() as folder:
        training = ("train", data() / "DRIVE/training", "-o", Path(folder, "m.rvm"))
        yield row(
            "`train --method svm` on 20 of DRIVE", cost(command(*training, "--method", "svm"))
        )
        for name, count, options in _BATCHES:
            study = repeated(Path(folder), name, count)
            taken, peak = command("segment", study / "images", "-o", study / "out", *options)
            job = f"`{' '.join(('segment', *options))}` on {count} of {name}"
            yield row(job, f"{count / taken:.1f} a second, {peak:.0f} MB")
            shutil.rmtree(study)


def repeated(root: Path, name: str, count: int) -> Path:
    """Return a data set of `count` links to another's files."""
    study = root / f"{name.replace('/', '-')}-{count}"
    for index, case in enumerate(np.resize(np.array(cases(name)), count)):
        for kind, file in (("images", case.image_file), ("labels", case.labels_file)):
            (study / kind).mkdir(parents=True, exist_ok=True)
            (study / kind / f"{index}{file.suffix}").symlink_to(file)
    return study
