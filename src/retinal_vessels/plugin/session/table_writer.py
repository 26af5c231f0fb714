"""Keeping the tables and the report of an open results folder up to date."""

import time
from contextlib import suppress
from threading import Event, RLock

from retinal_vessels.plugin.session.tasks import Tasks
from retinal_vessels.progress import Cancelled, Progress
from retinal_vessels.study.jobs.runner import Runner
from retinal_vessels.study.results.tables import is_behind, write_tables
from retinal_vessels.study.storage.ledger import Ledger
from retinal_vessels.study.visits.comparing import compare_visits

_PAUSE, _RETRY_SECONDS = 0.3, 5


class TableWriter:
    """Hurries once the study is `closed`. `error` says why it cannot write, while it cannot."""

    def __init__(self, ledger: Ledger, closed: Event) -> None:
        self._ledger, self._closed = ledger, closed
        self.has_tables = ledger.has_results and ledger.writable
        self.tasks, self.error = Tasks(), ""
        self._pause, self._comparing = _PAUSE, RLock()

    def write_soon(self) -> None:
        self.tasks.add("tables", self._write)

    def compare(self, progress: Progress, workers: int | None = None) -> None:
        with self._comparing:
            compare_visits(Runner(self._ledger, workers, progress=progress))

    def stop_if_closed(self, fraction: float, message: str) -> None:
        if self._closed.is_set():
            raise Cancelled

    def finish(self) -> None:
        self.tasks.finish()
        self._write()  # since no pool takes work while Python is ending

    def _write(self) -> None:
        """Pause first, since a large study's tables take seconds and must not take all the time."""
        if not (self.has_tables and is_behind(self._ledger)):
            return
        self._closed.wait(self._pause)
        started = time.monotonic()
        try:
            with suppress(Cancelled):  # the next update does the rest
                self.compare(self.stop_if_closed, workers=1)
            write_tables(self._ledger)
            self.error, self._pause = "", _PAUSE + 5 * (time.monotonic() - started)
        except OSError as error:
            self.error, self._pause = saved_but(error), _RETRY_SECONDS
            self.write_soon()


def saved_but(error: Exception) -> str:
    return f"Your edits are saved. {getattr(error, 'strerror', None) or error}".rstrip(".") + "."
