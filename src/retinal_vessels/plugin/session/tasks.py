"""Work that follows from an edit, on a thread of its own."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from threading import Lock


class Tasks:
    """Runs tasks in order. Any thread may add one."""

    def __init__(self) -> None:
        self._pool, self._lock = ThreadPoolExecutor(1), Lock()
        self._last: dict[str, Future[None]] = {}

    @property
    def busy(self) -> bool:
        return any(not task.done() for task in list(self._last.values()))

    def add(self, key: str, task: Callable[[], None]) -> None:
        """Queue a task, unless the last with this key has yet to start."""
        with self._lock, suppress(RuntimeError):  # it is closing, and the next update will do this
            self._last = {at: last for at, last in self._last.items() if not last.done()}
            if key not in self._last or self._last[key].running():
                self._last[key] = self._pool.submit(task)

    def finish(self) -> None:
        self._pool.shutdown()
