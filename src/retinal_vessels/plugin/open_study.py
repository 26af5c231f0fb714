"""A study that a window has open: its eyes in memory, saved in the background. It knows no Qt."""

import math
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from threading import Event, RLock, Thread

from retinal_vessels.analysis.api import WITHOUT_PICTURES
from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.running import is_outdated, without_outdated
from retinal_vessels.analysis.steps import STEPS
from retinal_vessels.cache import Cache
from retinal_vessels.errors import InputError
from retinal_vessels.findings.record import ACCEPTED, Record
from retinal_vessels.plugin.listing import Rows, outdated_corrections
from retinal_vessels.preprocess.photograph import Photograph
from retinal_vessels.progress import Cancelled
from retinal_vessels.study.job import analysed, merged
from retinal_vessels.study.ledger import Change, FilesNotWritten, Ledger
from retinal_vessels.study.tables import is_behind, write_tables

_EYES_IN_MEMORY = 6
_POLL_SECONDS = 0.5  # between checks for what other writers have changed
_TABLE_PAUSE, _RETRY_SECONDS = 0.3, 5


class OpenStudy:
    """A change shows in `eye` at once. It is then saved, and whatever it made stale is run.

    A results folder `has_tables`, which are written again too. Any thread may call any method.
    `error` says why saving fails, while it does. The changes then wait, and are tried again.
    """

    def __init__(self, ledger: Ledger, cache: Cache, *, has_tables: bool) -> None:
        self.ledger, self.has_tables, self.error = ledger, has_tables, ""
        self.rows = Rows().updated(ledger.store)[0]
        self.originals: dict[str, Photograph | None] = {}
        self.kept_model = ""  # the one in training, which no record may name yet
        self.with_next_save: Callable[[], None] | None = None
        self._cache = cache
        self._digests: dict[str, str] = {}  # of the photographs that `originals` stand for
        self._eyes: OrderedDict[str, Analysis] = OrderedDict()
        self._unsaved: list[tuple[str, Change]] = []
        self._changed: set[str] = set()
        self._unchecked: set[str] = set()  # records whose files may not be as they say
        self._tasks: dict[str, Future[None]] = {}  # the last for each record, and for the tables
        self._save_at, self._table_pause, self._table_error = math.inf, _TABLE_PAUSE, ""
        self._lock, self._saving, self._wake, self._closed = RLock(), RLock(), Event(), Event()
        self._analysis_pool, self._table_pool = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._tables_soon()
        for record_id in outdated_corrections(self.rows.table):
            self.analyse_soon(record_id)
        Thread(target=self._keep_saving, daemon=True).start()

    @property
    def busy(self) -> bool:
        """Whether a change is still to be saved, analysed or put in the table, and can be."""
        running = any(not task.done() for task in list(self._tasks.values()))
        return (running or bool(self._unsaved)) and not self.error

    @property
    def has_changed(self) -> bool:
        return bool(self._changed)

    def eye(self, record_id: str) -> Analysis:
        with self._lock:
            if record_id in self._eyes:
                self._eyes.move_to_end(record_id)
                return self._eyes[record_id]
        with self._saving:
            return self._load(record_id)

    def change(self, record_id: str, change: Change, *, delay: float = 0) -> Analysis:
        """Change a record. A `delay` lets a run of quick changes be saved as one."""
        eye = self.eye(record_id)
        with self._lock:
            eye = self._eyes.get(record_id, eye)
            eye = self._remember(eye.with_record(change(eye.record)))
            if self.ledger.writable:
                self._unsaved.append((record_id, change))
            self._changed.add(record_id)
            self._save_at = min(self._save_at, time.monotonic() + delay)
        self._wake.set()
        return eye

    def use_photograph(self, record_id: str, original: Photograph | None) -> Analysis:
        """Keep a photograph that has been read, for all later work on its eye."""
        eye = self.eye(record_id)
        with self._lock:
            self.originals[record_id] = original
            return self._remember(self._eyes.get(record_id, eye))

    def check_files(self, record_id: str) -> None:
        """Take in any of an eye's files that another program has edited."""
        if self.ledger.writable:
            self._unchecked.add(record_id)
        self.save()

    def take_changed(self) -> set[str]:
        """Return the eyes that have changed since the last call."""
        with self._lock:
            changed, self._changed = self._changed, set()
        return changed

    def save(self) -> bool:
        """Save every change now, and take in those of other writers. Say whether all are saved."""
        with self._saving:
            with self._lock:
                unsaved, self._save_at = list(self._unsaved), math.inf
            touched = {*(record_id for record_id, _ in unsaved), *self._unchecked.copy()}
            errors = [self._save_one(record_id, unsaved) for record_id in touched]
            try:
                task, self.with_next_save = self.with_next_save, None
                if task:
                    task()
                if unsaved:
                    self.ledger.forget_unused_models(self.kept_model)
                self._take_in_rows(touched)
            except (OSError, InputError) as error:
                errors.append(str(error))
            self.error = next(filter(None, (*errors, self._table_error)), "")
            return not any(entry in self._unsaved for entry in unsaved)

    def remove(self, record_id: str) -> None:
        with self._saving:
            self.save()
            self.ledger.remove(record_id)
            self._eyes.pop(record_id, None)
            self.originals.pop(record_id, None)
            self._tables_soon()
            self.save()

    def close(self) -> None:
        """Finish saving and analysing, and write the tables."""
        self._closed.set()
        self._wake.set()
        self.save()
        self._analysis_pool.shutdown()
        self.save()
        self._table_pool.shutdown()
        self._write_tables()  # since no pool takes work while Python is ending

    def analyse_soon(self, record_id: str) -> None:
        """Run what has been outdated in an eye."""
        self._submit(self._analysis_pool, record_id, partial(self._analyse, record_id))

    def _save_one(self, record_id: str, unsaved: list[tuple[str, Change]]) -> str:
        """Save one eye's changes, and return what went wrong, if anything did."""
        own, problem = [entry for entry in unsaved if entry[0] == record_id], ""
        self._unchecked.discard(record_id)
        try:
            self.ledger.change(
                [record_id], partial(reduce, _applied, [change for _, change in own])
            )
        except FilesNotWritten as error:
            self._unchecked.add(record_id)
            problem = f"Your work is saved. {error.strerror}."
        except (OSError, InputError) as error:
            return f"The last changes are not saved yet. {error}"
        with self._lock:
            if own:
                self.analyse_soon(record_id)
                self._tables_soon()
            self._unsaved = [entry for entry in self._unsaved if entry not in own]
        return problem

    def _take_in_rows(self, touched: set[str]) -> None:
        rows, changed = self.rows.updated(self.ledger.store)
        for record_id in touched.union(changed).intersection(list(self._eyes)):
            with suppress(InputError):  # it has been removed
                self._load(record_id)
        with self._lock:
            self.rows = rows
            self._changed.update(changed)

    def _load(self, record_id: str) -> Analysis:
        stored = self.ledger.eye(record_id, self._cache)
        with self._lock:
            known, record = self._eyes.get(record_id), stored.record
            if known:
                record = _with_values_of(known.record, record)
            changes = [change for at, change in self._unsaved if at == record_id]
            return self._remember(stored.with_record(reduce(_applied, changes, record)))

    def _remember(self, eye: Analysis) -> Analysis:
        """Keep an eye in memory, with the photograph that was read for it if that is its own."""
        record = without_outdated(eye.record)
        original, digest = self.originals.get(record.id) or eye.original, record.origin.digest
        if self._digests.get(record.id, "") not in ("", digest) and record.origin.place:
            original = record.origin.photograph(self._cache)  # the file holds another by now
        self.originals[record.id], self._digests[record.id] = original, digest
        eye = self._eyes[record.id] = replace(eye, record=record, original=original)
        in_use = {record.id, *(record_id for record_id, _ in self._unsaved)}
        for old in [at for at in self._eyes if at not in in_use][:-_EYES_IN_MEMORY]:
            del self._eyes[old]
        return eye

    def _keep_saving(self) -> None:
        while not self._closed.is_set():
            if self._wake.wait(min(self._save_at - time.monotonic(), _POLL_SECONDS)):
                self._wake.clear()
                continue
            with self._saving:
                if not self._closed.is_set():
                    self.save()

    def _submit(self, pool: ThreadPoolExecutor, key: str, task: Callable[[], None]) -> None:
        """Queue a task, unless the last with this key has yet to start."""
        with self._lock, suppress(RuntimeError):  # it is closing, and the next update will do this
            self._tasks = {at: last for at, last in self._tasks.items() if not last.done()}
            if key not in self._tasks or self._tasks[key].running():
                self._tasks[key] = pool.submit(task)

    def _analyse(self, record_id: str) -> None:
        def check(fraction: float, message: str) -> None:
            if self.eye(record_id).record.corrections != before.corrections:
                raise Cancelled  # the next run is on its way

        with suppress(Cancelled, InputError):
            eye, steps = self.eye(record_id), list(STEPS) if self.has_tables else WITHOUT_PICTURES
            before, present = eye.record, eye.original is not None
            if before.review == ACCEPTED:  # whose mask the viewer never replaces
                steps = [name for name in steps if name != "vessels"]
            outdated = any(is_outdated(name, before, has_photograph=present) for name in steps)
            if before["vessels"].value and outdated and self.ledger.writable:
                after = analysed(eye, steps, progress=check).record
                if after != before:
                    self.change(record_id, partial(merged, before=before, after=after))

    def _tables_soon(self) -> None:
        self._submit(self._table_pool, "tables", self._write_tables)

    def _write_tables(self) -> None:
        """Pause first, since a large study's tables take seconds and must not take all the time."""
        if not (self.has_tables and is_behind(self.ledger)):
            return
        self._closed.wait(self._table_pause)
        started = time.monotonic()
        try:
            write_tables(self.ledger)
            self._table_error = ""
            self._table_pause = _TABLE_PAUSE + 5 * (time.monotonic() - started)
        except OSError as error:
            self._table_error = f"Your work is saved. {error.strerror or error}."
            self._table_pause = _RETRY_SECONDS
            self._tables_soon()


def _applied(record: Record, change: Change) -> Record:
    return change(record)


def _with_values_of(known: Record, stored: Record) -> Record:
    """Return the stored record with the equal values that are in memory, which need no decoding."""
    for name, found in known.findings.items():
        if (
            found.predicted
            and found.predicted.at_hand
            and found.predicted == stored[name].predicted
        ):
            stored = stored.with_finding(name, predicted=found.predicted)
    return stored
