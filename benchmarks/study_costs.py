"""A study at work: corrections, 50,000 records, the disk, and being killed."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import Row, command, cost, data, folder_of, isolated, seconds

import retinal_vessels as rv
from retinal_vessels.findings.origin import Place
from retinal_vessels.findings.record import Record
from retinal_vessels.io.files import file_stamp, stamp_of
from retinal_vessels.study.folder import make_folder, open_ledger
from retinal_vessels.study.storage.result_files import path_of

MANY = 50_000
_SITTINGS, _KILLS = 200, 8
_SCRATCH = TemporaryDirectory()


@cache
def hrf_study() -> tuple[Path, float]:
    """Return HRF's results, and the seconds that they took."""
    folder = Path(_SCRATCH.name, "hrf")
    return folder, command("segment", data() / "HRF", "-o", folder, "--measure")[0]


@cache
def large_study() -> Path:
    """Return a folder of `MANY` photographs and their results, all copies of one analysed eye.

    The files are hard links. Each eye has a verdict and a correction, which is a mask for one in
    ten. They lie in `_SITTINGS` logs.
    """
    root = Path(_SCRATCH.name, "large")
    first = Path(shutil.copy(folder_of("565x584") / "images/0.jpg", _SCRATCH.name))
    rv.run_batch(first, root / "seed", measure=rv.MeasureSettings())
    seed = open_ledger(root / "seed")
    record = seed.record(seed.store.ids()[0])
    names = [f"p{number // 2:05}/{'OD' if number % 2 else 'OS'}" for number in range(MANY)]
    for name in names:
        pairs = [(first, root / f"in/{name}.jpg")]
        for finding in record.files:
            paths = (
                path_of(root / "seed", record.stem, finding),
                path_of(root / "out", name, finding),
            )
            pairs.append((Path(paths[0]), Path(paths[1])))
        for source, target in pairs:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.hardlink_to(source)
    make_folder(root / "out")
    for sitting in range(_SITTINGS):
        ledger = open_ledger(root / "out")
        some = names[sitting * MANY // _SITTINGS : (sitting + 1) * MANY // _SITTINGS]
        ledger.add([_graded(_copy(record, root, name), at) for at, name in enumerate(some)])
    rv.open_study(root / "out").update()
    return root


def _copy(record: Record, root: Path, name: str) -> Record:
    photograph = root / f"in/{name}.jpg"
    origin = replace(record.origin, place=Place.of(photograph), stamp=stamp_of(photograph))
    files = {
        finding: file._replace(stamp=file_stamp(path_of(root / "out", name, finding)))
        for finding, file in record.files.items()
    }
    own = uuid.uuid4().hex
    return replace(
        record, id=own, key=own, file=f"{name}.jpg", stem=name, origin=origin, files=files
    )


def _graded(record: Record, number: int) -> Record:
    """The correction repeats the model's answer, so that the eye need not be measured again."""
    finding = "disc" if number % 10 else "vessels"
    return record.edited(finding, record[finding].predicted).reviewed("accepted")


def study() -> Iterator[Row]:
    def row(job: str, measured: str) -> Row:
        return {"In a study": job, "Measured": measured}

    folder, taken = hrf_study()
    hrf = rv.open_study(folder)
    yield row(
        f"`segment --measure` on HRF's {len(hrf)} photographs", f"{len(hrf) / taken:.2f} a second"
    )
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    yield row(
        "Disk for an HRF eye, with its share of the report", f"{size / len(hrf) / 1e6:.2f} MB"
    )
    yield row("`correct` of an HRF mask; then until `update` has written its row", _correct(hrf))
    root = large_study()
    (opening, correcting), peak = isolated(__file__, root / "out")
    yield row(f"`open_study` and `table()`, {MANY:,} eyes", cost((opening, peak)))
    yield row(f"`correct` of a mask, {MANY:,} eyes with {2 * MANY:,} edits", f"{correcting:.3f} s")
    yield row(f"`update` after one such edit, {MANY:,} eyes", f"{_update(root / 'out'):.1f} s")
    rerun = command("segment", root / "in", "-o", root / "out", "--measure")
    yield row(f"`segment --measure` with nothing to do, {MANY:,} eyes", cost(rerun))
    yield row(
        f"Opening `report.html` in Chromium, {MANY:,} eyes", f"{_open_report(root / 'out'):.1f} s"
    )
    yield row(
        f"Saved results and corrections lost in {_KILLS} kills at random times", str(_kills())
    )


def _correct(hrf: rv.Study) -> str:
    saving, whole = [], []
    for file in hrf.files[3:30:6]:
        mask, before = hrf.eye(file).vessels.mask.copy(), hrf.table()
        mask[:600] = False
        start = time.perf_counter()
        hrf.correct(file, vessels=mask)
        saving.append(time.perf_counter() - start)
        hrf.update()
        whole.append(time.perf_counter() - start)
        assert list(before["file"][before.compare(hrf.table()).index]) == [file]
    return f"{np.median(saving):.3f} s; {np.median(whole):.2f} s"


def _update(folder: Path) -> float:
    large, times = rv.open_study(folder), []
    large.update()
    for file in large.files[100:103]:
        mask = large.eye(file).vessels.mask.copy()
        mask[:100] = False
        large.correct(file, vessels=mask)
        times.append(seconds(large.update, 1))
    return float(np.median(times))


def _open_report(folder: Path) -> float:
    """Return the seconds from the start of loading until the page has drawn its table."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        start = time.perf_counter()
        page.goto((folder / "report.html").as_uri())
        page.get_by_text(f"1 to 50 of {MANY}").wait_for()
        return time.perf_counter() - start


_WORKER = """
import sys, numpy as np, retinal_vessels as rv
photographs, folder, mark = sys.argv[1:]
rv.run_batch(photographs + "/01_test.tif", folder)
study = rv.open_study(folder)
def work(fraction, message):
    mask = study.eye("01_test.tif").vessels.mask.copy()
    mask[int(mark), np.count_nonzero(mask[int(mark)])] = True
    study.correct("01_test.tif", vessels=mask)
    print(np.count_nonzero(mask[int(mark)]), (study.table()["status"] == "ok").sum(), flush=True)
rv.run_batch(photographs, folder, progress=work, overwrite=True)
"""


def _kills() -> int:
    """Kill a batch that runs beside corrections, and count what it had reported and then lost."""
    rng, lost, folder = random.Random(0), 0, Path(_SCRATCH.name, "killed")
    for mark in range(_KILLS):
        arguments = [sys.executable, "-c", _WORKER, data() / "DRIVE/test/images", folder, str(mark)]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, start_new_session=True) as worker:
            lines = [worker.stdout.readline()]
            time.sleep(rng.uniform(0, 2.5))
            os.killpg(worker.pid, signal.SIGKILL)
            pixels, finished = map(int, [*lines, *worker.stdout][-1].split())
        killed = rv.open_study(folder)
        lost += np.count_nonzero(killed.eye("01_test.tif").vessels.mask[mark]) < pixels
        lost += (killed.table()["status"] == "ok").sum() < finished
    return int(lost)


if __name__ == "__main__":
    opening = seconds(lambda: rv.open_study(sys.argv[1]).table(), 1)
    large = rv.open_study(sys.argv[1])
    masks = (np.eye(584, 565, offset, dtype=bool) for offset in range(9))
    print(
        json.dumps([opening, seconds(lambda: large.correct("p00007/OD.jpg", vessels=next(masks)))])
    )
