"""Doing what is stale in some records of a study."""

from collections.abc import Callable, Collection, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from retinal_vessels.analysis.running import has_stale_steps, is_stale, to_run_again
from retinal_vessels.findings.edits import FIRST
from retinal_vessels.findings.record import Record
from retinal_vessels.findings.steps import FINDINGS, STEPS
from retinal_vessels.progress import Progress, silent
from retinal_vessels.study.jobs.cluster import run_on_cluster
from retinal_vessels.study.jobs.job import merged, models_used, run_job
from retinal_vessels.study.jobs.workers import run_locally
from retinal_vessels.study.storage.ledger import Ledger
from retinal_vessels.study.storage.result_files import outdated_files, untidy
from retinal_vessels.study.storage.slots import Slot
from retinal_vessels.threads import thread_count

T = TypeVar("T")
R = TypeVar("R")
DIED = "The worker died on this photograph, perhaps for want of memory. Try fewer workers."
_FEW_MEASUREMENTS = 4  # that take less time than starting workers does


@dataclass
class Runner:
    """Runs on `workers` processes, by default one a core, or on a dask `scheduler`.

    Missing files are made again for the findings in `restore`. `ran` names the steps that have run
    for each record.
    """

    ledger: Ledger
    workers: int | None = None
    scheduler: str | None = None
    restore: Collection[str] = tuple(FINDINGS)
    progress: Progress = silent
    ran: dict[str, set[str]] = field(default_factory=dict)

    def run(self, slots: Sequence[Slot], *, failures: bool = True) -> None:
        """Look only at the records that are not settled, or whose files have changed."""
        ledger, wanted = self.ledger, {slot.id for slot in slots}
        doubtful = wanted.intersection(ledger.store.unsettled(ledger.reading))
        if ledger.reading == FIRST and ledger.writable:
            doubtful.update(untidy(slots, ledger.folder, self.restore))
            ledger.change_quietly(doubtful, self._with_lost_files)
        self.finish(doubtful, failures=failures)

    def finish(self, record_ids: Iterable[str], *, failures: bool = False) -> None:
        """Run the stale steps of these records. With `failures`, try those again too."""
        done = self._run_steps(record_ids, failures=failures)
        self._run_steps(done, failures=False)  # for edits that the first jobs did not know of

    def settle(self) -> None:
        """Take in others' edits, and run all that is stale in the ledger's reading."""
        self.ledger.catch_up()
        self.finish(self.ledger.store.unsettled(self.ledger.reading))

    def run_jobs(
        self,
        items: Sequence[T],
        job_of: Callable[[T, int], Callable[[], R]],
        keep: Callable[[T, R | None], None],
        noun: str,
        *,
        here: bool,
    ) -> None:
        """Run the job of each item with its threads, and `keep` the result, or None after a death.

        Unless there is a scheduler, little work is done `here`, in this process.
        """
        workers = 1 if here else max(1, min(self.workers or thread_count(), len(items)))
        threads = 1 if self.scheduler else max(1, thread_count() // workers)
        outcomes: Generator[tuple[T, R | None] | None, None, None]
        if self.scheduler and items:
            outcomes = run_on_cluster(items, lambda item: job_of(item, threads), self.scheduler)
        elif here:
            outcomes = ((item, job_of(item, threads)()) for item in items)
        else:
            outcomes = run_locally(items, lambda item: job_of(item, threads), workers, threads)
        finished = 0
        with closing(outcomes):
            for outcome in outcomes:
                if outcome:
                    keep(*outcome)
                    finished += 1
                self.progress(finished / len(items), f"{finished} of {len(items)} {noun}")

    def _with_lost_files(self, record: Record) -> Record:
        """Order the steps to run again whose findings lay only in files that have gone."""
        lost = set(outdated_files(record, self.ledger.folder)).intersection(self.restore)
        lost = {name for name in lost if not FINDINGS[name].stored and record[name].value}
        steps = [
            name
            for name, step in STEPS.items()
            if lost.intersection(step.gives)
            and (not step.model or self.ledger.models.get(getattr(record.recipe, step.model)))
        ]
        return to_run_again(record, steps)

    def _has_work(self, record: Record, *, failures: bool) -> bool:
        if record.reading != FIRST and not record.key:
            return False
        if record.error:
            return failures
        is_unread = bool(record.origin.place and not record["vessels"].value)
        present = record.origin.is_present or is_unread
        return has_stale_steps(record, self.ledger.models, has_photograph=present)

    def _run_steps(self, record_ids: Iterable[str], *, failures: bool) -> list[str]:
        ledger, names, heavy = self.ledger, {}, 0
        for record_id in record_ids:
            record = ledger.store.record(record_id, ledger.reading)
            if record and self._has_work(record, failures=failures):
                names[record_id] = record.file
                heavy += is_stale("vessels", record) or is_stale("landmarks", record)
        stale = sorted(names, key=names.__getitem__)
        here = len(stale) == 1 or (heavy <= 1 and len(stale) <= _FEW_MEASUREMENTS)
        started: dict[str, Record] = {}

        def job_of(record_id: str, threads: int) -> Callable[[], Record]:
            with ledger.store.transaction():
                current = ledger.store.record(record_id, ledger.reading) or Record("", id=record_id)
                before = started[record_id] = replace(current.compact(), edits=())
            return partial(run_job, before, ledger.models.own(before.recipe.models), threads)

        def keep(record_id: str, after: Record | None) -> None:
            before = started.pop(record_id)
            self._keep(before, after or replace(before, error=DIED))

        self.run_jobs(stale, job_of, keep, "photographs", here=here)
        return stale

    def _keep(self, before: Record, after: Record) -> None:
        ran = {name for name, run in after.runs.items() if run != before.runs.get(name)}
        self.ran.setdefault(before.id, set()).update(ran)
        keep = partial(merged, found=after, choices=models_used(before, after))
        try:
            self.ledger.change([before.id], keep)
        except OSError as error:  # a full disk ends the batch here, since this fails too
            message = f"Cannot write the results: {error.strerror or error}."
            self.ledger.change([before.id], partial(replace, error=message), files=False)
