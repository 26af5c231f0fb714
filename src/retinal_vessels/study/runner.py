"""Doing what is stale in some records of a study."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from retinal_vessels.analysis.running import has_stale_steps, is_stale, to_run_again
from retinal_vessels.analysis.steps import STEPS
from retinal_vessels.findings.record import Record
from retinal_vessels.findings.table import FINDINGS
from retinal_vessels.findings.values import JSON, Value
from retinal_vessels.progress import Progress, silent
from retinal_vessels.study.cluster import run_on_cluster
from retinal_vessels.study.discs import Circle
from retinal_vessels.study.job import merged, run_job
from retinal_vessels.study.ledger import FilesNotWritten, Ledger
from retinal_vessels.study.result_files import is_touched, outdated_files
from retinal_vessels.study.workers import run_locally
from retinal_vessels.threads import thread_count

_DIED = "The worker died on this photograph, perhaps for want of memory. Try fewer workers."
_FEW_MEASUREMENTS = 4  # that take less time than starting workers does


@dataclass
class Runner:
    """Runs on `workers` processes, by default one a core, or on a dask `scheduler`.

    `discs` are from a table, by record. Missing files are made again for the findings in `restore`.
    `ran` names the steps that have run for each record.
    """

    ledger: Ledger
    workers: int | None = None
    scheduler: str | None = None
    discs: Mapping[str, Circle] = field(default_factory=dict)
    restore: Collection[str] = tuple(FINDINGS)
    progress: Progress = silent
    ran: dict[str, set[str]] = field(default_factory=dict)

    def run(self, records: Iterable[Record]) -> None:
        stale, untidy = [], []
        for record in records:
            if self._is_untidy(record):
                untidy.append(record.id)
            elif self._has_work(record):
                stale.append(record)
        with suppress(FilesNotWritten):  # the next run tries again
            self.ledger.change(untidy, self._tidied)
        stale += filter(self._has_work, self._reloaded(untidy))
        self._run_jobs(sorted(stale, key=lambda record: record.file))
        done = (record for record in self._reloaded(r.id for r in stale) if not record.error)
        self._run_jobs(list(filter(self._has_work, done)))  # those that were corrected meanwhile

    def _reloaded(self, record_ids: Iterable[str]) -> Iterable[Record]:
        return filter(None, map(self.ledger.store.record, record_ids))

    def _is_untidy(self, record: Record) -> bool:
        origin, folder = record.origin, self.ledger.folder
        touched_photograph = origin.stamp and origin.present_stamp not in ("", origin.stamp)
        outdated = set(outdated_files(record, folder)).intersection(self.restore)
        return bool(touched_photograph or outdated) or is_touched(record, folder)

    def _tidied(self, record: Record) -> Record:
        """Note that a file was only copied or touched, and order lost files to be made again."""
        origin = record.origin
        if origin.place and (stamp := origin.present_stamp) and origin.holds(origin.place.source):
            record = replace(record, origin=replace(origin, stamp=stamp))
        lost = set(outdated_files(record, self.ledger.folder)).intersection(self.restore)
        lost = {name for name in lost if not FINDINGS[name].stored and record[name].value}
        steps = [
            name
            for name, step in STEPS.items()
            if lost.intersection(step.gives)
            and (not step.model or self.ledger.models.get(getattr(record.recipe, step.model)))
        ]
        return to_run_again(record, steps)

    def _has_work(self, record: Record) -> bool:
        origin, disc = record.origin, self.discs.get(record.id)
        stamp = origin.present_stamp
        if record.error or (stamp and stamp != origin.stamp):
            return True
        if disc and record.imported.get("disc") != Value.of(JSON, list(disc)).digest:
            return True
        unread = bool(origin.place and not record["vessels"].value)
        present = bool(stamp or origin.pixels or unread)
        return has_stale_steps(record, self.ledger.models, has_photograph=present)

    def _run_jobs(self, records: Sequence[Record]) -> None:
        heavy = sum(
            is_stale("vessels", record) or is_stale("landmarks", record) for record in records
        )
        here = len(records) == 1 or (heavy <= 1 and len(records) <= _FEW_MEASUREMENTS)
        workers = 1 if here else max(1, min(self.workers or thread_count(), len(records)))
        threads = 1 if self.scheduler else max(1, thread_count() // workers)
        started: dict[str, Record] = {}

        def task(record: Record) -> Callable[[], Record]:
            with self.ledger.store.transaction(writing=False):
                current = self.ledger.store.record(record.id)
                before = started[record.id] = current.compact() if current else Record(record.file)
            models = self.ledger.models.own(before.recipe.models)
            return partial(run_job, before, models, self.discs.get(record.id), threads)

        outcomes: Any
        if self.scheduler and records:
            outcomes = run_on_cluster(records, task, self.scheduler)
        elif here:
            outcomes = ((record, task(record)()) for record in records)
        else:
            outcomes = run_locally(records, task, workers, threads)
        finished = 0
        with closing(outcomes):
            for outcome in outcomes:
                if outcome:
                    before = started.pop(outcome[0].id)
                    self._keep(before, outcome[1] or replace(before, error=_DIED))
                    finished += 1
                self.progress(finished / len(records), f"{finished} of {len(records)} photographs")

    def _keep(self, before: Record, after: Record) -> None:
        ran = {name for name, run in after.runs.items() if run != before.runs.get(name)}
        if before.origin.digest not in ("", after.origin.digest):  # another photograph
            ran = set(after.runs)
        self.ran.setdefault(before.id, set()).update(ran)
        try:
            self.ledger.change([before.id], partial(merged, before=before, after=after))
        except OSError as error:  # a full disk ends the batch here, since this fails too
            message = f"Cannot write the results: {error.strerror or error}."
            with self.ledger.store.transaction():
                if record := self.ledger.store.record(before.id):
                    self.ledger.store.save(replace(record, error=message))
