"""A record's files in the results folder. They follow the record, and edits to them enter it."""

import struct
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from retinal_vessels.analysis.corrections import as_correction
from retinal_vessels.analysis.running import is_stale
from retinal_vessels.errors import InputError
from retinal_vessels.findings.edits import FILE, FIRST, is_output
from retinal_vessels.findings.record import Record, ResultFile
from retinal_vessels.findings.steps import EDITABLE_FILES, FINDINGS, SUFFIXES
from retinal_vessels.findings.values import Value, digest_of
from retinal_vessels.io.files import InMemory, atomic_write, file_stamp
from retinal_vessels.study.storage.slots import Slot

_MARK = struct.Struct(">I4s16sI")  # a private PNG chunk, which other programs must not copy
_MOST_EARLIER = 10
_END = 12  # bytes in a PNG's last chunk


def path_of(folder: str | Path, stem: str, name: str) -> str:
    """Return the path of one finding's file."""
    return f"{folder}/{stem}{SUFFIXES[name]}"


def marked(png: bytes) -> bytes:
    """Add a digest of a PNG to it, by which any copy of the study knows that no person made it."""
    kind, digest = b"rvMK", digest_of(png)[:16].encode()
    return png[:-_END] + _MARK.pack(16, kind, digest, zlib.crc32(kind + digest)) + png[-_END:]


def is_marked(png: bytes) -> bool:
    return png == marked(png[: -_END - _MARK.size] + png[-_END:])


def untidy(slots: Iterable[Slot], folder: str, wanted: Collection[str] = ()) -> list[str]:
    """Return the records with a file that has changed, if that is editable or `wanted`."""
    suffixes = [(n, SUFFIXES[n]) for n in SUFFIXES if n in EDITABLE_FILES or n in wanted]

    def is_untidy(slot: Slot) -> bool:
        start, known = f"{folder}/{slot.stem}", slot.files
        return any(file_stamp(start + suffix) != known.get(name, "") for name, suffix in suffixes)

    return [slot.id for slot in slots if slot.stem and is_untidy(slot)]


def with_edited_files(record: Record, folder: str) -> Record:
    """Return the record with a correction for every file in which a person has changed pixels.

    A file that we wrote, here or in another copy, now or earlier, is only out of date.
    """
    files, unusable = dict(record.files), []
    for name in _touched(record, folder):
        path = Path(path_of(folder, record.stem, name))
        stamp, content = file_stamp(path), path.read_bytes()
        digest, known, value = digest_of(content), files.get(name), record[name].value
        if known and known.digest == digest:
            files[name] = known._replace(stamp=stamp)
        elif name not in EDITABLE_FILES or is_marked(content):
            is_present = value and name in EDITABLE_FILES and marked(value.content) == content
            files[name] = _after(known, value.digest if value and is_present else "", digest, stamp)
        elif record.origin.shape and not _awaits_model(record, name):
            try:
                edit = as_correction(name, InMemory(path.name, content), record.origin.shape)
            except InputError as error:
                unusable.append(f"{path.name} was changed, and cannot be used. {error}")
                continue
            assert edit
            if value and np.array_equal(value.get(), edit.get()):  # it was only saved again
                edit = value
            elif not _is_earlier(record, name, edit, digest):
                record = record.edited(name, edit, source=FILE)
            files[name] = _after(known, edit.digest, digest, stamp)
    return replace(record, files=files, unusable_edit=" ".join(unusable))


def with_large_values(record: Record, folder: str) -> Record:
    """Return the record with the values that lie only in its files, to be read on use."""
    for name, file in record.files.items():
        value, path = record[name].predicted, Path(path_of(folder, record.stem, name))
        if not FINDINGS[name].stored and value and value.digest == file.value and path.exists():
            in_file = Value(value.codec, value.digest, partial(_read_file, path))
            record = record.with_finding(name, predicted=in_file)
    return record


def outdated_files(record: Record, folder: str | None) -> list[str]:
    """Name the findings whose file is not what the record says, or is missing from `folder`."""
    outdated = []
    for name in SUFFIXES if record.stem else ():
        value, known = record[name].value, record.files.get(name)
        if value and known and known.value == value.digest:
            if folder and not file_stamp(path_of(folder, record.stem, name)):
                outdated.append(name)
        elif known or (value and not record.refusal):
            outdated.append(name)
    return outdated


def write_files(record: Record, folder: str, large: dict[str, Value]) -> Record:
    """Bring the files up to date, and return the record that knows them.

    `large` has, by digest, the values that the store does not keep. A file that holds anything
    but what was written or taken in is left alone.
    """
    files, foreign = dict(record.files), set(_touched(record, folder))
    for name in set(outdated_files(record, folder)) - foreign:
        path, value = Path(path_of(folder, record.stem, name)), record[name].value
        value = value and large.get(value.digest, value)
        if value and value.at_hand and not record.refusal:
            content = marked(value.content) if name in EDITABLE_FILES else value.content
            with atomic_write(path) as stream:
                stream.write(content)
            files[name] = _after(
                files.get(name), value.digest, digest_of(content), file_stamp(path)
            )
        elif name in files and not (files[name].value or record.runs):
            continue  # all that a study which is being rebuilt may have, if the photograph has gone
        elif files.pop(name, None):
            path.unlink(missing_ok=True)
    return replace(record, files=files)


def delete_files(record: Record, folder: str) -> None:
    for name in record.files:
        Path(path_of(folder, record.stem, name)).unlink(missing_ok=True)
    remove_empty_folders(folder, record.stem)


def remove_empty_folders(folder: str, stem: str) -> None:
    """Remove those that a stem has left, since they may be named after a patient."""
    with suppress(OSError):
        for parent in Path(stem).parents[:-1]:
            Path(folder, parent).rmdir()


def _after(last: ResultFile | None, value: str, digest: str, stamp: str) -> ResultFile:
    earlier = dict.fromkeys(f"{last.value} {last.earlier}".split() if last else ())
    return ResultFile(value, digest, stamp, " ".join(list(earlier)[:_MOST_EARLIER]))


def _touched(record: Record, folder: str) -> Iterator[str]:
    for name in SUFFIXES if record.stem else ():
        stamp, known = file_stamp(path_of(folder, record.stem, name)), record.files.get(name)
        if stamp and not (known and known.stamp == stamp):
            yield name


def _awaits_model(record: Record, name: str) -> bool:
    """Say whether only the model's answer, which is on its way, can tell who made a file."""
    place = record.origin.place
    on_its_way = not record[name].predicted and is_stale(name, record)
    return bool(on_its_way and place and record.origin.holds(place.source))


def _is_earlier(record: Record, name: str, edit: Value, file_digest: str) -> bool:
    """Say whether a file shows a model's answer or an earlier correction, as a backup does."""
    if name in record.files and edit.digest in record.files[name].earlier:
        return True
    if is_output(edit.digest, record.edits) or is_output(file_digest, record.edits):
        return True
    if any((old.finding, old.reading, old.value) == (name, FIRST, edit) for old in record.edits):
        return True
    predicted = record[name].predicted
    return bool(predicted and np.array_equal(predicted.get(), edit.get()))


def _read_file(path: Path, digest: str) -> bytes:
    return path.read_bytes()
