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
_LOOK_SECONDS = 0.5  # between looks at what other writers have changed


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
        self.chore: Callable[[], None] | None = None  # to be done with the next save
        self._cache = cache
        self._digests: dict[str, str] = {}  # of the photographs that `originals` stand for
        self._eyes: OrderedDict[str, Analysis] = OrderedDict()
        self._unsaved: list[tuple[str, Change]] = []
        self._changed: set[str] = set()
        self._untidy: set[str] = set()  # records whose files may not be as they say
        self._analysing: dict[str, Future[None]] = {}
        self._save_at = self._tables_at = math.inf
        self._tables_seconds, self._tables_error = 0.0, ""
        self._lock, self._saving, self._wake, self._closed = RLock(), RLock(), Event(), Event()
        self._analyst, self._scribe = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._writing_tables: Future[None] | None = None
        if has_tables and is_behind(ledger):
            self._tables_soon()
        for record_id in outdated_corrections(self.rows.table):
            self.analyse_soon(record_id)
        Thread(target=self._keep_saving, daemon=True).start()

    @property
    def busy(self) -> bool:
        """Whether a change is still to be saved, analysed or put in the table."""
        work = [*self._analysing.values(), self._writing_tables]
        waiting = (self._unsaved or self._tables_at < math.inf) and not self.error
        return bool(waiting) or any(future and not future.done() for future in work)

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

    def look_at_files(self, record_id: str) -> None:
        """Have the next save take in any of an eye's files that another program has edited."""
        if self.ledger.writable:
            self._untidy.add(record_id)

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
            touched = {*(record_id for record_id, _ in unsaved), *self._untidy.copy()}
            errors = [self._save_one(record_id, unsaved) for record_id in touched]
            try:
                chore, self.chore = self.chore, None
                if chore:
                    chore()
                if unsaved:
                    self.ledger.forget_unused_models(self.kept_model)
                self._take_in_rows(touched)
            except (OSError, InputError) as error:
                errors.append(str(error))
            self.error = next(filter(None, (*errors, self._tables_error)), "")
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
        for pool in (self._analyst, self._scribe):
            pool.shutdown()
        self.save()
        if self._tables_at < math.inf:
            self._write_tables()

    def _save_one(self, record_id: str, unsaved: list[tuple[str, Change]]) -> str:
        """Save one eye's changes, and return what went wrong, if anything did."""
        own, problem = [entry for entry in unsaved if entry[0] == record_id], ""
        self._untidy.discard(record_id)
        try:
            self.ledger.change(
                [record_id], partial(reduce, _applied, [change for _, change in own])
            )
        except FilesNotWritten as error:
            self._untidy.add(record_id)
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
            due = min(self._save_at, self._tables_at) - time.monotonic()
            if self._wake.wait(min(due, _LOOK_SECONDS)):
                self._wake.clear()
                continue
            with self._saving:
                if not self._closed.is_set():
                    self._save_what_is_due()

    def _save_what_is_due(self) -> None:
        self.save()
        if self._tables_at <= time.monotonic():
            with suppress(RuntimeError):  # Python is ending, and `close` will write them
                self._writing_tables = self._scribe.submit(self._write_tables)
                self._tables_at = math.inf

    def analyse_soon(self, record_id: str) -> None:
        """Run what has been outdated in an eye."""
        waiting = self._analysing.get(record_id)
        if waiting is None or waiting.running() or waiting.done():
            self._analysing = {at: work for at, work in self._analysing.items() if not work.done()}
            with suppress(RuntimeError):  # it is closing, and the next update will do this
                self._analysing[record_id] = self._analyst.submit(self._analyse, record_id)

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
        if self.has_tables:  # a large study's take seconds, and must not take all of the time
            pause = 0.3 + 5 * self._tables_seconds
            self._tables_at = min(self._tables_at, time.monotonic() + pause)

    def _write_tables(self) -> None:
        started = time.monotonic()
        try:
            write_tables(self.ledger)
            self._tables_error = ""
        except OSError as error:
            self._tables_error = f"Your work is saved. {error.strerror or error}."
            self._tables_at = time.monotonic() + 5
        self._tables_seconds = time.monotonic() - started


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
