"""A study that a window has open, with the eyes in view in memory."""

import math
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event, RLock, Thread

import numpy as np

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.running import is_outdated, steps_for, with_found, without_outdated
from retinal_vessels.cache import Cache
from retinal_vessels.errors import InputError
from retinal_vessels.findings.edits import FIRST
from retinal_vessels.findings.origin import Origin
from retinal_vessels.findings.recipe import Choices
from retinal_vessels.findings.record import ACCEPTED, Record
from retinal_vessels.findings.steps import FINDINGS
from retinal_vessels.measurement.settings import FROM_DISC
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.plugin.session.memory import close_networks_if_short, decode_if_huge
from retinal_vessels.plugin.session.rows import Rows, outdated_rows
from retinal_vessels.plugin.session.table_writer import TableWriter, saved_but
from retinal_vessels.plugin.session.tasks import Tasks
from retinal_vessels.progress import Cancelled, Progress
from retinal_vessels.study.batch import update
from retinal_vessels.study.folder import REBUILDING
from retinal_vessels.study.jobs.job import analysed, merged, models_used
from retinal_vessels.study.sheets.describing import describe_study
from retinal_vessels.study.storage.ledger import Change, FilesNotWritten, Ledger
from retinal_vessels.study.storage.rows import Table

_EYES_IN_MEMORY = 6
_POLL_SECONDS = 0.5  # between checks for what other writers have changed


class OpenStudy:
    """An edit is on disk when `edit` returns. All that follows from it comes in the background.

    That is the steps that it made stale, the result files, and any tables.
    `error` says why those cannot be written, while they cannot. Any thread may call any method.
    """

    def __init__(self, ledger: Ledger, cache: Cache) -> None:
        self.ledger, self.error = ledger, ""
        self.rows = Rows().updated(ledger)[0]
        self.originals: dict[str, Photograph | None] = {}
        self.kept_model = ""  # the one in training, which no record may name yet
        self.with_next_save: Callable[[], None] | None = None
        self._cache = cache
        self._origins: dict[str, Origin] = {}  # of the photographs that `originals` stand for
        self._eyes: OrderedDict[str, Analysis] = OrderedDict()
        self._found: dict[str, Choices] = {}  # eyes with findings that are only in memory
        self._changed: set[str] = set()
        self._unchecked: set[str] = set()  # records whose files may not be as they say
        self._backlog: set[str] = set()  # eyes that were edited elsewhere, and not measured there
        self._save_at = math.inf
        self._lock, self._saving, self._wake, self._closed = RLock(), RLock(), Event(), Event()
        self._analyses, self._tables = Tasks(), TableWriter(ledger, self._closed)
        self._tables.tasks.add("opening", self._look_round)
        Thread(target=self._keep_saving, daemon=True).start()

    @property
    def busy(self) -> bool:
        """Whether anything is still to be analysed, stored or put in the table, and can be."""
        running = self._analyses.busy or self._tables.tasks.busy
        return (running or bool(self._found or self._unchecked)) and not self.error

    @property
    def has_changed(self) -> bool:
        return bool(self._changed)

    def eye(self, record_id: str) -> Analysis:
        with self._lock:
            if record_id in self._eyes:
                self._eyes.move_to_end(record_id)
                return self._eyes[record_id]
        return self._load(record_id)

    def edit(self, record_id: str, change: Change, delay: float = 0) -> None:
        """Log a change's edits of a record as it is now. Files and analysis follow a `delay`."""
        self.ledger.require_editable()
        try:
            saved = self.ledger.change([record_id], change, files=False)
        except OSError as error:
            raise InputError(f"That change could not be saved. {error.strerror or error}") from None
        with self._holding(record_id) as eye:
            if saved:
                record = replace(eye.record, key=saved.key, recipe=saved.recipe)
                self._remember(eye.with_record(record.with_edits(saved.edits)))
            self._unchecked.add(record_id)
            self._save_soon(record_id, delay)

    def keep(self, record_id: str, found: Record, choices: Choices, delay: float = 0) -> None:
        """Show what a job has found. A `delay` lets only the last of many results be stored."""
        with self._holding(record_id) as eye:
            if self.ledger.writable:
                self._found[record_id] = {**self._found.get(record_id, {}), **choices}
            self._remember(eye.with_record(merged(eye.record, found, choices)))
            self._save_soon(record_id, delay)

    def describe(self, sheet: Path | None, names: str | None, progress: Progress) -> str:
        """Give the photographs their details, compare them, and say what did not fit."""
        remark = describe_study(self.ledger, sheet, names)
        self._tables.compare(progress)
        self.save()
        return remark

    def use_photograph(self, record_id: str, original: Photograph | None) -> Analysis:
        """Keep a photograph that has been read, for all later work on its eye."""
        with self._holding(record_id) as eye:
            self.originals[record_id] = original
            return self._remember(eye)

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
        """Store what was found, write the files, and take in others' work. Say if all is stored."""
        with self._saving:
            with self._lock:
                touched, self._save_at = {*self._found, *self._unchecked}, math.inf
                has_found = bool(self._found)
            errors, stored = [self._tables.error], True
            for record_id in touched:
                try:
                    self._save_one(record_id)
                except (OSError, InputError) as error:
                    self._unchecked.add(record_id)
                    errors.insert(0, saved_but(error))
                    stored &= isinstance(error, FilesNotWritten)
            try:
                task, self.with_next_save = self.with_next_save, None
                if task:
                    task()
                if has_found and not self._found:
                    self.ledger.forget_unused_models(self.kept_model)
                self._take_in_rows()
            except (OSError, InputError) as error:
                errors.append(str(error))
            self.error = next(filter(None, errors), "")
            return stored

    def remove(self, record_id: str) -> None:
        self.ledger.require_editable()
        with self._saving:
            self.save()
            self.ledger.remove(record_id)
            self._eyes.pop(record_id, None)
            self.originals.pop(record_id, None)
            self.save()

    def close(self) -> None:
        """Finish analysing and storing, and write the tables."""
        self._closed.set()
        self._wake.set()
        self.save()
        self._analyses.finish()
        self.save()
        self._tables.finish()

    def analyse_soon(self, record_id: str) -> None:
        """Run what has been outdated in an eye."""
        self._analyses.add(record_id, partial(self._analyse, record_id))

    def compact_soon(self, record_id: str) -> None:
        """Keep only the encoded findings of an eye that is out of view."""
        self._analyses.add(f"compact {record_id}", partial(self._compact, record_id))

    def _compact(self, record_id: str) -> None:
        with suppress(InputError):  # it has been removed
            self.eye(record_id).record.compact()  # which encodes them, while nothing is locked
            with self._holding(record_id) as eye:
                self._remember(eye.with_record(eye.record.compact()))

    @contextmanager
    def _holding(self, record_id: str) -> Iterator[Analysis]:
        """Yield an eye that no other thread replaces meanwhile. Any reading is done before."""
        eye = self.eye(record_id)
        with self._lock:
            yield self._eyes.get(record_id, eye)

    def _look_round(self) -> None:
        """Take in edited files, and rebuild an index that was lost, while the first eye shows."""
        if self._tables.has_tables:
            self._closed.wait(_POLL_SECONDS)
            with suppress(Cancelled, InputError, OSError):  # the next update says what is wrong
                self.ledger.first.notice_edits()
                if self.ledger.store.note(REBUILDING):
                    update(self.ledger, progress=self._tables.stop_if_closed)
        self.save()
        self._add_to_backlog(self.rows.table)
        self._tables.write_soon()

    def _add_to_backlog(self, table: Table) -> None:
        if self.ledger.reading == FIRST:  # where a batch measures the others
            table = table.select(np.flatnonzero(table.texts("corrected") != ""))
        self._backlog.update(outdated_rows(table))
        self._analyses.add("backlog", self._work_off_backlog)

    def _work_off_backlog(self) -> None:
        """Take one at a time, so that neither the eye in view nor closing waits for them all."""
        if self._backlog and not self._closed.is_set():
            self._analyse(self._backlog.pop())
            self._analyses.add("backlog", self._work_off_backlog)

    def _save_soon(self, record_id: str, delay: float) -> None:
        self._changed.add(record_id)
        self._save_at = time.monotonic() + delay
        self._wake.set()

    def _save_one(self, record_id: str) -> None:
        with self._lock:
            choices, eye = self._found.get(record_id), self._eyes.get(record_id)
            self.analyse_soon(record_id)
            self._tables.write_soon()
            self._unchecked.discard(record_id)
        if eye and choices is not None:
            found = eye.record
            for name, value in found.all_values():
                if value.at_hand and (self._tables.has_tables or FINDINGS[name].stored):
                    _ = value.content  # encoded here, so that no edit waits for that
            with suppress(FilesNotWritten):
                self.ledger.change([record_id], partial(merged, found=found, choices=choices))
        with self._lock:
            if self._found.get(record_id) is choices:
                self._found.pop(record_id, None)
        self.ledger.change([record_id])

    def _take_in_rows(self) -> None:
        self.ledger.catch_up()
        rows, changed = self.rows.updated(self.ledger)
        if rows is self.rows:
            return
        for record_id in set(changed).intersection(list(self._eyes)):
            with suppress(InputError):  # it has been removed
                decode_if_huge(self._load(record_id))
        self._tables.write_soon()
        with self._lock:
            self.rows = rows
            for eye in list(self._eyes.values()):
                self._remember(eye)  # since its camera's scale may have changed
            self._changed.update(changed)
        positions = [rows.positions[at] for at in changed if at in rows.positions]
        self._add_to_backlog(rows.table.select(positions))

    def _load(self, record_id: str) -> Analysis:
        """Read an eye, and keep what is in memory if that is newer, or needs no decoding."""
        with self.ledger.store.locked():  # so that no edit comes between
            stored = self.ledger.eye(record_id, self._cache)
            with self._lock:
                known, record = self._eyes.get(record_id), stored.record
                if known and record_id in self._found:
                    record = merged(record, known.record, self._found[record_id])
                elif known and _is_stored_as(known.record, record):
                    record = with_found(record, known.record)
                return self._remember(stored.with_record(record))

    def _remember(self, eye: Analysis) -> Analysis:
        """Keep an eye in memory, with the photograph that was read for it if that is its own."""
        record = without_outdated(eye.record.with_choices(self._found.get(eye.record.id, {})))
        original, origin = self.originals.get(record.id) or eye.original, record.origin
        last = self._origins.get(record.id, origin)
        if origin.place and (last.is_another(origin) or last.place != origin.place):
            original = origin.photograph(self._cache)
        self.originals[record.id], self._origins[record.id] = original, replace(origin, pixels=None)
        row = self.rows.positions.get(record.id)
        is_estimate = record.recipe.measure and record.recipe.measure.pixel_size == FROM_DISC
        scale = self.rows.table.camera_scale(row) if is_estimate and row is not None else None
        eye = replace(eye, record=record, original=original, camera_scale=scale)
        self._eyes[record.id] = eye
        in_use = {record.id, *self._found}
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

    def _analyse(self, record_id: str) -> None:
        def check(fraction: float, message: str) -> None:
            if self.eye(record_id).record.corrections != before.corrections:
                raise Cancelled  # the next run is on its way
            close_networks_if_short()

        with suppress(Cancelled, InputError):
            eye = self.eye(record_id)
            before, present = eye.record, eye.original is not None
            has_pictures = self._tables.has_tables
            steps = [name for name in steps_for(before) if name != "overlay" or has_pictures]
            if before.review == ACCEPTED:  # whose mask the viewer never replaces
                steps.remove("vessels")
            outdated = any(is_outdated(name, before, has_photograph=present) for name in steps)
            # Another reading has no mask yet where the first has corrected the field of view.
            started = before["vessels"].value or (before.reading != FIRST and before.runs)
            if started and outdated and self.ledger.writable:
                after = analysed(eye, steps, progress=check).record
                if after != before:
                    self.keep(record_id, after, models_used(before, after))


def _is_stored_as(known: Record, stored: Record) -> bool:
    """Say whether an eye in memory is of the stored one's photograph, and has its files."""
    if known.stem != stored.stem:
        return False
    if known.key:
        return known.key == stored.key
    return not known.origin.is_another(stored.origin)  # it got its key only as it was stored
