"""Keeping unsaved work where it can be offered back after a crash."""

import os
import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from platformdirs import user_data_path
from qtpy.QtCore import QLockFile

from retinal_vessels.painting.project import Project
from retinal_vessels.painting.storage import PROJECT_SUFFIX, save_project


def data_folder(name: str) -> Path:
    """Return a folder of the user's for the plugin's own files."""
    home = Path(os.getenv("RETINAL_VESSELS_HOME") or user_data_path("napari-retinal-vessels"))
    (home / name).mkdir(mode=0o700, parents=True, exist_ok=True)
    return home / name


def left_behind() -> list[Path]:
    """Return the autosaves of viewers that are no longer running, the newest first."""
    files = data_folder("autosave").glob(f"*{PROJECT_SUFFIX}")
    free = [file for file in files if _lock(file).tryLock(0)]
    return sorted(free, key=lambda file: file.stat().st_mtime, reverse=True)


class Autosave:
    """One viewer's recovery file. It is locked while that viewer runs."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._lock: QLockFile | None = None
        self._thread = ThreadPoolExecutor(1)
        self._last: Future[None] | None = None
        if path:
            self._claim()

    @property
    def error(self) -> BaseException | None:
        """What went wrong the last time, if anything did."""
        return self._last.exception() if self._last and self._last.done() else None

    @property
    def busy(self) -> bool:
        return bool(self._last and not self._last.done())

    def save(self, project: Project | None) -> None:
        """Write the project in the background. None says that nothing is unsaved."""
        if self._last:
            self._last.cancel()
        self._last = self._thread.submit(self._write, project)

    def close(self) -> None:
        """Finish writing, and leave the file to be offered back."""
        self._thread.shutdown()
        if self._lock:
            self._lock.unlock()

    def _claim(self) -> Path:
        self._path = self._path or data_folder("autosave") / f"{uuid.uuid4().hex}{PROJECT_SUFFIX}"
        if self._lock is None:
            self._lock = _lock(self._path)
            self._lock.tryLock(0)
        return self._path

    def _write(self, project: Project | None) -> None:
        if project and any(entry.has_work for entry in project.entries):
            kept = tuple(entry for entry in project.entries if entry.case or entry.has_work)
            save_project(replace(project, entries=kept), self._claim())
        elif self._path:
            self._path.unlink(missing_ok=True)


def _lock(path: Path) -> QLockFile:
    lock = QLockFile(str(path.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # stale only when its process has gone
    return lock
