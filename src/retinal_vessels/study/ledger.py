"""The one way in which a study changes: a record, and then the files that follow it."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.models import Models, name_of
from retinal_vessels.analysis.running import without_outdated
from retinal_vessels.cache import Cache
from retinal_vessels.errors import InputError
from retinal_vessels.findings.record import Record
from retinal_vessels.findings.table import EDITABLE_FILES, FINDINGS
from retinal_vessels.findings.values import Value
from retinal_vessels.study.result_files import (
    file_stamp,
    outdated_files,
    path_of,
    with_edits,
    write_files,
)
from retinal_vessels.study.store import Store
from retinal_vessels.study.swaps import with_moved_work

Change = Callable[[Record], Record]
_RECORDS_AT_ONCE = 500  # in one transaction, so that another writer never waits for long


class FilesNotWritten(OSError):
    """A change is saved, but a result file could not be brought up to date with it."""


class Ledger:
    """A store, with the models that it names. Records with a stem have files in its folder."""

    def __init__(self, store: Store, *, writable: bool = True) -> None:
        self.store, self.folder, self.writable = store, store.folder, writable
        self.models = Models(fetch=store.model)

    def record(self, record_id: str) -> Record:
        """Return a record that needs the store no longer."""
        with self.store.transaction(writing=False):
            return self._existing(record_id).compact()

    def eye(self, record_id: str, cache: Cache | None = None) -> Analysis:
        record, cache = self.record(record_id), cache or Cache()
        for name, file in record.files.items():
            value, path = record[name].predicted, Path(path_of(self.folder, record.stem, name))
            if not FINDINGS[name].stored and value and value.digest == file.value and path.exists():
                in_file = Value(value.codec, value.digest, partial(_read_file, path))
                record = record.with_finding(name, predicted=in_file)
        present = record.origin.pixels or record.origin.present_stamp
        photograph = record.origin.photograph(cache) if present else None
        return Analysis(record, photograph, self.models, cache)

    def add(self, records: Sequence[Record]) -> None:
        for start in range(0, len(records), _RECORDS_AT_ONCE):
            with self.store.transaction():
                for record in records[start : start + _RECORDS_AT_ONCE]:
                    self._save(record)

    def change(self, record_ids: Iterable[str], change: Change = lambda record: record) -> None:
        """Change each record as it is now, with any edits to its files, unless it is gone.

        The record is saved before its files, so a writer that is killed leaves only files that are
        known to be out of date.
        """
        waiting, failure = list(record_ids), None
        for start in range(0, len(waiting), _RECORDS_AT_ONCE):
            changed = []
            with self.store.transaction():
                for record_id in waiting[start : start + _RECORDS_AT_ONCE]:
                    if before := self.store.record(record_id):
                        after = self._changed(before, change)
                        if after != before:
                            self._save(after)
                        changed.append(after)
            for record in changed:
                if self.writable and outdated_files(record, self.folder):
                    try:
                        self._write_files(record)
                    except OSError as error:
                        failure = FilesNotWritten(error.errno, error.strerror or str(error))
        if failure:
            raise failure

    def remove(self, record_id: str) -> None:
        """Forget a photograph, and delete its result files."""
        with self.store.transaction():
            record = self._existing(record_id)
            self.store.delete(record_id)
        for name in record.files:
            Path(path_of(self.folder, record.stem, name)).unlink(missing_ok=True)

    def notice_edits(self) -> None:
        """Take in every result file that another program has changed."""
        touched = [
            record_id
            for record_id, stem, stamps in (self.store.stamps() if self.writable else ())
            if stem
            and stamps != [file_stamp(path_of(self.folder, stem, n)) for n in EDITABLE_FILES]
        ]
        self.change(touched)

    def forget_unused_models(self, *kept: str) -> None:
        with self.store.transaction():
            used = {name for recipe, _ in self.store.recipes_in_use() for name in recipe.models}
            self.store.delete_models(self.store.model_names() - used - set(kept))
        self.models.keep_only([*used, *kept])

    def save_models(self, names: Iterable[str]) -> None:
        """Keep models in the study, so that it can run them again. Built-in ones are not kept."""
        for model in self.models.own(set(names) - self.store.model_names()):
            self.store.save_model(name_of(model), model.to_bytes())

    def _changed(self, before: Record, change: Change) -> Record:
        after, digest = change(with_edits(before, self.folder)), before.origin.digest
        if digest and after.origin.digest not in ("", digest):
            after = with_moved_work(self.store, digest, after)
        return without_outdated(after)

    def _save(self, record: Record) -> None:
        self.save_models(record.recipe.models)
        self.store.save(record)

    def _write_files(self, saved: Record) -> None:
        contents = {v.digest: v for name, v in saved.all_values() if not FINDINGS[name].stored}
        with self.store.transaction():
            if before := self.store.record(saved.id):
                current = without_outdated(with_edits(before, self.folder))
                written = write_files(current, self.folder, contents)
                if written != before:
                    self.store.save(written)

    def _existing(self, record_id: str) -> Record:
        if record := self.store.record(record_id):
            return record
        raise InputError("This photograph has been removed from the study.")


def _read_file(path: Path, digest: str) -> bytes:
    return path.read_bytes()
