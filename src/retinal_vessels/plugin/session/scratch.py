"""The study that holds work which is in no results folder, and offers it back after a crash."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from filelock import Timeout
from platformdirs import user_data_path

from retinal_vessels.errors import InputError
from retinal_vessels.io.locks import file_lock
from retinal_vessels.legacy.autosaves import old_autosaves
from retinal_vessels.study.folder import is_study, make_folder, open_ledger


def data_folder(name: str) -> Path:
    """Return a folder of the user's for the plugin's own files."""
    home = Path(os.getenv("RETINAL_VESSELS_HOME") or user_data_path("napari-retinal-vessels"))
    (home / name).mkdir(mode=0o700, parents=True, exist_ok=True)
    return home / name


class Scratch:
    """One viewer's study in the autosave folder. It is locked while that viewer runs."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or data_folder("autosave") / uuid.uuid4().hex
        self._lock = file_lock(self.path.with_suffix(".lock"), thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise InputError("That work is open in another window.") from None
        make_folder(self.path)
        self.ledger = open_ledger(self.path, has_results=False)
        self.unsaved = bool(self.ledger.store.note("unsaved"))

    def mark(self, *, unsaved: bool) -> None:
        if unsaved != self.unsaved:
            self.ledger.store.save_note("unsaved", unsaved)
            self.unsaved = unsaved
            os.utime(self.path)  # the time by which it is offered back

    def close(self) -> None:
        """Leave the folder to be offered back, if it holds unsaved work."""
        self.ledger.store.close()
        self._lock.release()
        if not self.unsaved:
            discard(self.path)


def left_behind() -> list[Path]:
    """Return the unsaved work of viewers that are no longer running, the newest first."""
    folder = data_folder("autosave")
    paths = [*_unsaved(folder), *old_autosaves(folder)]
    return sorted(paths, key=lambda path: path.stat().st_mtime, reverse=True)


def discard(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    for file in (path, path.with_suffix(".lock")):
        file.unlink(missing_ok=True)


def _unsaved(folder: Path) -> Iterator[Path]:
    for path in filter(is_study, list(folder.iterdir())):
        with suppress(InputError, OSError), closing(Scratch(path)) as scratch:
            if scratch.unsaved:
                yield path
