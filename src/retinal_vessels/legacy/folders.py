"""Telling which release wrote a results folder, and whether it is whole."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

from retinal_vessels.errors import InputError
from retinal_vessels.legacy.earlier import Earlier
from retinal_vessels.legacy.mixed_records import read_store
from retinal_vessels.legacy.unversioned import read_json_records

_OUR_TABLE = re.compile(rb"\W*file\W+status\W+message\W")
_OLD_FOLDERS = "[0-9a-f][0-9a-f]"  # of the records and thumbnails of release 0.1.0


def store_version(index: Path) -> int:
    """Return the format of a ``study.sqlite`` from its header, or 0 if it has none."""
    header = _start_of(index)
    return int.from_bytes(header[60:64]) if header.startswith(b"SQLite format 3") else 0


def read_folder(index: Path, *, has_log: bool) -> Earlier | None:
    """Return what an earlier release stored where the `index` lies, if anything."""
    version, hidden, folder = store_version(index), index.parent, index.parents[1]
    if version == 1:
        try:
            return read_store(index, folder)
        except InputError:
            if not has_log:
                raise
    if version or has_log:
        return None
    was_reviewable = b"review" in _start_of(folder / "results.csv").partition(b"\n")[0]
    if any(hidden.glob(f"{_OLD_FOLDERS}/*.json")) and not (was_reviewable or index.exists()):
        return read_json_records(hidden)
    refuse_remains(folder)
    return None


def refuse_remains(folder: Path) -> None:
    """Refuse results whose records and edits have both gone. Nothing could tell who made them."""
    settings = _start_of(folder / "settings.json")
    if _OUR_TABLE.match(_start_of(folder / "results.csv")) or b'"photograph_settings"' in settings:
        raise InputError(
            f"{folder} holds a study whose corrections and reviews are missing: it has neither a "
            "folder edits nor a whole .retinal-vessels/study.sqlite. Nothing was changed. Restore "
            "one of them from a backup, or choose another folder."
        )


def delete_old_records(hidden: Path) -> None:
    """Delete them once they are taken in, since they hold names, in their thumbnails too."""
    for old in hidden.glob(_OLD_FOLDERS):
        shutil.rmtree(old, ignore_errors=True)


def _start_of(path: Path) -> bytes:
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(4096)
    return b""
