"""Time and memory through Python and the command line."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import SIZES, Row, cases, command, cost, data, photograph, process, seconds, trained
from PIL import Image

import retinal_vessels as rv


def python() -> Iterator[Row]:
    def scored(size: str) -> Callable[[], object]:
        result = rv.segment(photograph(size)[0])
        return lambda: rv.evaluate(result, photograph(size)[1]).to_dict()

    def segmenting(model: object, **options: bool) -> Callable[[str], Callable[[], object]]:
        return lambda size: partial(rv.segment, photograph(size)[0], model, **options)

    jobs = {
        "`segment`, `default`": (segmenting("default"), "0.25; -; 0.6"),
        "The same, best": (segmenting("default", best=True), ""),
        "`segment`, SVM": (segmenting(trained("svm")), "0.6; -; 1.2"),
        "`segment`, GMM": (segmenting(trained("gmm")), "0.6; -; 1.2"),
        "`segment`, `fcm`": (segmenting("fcm"), "0.6; -; 1.2"),
        "`segment`, `fcm-paper`": (segmenting("fcm-paper"), ""),
        "`gabor_features`": (lambda s: partial(rv.gabor_features, photograph(s)[0][..., 1]), ""),
        "`evaluate`, with centrelines": (scored, ""),
        "`measure`": (lambda size: partial(rv.measure, photograph(size)[1]), "0.15; -; 0.8"),
    }
    for name, (job, target) in jobs.items():
        times = {size: f"{seconds(job(size), 5 if size == SIZES[0] else 2):.2f}" for size in SIZES}
        yield {"Seconds": name, **times, "Targets": target}


def commands() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        trained("svm").save(folder / "svm.rvm")
        for size in SIZES:
            image, truth = photograph(size)
            (folder / size).mkdir()
            Image.fromarray(image).save(folder / size / "eye.jpg", quality=95)
            Image.fromarray(truth).save(folder / size / "eye_label.png")
        out = "-o", folder / "out"
        jobs = {
            "`segment`": lambda at: ("segment", at / "eye.jpg", "-o", at / "../a" / at.name),
            "`segment --measure`": lambda at: (*jobs["`segment`"](at), "--measure"),
            "`segment`, SVM": lambda at: (
                *jobs["`segment`"](at),
                "--overwrite",
                "--model",
                folder / "svm.rvm",
            ),
            "`evaluate`": lambda at: ("evaluate", at, "--model", "default"),
            "`measure`": lambda at: ("measure", at / "eye_label.png", *out),
        }
        for label, job in jobs.items():
            yield {
                "One file": label,
                **{size: cost(command(*job(folder / size))) for size in SIZES},
            }


def studies() -> Iterator[Row]:
    def row(job: str, measured: str, target: str = "") -> Row:
        return {"Whole process": job, "Measured": measured, "Target": target}

    yield row("`import retinal_vessels`", cost(process("-c", "import retinal_vessels")), "0.4 s")
    yield row("`--help`", cost(command("--help")), "0.4 s")
    opening = f"import retinal_vessels as rv; rv.open_dataset({str(data() / 'HRF')!r})"
    yield row("`open_dataset`, HRF", cost(process("-c", opening)))
    with TemporaryDirectory() as name:
        folder = Path(name)
        for count, target in ((20, "30 s, 1500 MB"), (200, "the same memory")):
            study = _repeated(folder, "DRIVE/training", count)
            taken = command("train", study, "-o", folder / "m.rvm", "--method", "svm")
            yield row(f"`train --method svm`, {count} DRIVE images", cost(taken), target)
        for name, count, target in (
            ("DRIVE/test", 200, "4 a second"),
            ("DRIVE/test", 2000, "the same, within 15%"),
            ("HRF", 40, "1.5 a second"),
        ):
            study = _repeated(folder, name, count)
            taken, peak = command("segment", study / "images", "-o", study / "out")
            measured = f"{count / taken:.1f} a second, {peak:.0f} MB"
            yield row(f"`segment`, {count} images of {name}", measured, target)


def _repeated(root: Path, name: str, count: int) -> Path:
    """Return a data set of `count` links to another's files."""
    study = root / f"{name.replace('/', '-')}-{count}"
    for index, case in enumerate(np.resize(np.array(cases(name)), count)):
        for kind, file in (("images", case.image_file), ("labels", case.labels_file)):
            (study / kind).mkdir(parents=True, exist_ok=True)
            (study / kind / f"{index}{file.suffix}").symlink_to(file)
    return study
