"""The one way in which a study changes: the log, then the index, and then the result files."""

import copy
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from retinal_vessels.analysis.corrections import without_photograph
from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.models import Models, name_of
from retinal_vessels.analysis.running import has_stale_steps, without_outdated
from retinal_vessels.cache import Cache
from retinal_vessels.errors import InputError
from retinal_vessels.findings.edits import FIRST, MODEL, SHARED, standing
from retinal_vessels.findings.record import Record
from retinal_vessels.findings.steps import FINDINGS
from retinal_vessels.findings.values import Value
from retinal_vessels.io.files import atomic_write
from retinal_vessels.study.storage import result_files
from retinal_vessels.study.storage.log import Log
from retinal_vessels.study.storage.signing import keys_for, login_name, signed
from retinal_vessels.study.storage.slots import Slot
from retinal_vessels.study.storage.store import Store

Change = Callable[[Record], Record]
_RECORDS_AT_ONCE = 200  # in one transaction, so that another writer never waits for long


def _unchanged(record: Record) -> Record:
    return record


class FilesNotWritten(OSError):
    """A change is saved, but a result file could not be brought up to date with it."""


class Ledger:
    """A store and its `log`, as one `grader` sees them in one `reading`.

    In a folder that `has_results`, each record has a stem, and its files lie there.
    """

    def __init__(self, store: Store, log: Log | None = None, *, writable: bool = True) -> None:
        self.store, self.folder, self.log, self.writable = store, store.folder, log, writable
        self.grader, self.reading, self.has_results = login_name(), FIRST, False
        self.models = Models(fetch=partial(_stored_model, store, log))
        self._caught_up: dict[str, int] = {}

    def seen_by(self, grader: str | None = None, reading: str | None = None) -> "Ledger":
        """Return the same study for another grader, or in another reading."""
        ledger = copy.copy(self)
        ledger.grader = self.grader if grader is None else str(grader).strip()
        ledger.reading = self.reading if reading is None else str(reading).strip()
        if not ledger.grader or ledger.reading in ("", SHARED):
            raise InputError(f"Name the grader, and give the reading any name but {SHARED!r}.")
        return ledger

    @property
    def first(self) -> "Ledger":
        return self.seen_by(reading=FIRST)

    def require_editable(self) -> None:
        if not self.writable:
            raise InputError(f"{self.folder} cannot be written to. Work on a copy of it.")
        if self.reading == MODEL:
            raise InputError("The model's own reading cannot be edited. Name another reading.")

    def record(self, record_id: str) -> Record:
        """Return a record whose present values need the store no longer."""
        with self.store.transaction():
            return self._existing(record_id).compact()

    def eye(self, record_id: str, cache: Cache | None = None) -> Analysis:
        record, cache = self.record(record_id), cache or Cache()
        record = result_files.with_large_values(without_outdated(record), self.folder)
        photograph = record.origin.photograph(cache) if record.origin.is_present else None
        return Analysis(record, photograph, self.models, cache)

    def catch_up(self) -> None:
        """Take in the edits of other writers and other copies, and bring the rows up to date."""
        with self.store.transaction():
            self._read_log()
            self._write_log()
            revision = self.store.revision
            behind = self.store.behind(self.reading, self._caught_up.get(self.reading, 0))
        self.change_quietly(behind, always=True)
        self._caught_up[self.reading] = revision

    def add(self, records: Sequence[Record]) -> None:
        for start in range(0, len(records), _RECORDS_AT_ONCE):
            with self.store.transaction():
                for record in records[start : start + _RECORDS_AT_ONCE]:
                    first = replace(record, reading=FIRST).with_edits(record.edits)
                    self._save(self._signed(first))
                self._write_log()

    def change(
        self,
        record_ids: Iterable[str],
        change: Change = _unchanged,
        *,
        always: bool = False,
        files: bool = True,
    ) -> Record | None:
        """Change each record as it is now, unless it is gone, and return the last.

        Its drafts are logged, with any edits to its files. It is saved if it has changed, or
        `always`. Its `files` come last, so a writer that is killed leaves only files that are
        known to be out of date.
        """
        waiting, failure, after = list(record_ids), None, None
        for start in range(0, len(waiting), _RECORDS_AT_ONCE):
            changed = []
            with self.store.transaction():
                self._read_log()
                for record_id in waiting[start : start + _RECORDS_AT_ONCE]:
                    if before := self.store.record(record_id, self.reading):
                        after = self._signed(change(self._with_edited_files(before)))
                        if always or after != before:
                            self._save(after)
                        changed.append(after)
                self._write_log()
            for record in changed if files and self._has_files else ():
                if result_files.outdated_files(record, self.folder):
                    try:
                        self._write_files(record)
                    except OSError as error:
                        failure = FilesNotWritten(error.errno, error.strerror or str(error))
        if failure:
            raise failure
        return after

    def change_quietly(
        self, record_ids: Iterable[str], change: Change = _unchanged, *, always: bool = False
    ) -> None:
        """Like `change`, but a file that cannot be written is left for the next run to report."""
        with suppress(FilesNotWritten):
            self.change(record_ids, change, always=always)

    def remove(self, record_id: str) -> None:
        """Take back a photograph's edits, which stay in the log, and forget it."""

        def cleared(record: Record) -> Record:
            for name, rivals in standing(record.edits, record.reading).items():
                if any(edit.value for edit in rivals):
                    record = record.edited(name, None)
            return record

        with self.store.transaction():
            self._existing(record_id)
            self.first.change([record_id], cleared, files=False)
            self.drop(record_id)

    def drop(self, record_id: str) -> None:
        """Forget a photograph, and delete its result files. Its edits return if it does."""
        with self.store.transaction():
            if record := self.first.change([record_id], files=False):
                self.store.delete(record_id)
                result_files.delete_files(record, self.folder)

    def notice_edits(self, slots: Iterable[Slot] | None = None) -> None:
        """Catch up, and take in the result files that another program has changed."""
        self.catch_up()
        if self._has_files:
            slots = self.store.slots() if slots is None else slots
            self.change_quietly(result_files.untidy(slots, self.folder))

    def save_models(self, names: Iterable[str]) -> None:
        """Keep models with the edits, so that they can be run again. Built-in ones are not kept."""
        for name in names:
            if not self.store.one("SELECT 1 FROM models WHERE name = ?", name):
                for model in self.models.own([name]):
                    self.store.put("models", name_of(model), model.to_bytes())
                    self.log_models()

    def log_models(self) -> None:
        for (name,) in self.store.all("SELECT name FROM models") if self.writable else ():
            if self.log and not (file := self.log.model_file(name)).exists():
                with atomic_write(file, durable=True) as stream:
                    stream.write(_stored_model(self.store, None, name) or b"")

    def forget_unused_models(self, *kept: str) -> None:
        with self.store.transaction():
            used = self.store.models_in_use()
            for (name,) in self.store.all("SELECT name FROM models"):
                if name not in (*used, *kept):
                    self.store.all("DELETE FROM models WHERE name = ?", name)
                    if self.log:
                        self.log.model_file(name).unlink(missing_ok=True)
        self.models.keep_only([*used, *kept])

    @property
    def _has_files(self) -> bool:
        return self.writable and self.reading == FIRST

    def _read_log(self) -> None:
        if self.log:
            self.log.read_into(self.store)

    def _write_log(self) -> None:
        if self.log and self.writable:
            self.log.write_from(self.store)

    def _with_edited_files(self, record: Record) -> Record:
        if not self._has_files:
            return record
        edited = result_files.with_edited_files(record, self.folder)
        return edited if edited.edits is record.edits else self._signed(edited)

    def _signed(self, record: Record) -> Record:
        if not record.key and record.reading == FIRST:
            record = replace(record, key=self._free_key(record))
        elif not record.key and any(draft.reading == self.reading for draft in record.drafts):
            raise InputError(f"{record.file} has not been analysed yet. Do that first.")
        return without_outdated(signed(record, self.store, self.grader))

    def _free_key(self, record: Record) -> str:
        """A record takes over the key of one whose file no longer holds their photograph."""
        holders = None
        for key in keys_for(record, self.store):
            holders = holders or {slot.key: slot for slot in self.store.slots(key)}
            if not (holder := holders.get(key)) or holder.id == record.id:
                return key
            if holder.place and not holder.origin.holds(holder.place.source):
                if holder.place.stamp:
                    self.change([holder.id], without_photograph)
                else:
                    self.drop(holder.id)
                    self.store.hand_on_old_names(holder.id, record.id)
                return key
        return ""

    def _save(self, record: Record) -> None:
        self.save_models(record.recipe.models)
        open_ends = record.error or record.unusable_edit or record.drafts or record.conflicts
        unwritten = record.reading == FIRST and result_files.outdated_files(record, None)
        self.store.save(record, settled=not (open_ends or unwritten or has_stale_steps(record)))

    def _write_files(self, saved: Record) -> None:
        large: dict[str, Value] = {
            value.digest: value for name, value in saved.all_values() if not FINDINGS[name].stored
        }
        with self.store.transaction():
            self._read_log()
            if before := self.store.record(saved.id):
                current = without_outdated(self._with_edited_files(before))
                written = result_files.write_files(current, self.folder, large)
                if written != before:
                    self._save(written)
                self._write_log()

    def _existing(self, record_id: str) -> Record:
        if record := self.store.record(record_id, self.reading):
            return record
        raise InputError("This photograph has been removed from the study.")


def _stored_model(store: Store, log: Log | None, name: str) -> bytes | None:
    content = store.one("SELECT content FROM models WHERE name = ?", name)
    if content is None and log and log.model_file(name).exists():
        return log.model_file(name).read_bytes()
    return content
