"""The autosaves of earlier releases: projects from 0.1.0, and SQLite files from 0.2.0."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from retinal_vessels.errors import InputError
from retinal_vessels.legacy.mixed_records import read_store


def old_autosaves(folder: Path) -> Iterator[Path]:
    """Yield those that hold unsaved work, and that no viewer has open."""
    yield from folder.glob("*.rvproj")
    for path in folder.glob("*.sqlite"):
        with suppress(InputError, OSError), FileLock(path.with_suffix(".lock"), blocking=False):
            if read_store(path, folder).notes.get("unsaved"):
                yield path
