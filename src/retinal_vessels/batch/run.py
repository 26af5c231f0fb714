"""Segmenting many photographs into one folder."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from retinal_vessels.batch.discs import read_discs
from retinal_vessels.batch.inputs import Inputs
from retinal_vessels.batch.job import SETTINGS_FILE, Recipe, fail, run_job
from retinal_vessels.batch.plan import make_plan
from retinal_vessels.batch.records import LEDGER, Record
from retinal_vessels.batch.report import write_report
from retinal_vessels.batch.workers import run_locally, run_on_cluster
from retinal_vessels.errors import InputError
from retinal_vessels.io.files import PARTIAL
from retinal_vessels.io.results import SUFFIXES
from retinal_vessels.io.tables import write_csv, write_json
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.methods.api import ModelLike
from retinal_vessels.methods.registry import DEFAULT_MODEL, load_model
from retinal_vessels.preprocess.settings import PhotographSettings
from retinal_vessels.progress import Progress, silent
from retinal_vessels.segmentation import THRESHOLD, require_threshold
from retinal_vessels.threads import thread_count

RESULTS_FILE, REPORT_FILE = "results.csv", "report.html"
_DIED = "The worker died on this photograph, perhaps for want of memory. Try fewer workers."


@dataclass(frozen=True)
class BatchResult:
    """A record for each input, in order of name. `reused` of them were already done."""

    output: Path
    records: list[Record]
    reused: int
    labels: int  # files passed over as the photographs' labels

    @property
    def failed(self) -> list[Record]:
        return [record for record in self.records if record.status != "ok"]

    def __str__(self) -> str:
        new = len(self.records) - len(self.failed) - self.reused
        passed = f", {self.labels} label files passed over" if self.labels else ""
        return f"{new} segmented, {self.reused} already done, {len(self.failed)} failed{passed}"


def run_batch(
    inputs: Inputs,
    output: str | os.PathLike[str],
    model: ModelLike = DEFAULT_MODEL,
    *,
    settings: PhotographSettings | None = None,
    threshold: float = THRESHOLD,
    best: bool = False,
    measure: MeasureSettings | None = None,
    discs: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> BatchResult:
    """Segment files, folders, zips and patterns into `output`, doing only what is not yet done.

    `measure` adds a photograph's measurements to its row, and `discs` is a CSV of optic discs for
    them. The work runs on `workers` processes, by default one a core, or on a dask `scheduler`
    whose workers see the same files.
    """
    require_threshold(threshold)
    inputs = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    folder = Path(os.path.abspath(output))  # noqa: PTH100
    recipe = Recipe(load_model(model), settings or PhotographSettings(), threshold, best, measure)
    circles = read_discs(Path(discs)) if discs else {}
    progress(0, "Looking for photographs")
    plan = make_plan(inputs, folder, recipe, circles, overwrite=overwrite)
    _prepare(folder, recipe, overwrite=overwrite)

    workers = max(1, min(workers or thread_count(), len(plan.to_do)))
    threads = 1 if scheduler else max(1, thread_count() // workers)

    def task(record: Record) -> Callable[[], Record]:
        return partial(run_job, record, folder, recipe, plan.discs.get(record.file), threads)

    outcomes: Any
    if scheduler:
        outcomes = run_on_cluster(plan.to_do, task, scheduler)
    elif len(plan.to_do) > 1:
        outcomes = run_locally(plan.to_do, task, workers, threads)
    else:  # starting a worker would take longer than the job
        outcomes = ((record, task(record)()) for record in plan.to_do)

    records = {record.stem: record for record in (*plan.done, *plan.to_do)}
    finished, total = 0, len(plan.to_do)
    try:
        with closing(outcomes):
            for outcome in outcomes:
                if outcome:
                    record, result = outcome
                    records[record.stem] = result or fail(record, folder, _DIED)
                    finished += 1
                progress(finished / total, f"{finished} of {total} photographs")
    finally:
        _write_tables(folder, [*records.values(), *plan.earlier], recipe)
    return BatchResult(
        folder, sorted(records.values(), key=lambda r: r.file), len(plan.done), plan.labels
    )


def _prepare(folder: Path, recipe: Recipe, *, overwrite: bool) -> None:
    if not overwrite and not (folder / LEDGER).exists():
        for name in (RESULTS_FILE, REPORT_FILE, SETTINGS_FILE):
            if (folder / name).exists():
                raise InputError(f"{folder} has a {name} of its own. Choose another folder.")
    (folder / LEDGER).mkdir(parents=True, exist_ok=True)
    for leftover in folder.rglob(f".*{PARTIAL}"):
        leftover.unlink(missing_ok=True)
    if not recipe.started_in(folder):
        for name in (RESULTS_FILE, REPORT_FILE):
            (folder / name).unlink(missing_ok=True)
    measuring = recipe.measure.to_dict() if recipe.measure else None
    described = {"recipe": recipe.key, **recipe.describe(), "measure_settings": measuring}
    write_json(folder / SETTINGS_FILE, described)


def _write_tables(folder: Path, records: list[Record], recipe: Recipe) -> None:
    records.sort(key=lambda record: record.file)
    values = dict.fromkeys(name for record in records for name in record.values)

    def rows() -> Iterator[dict[str, Any]]:
        for record in records:
            mask = record.stem + SUFFIXES[0] if record.status == "ok" else ""
            yield {**record.values, **vars(record), "mask": mask}

    write_csv(
        folder / RESULTS_FILE, rows(), ["file", "status", "message", "mask", "source", *values]
    )
    write_report(folder / REPORT_FILE, records, f"{recipe.model.method} {recipe.model.fingerprint}")
