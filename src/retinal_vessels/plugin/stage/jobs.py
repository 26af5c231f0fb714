"""Jobs: coroutines that run on the GUI thread, and await their slow parts off it.

A job is written from top to bottom. The user goes on working at each ``await``, so the job must
read the fields before the first, and ask `Target.is_open` before it draws.
"""

import time
import types
from collections import deque
from collections.abc import Callable, Coroutine, Generator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import wraps
from threading import Event, Lock
from typing import Any, Concatenate, ParamSpec, TypeVar

from napari.utils.notifications import notification_manager
from qtpy.QtCore import QObject, QTimer, Signal
from qtpy.QtWidgets import QApplication

from retinal_vessels.plugin.controls.status import Status
from retinal_vessels.plugin.layers.roles import warm_up
from retinal_vessels.plugin.session.memory import close_networks_if_short, release_freed_memory
from retinal_vessels.progress import Cancelled, Progress

P = ParamSpec("P")
R = TypeVar("R")
Work = Callable[[Progress], Any]
Action = Coroutine[Work | None, Any, object]
_POLL_MS = 2
_BAR_DELAY = 0.25  # seconds, so that live training does not make the panel flicker
_BAR_INTERVAL = 0.1
_LONG_WORK = 2  # seconds


@types.coroutine
def with_progress(function: Callable[..., R], *args: Any, **kwargs: Any) -> Generator[Work, R, R]:
    """Run a function off the GUI thread, and give it the job's `progress`, which can cancel it."""
    return (yield lambda progress: function(*args, progress=progress, **kwargs))


async def background(function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """Run a function off the GUI thread."""
    return await with_progress(lambda progress: function(*args, **kwargs))


@types.coroutine
def next_turn() -> Generator[None, None, None]:
    """Let the window answer. Each layer that is added, and each plot, takes a turn of its own."""
    yield


def job(method: Callable[Concatenate[Any, P], Action]) -> Callable[Concatenate[Any, P], None]:
    """Make calling a coroutine method start it in its object's queue, `job`."""

    @wraps(method)
    def start(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> None:
        self.job.start(method(self, *args, **kwargs))

    return start


@dataclass(eq=False)
class _Job:
    action: Action
    quiet: bool
    work: Work | None = None  # that it awaits
    future: Future[Any] | None = None
    cancelled: Event = field(default_factory=Event)
    started: float = field(default_factory=time.monotonic)
    next_report: float = _BAR_DELAY  # seconds after the start
    fraction: float = 0
    message: str = "Working"

    def resume(self) -> bool:
        """Run on to the next ``await``, and say whether there was one."""
        future, self.future = self.future, None
        try:
            self.work = self.action.send(future.result() if future else None)
        except StopIteration:
            return False
        return True

    def run(self, work: Work, lock: Lock) -> Any:
        with lock:
            self.report(self.fraction, self.message)
            if self.quiet:  # live painting uses the same arrays again at once
                close_networks_if_short()
            else:
                warm_up("probability", "vessels")
                release_freed_memory()
            started = time.monotonic()
            result = work(self.report)
            if self.quiet and time.monotonic() - started > _LONG_WORK:
                release_freed_memory()
            return result

    def report(self, fraction: float, message: str) -> None:
        if self.cancelled.is_set():
            raise Cancelled
        self.fraction, self.message = fraction, message


class Jobs(QObject):
    """Runs one job at a time. A new one drops the others, unless the queue runs them `in_order`.

    The errors of a `quiet` job are shown in the `status` alone. The queue joins the viewer's
    `queues`, and is polled by a timer that goes with the widget, so nothing calls back into one
    that has been closed.
    """

    idle = Signal()

    def __init__(
        self, status: Status, queues: list[Sized], *, in_order: bool = False, quiet: bool = False
    ) -> None:
        super().__init__(status.native)
        self.status, self._in_order, self._quiet = status, in_order, quiet
        self._has_bar = False
        self._one_at_a_time = Lock()  # a dropped job runs on until its next report
        self._timer = QTimer(self, interval=_POLL_MS, timeout=self._poll)
        self._jobs = jobs = deque[_Job]()

        def abandon() -> None:
            while jobs:
                jobs.pop().cancelled.set()

        self.destroyed.connect(abandon)
        QApplication.instance().aboutToQuit.connect(abandon)
        queues.append(jobs)

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def take_bar(self) -> None:
        """Show this queue's progress in the status, and obey its Cancel."""
        self._has_bar = True
        self.status.cancel_button.clicked.connect(self.cancel)

    def start(self, action: Action, *, quiet: bool = False, after_others: bool = False) -> None:
        """Run a job as far as its first ``await`` at once, and the rest when its turn comes."""
        job = _Job(action, quiet or self._quiet)
        if not job.resume():
            return
        if not (after_others or self._in_order):
            self.drop()
        self._jobs.append(job)
        self._begin_work()
        self._timer.start()

    def cancel(self) -> None:
        if self.busy:
            self.drop()
            self.status.say("Cancelled.")

    def drop(self) -> None:
        """End every job without a word."""
        for job in reversed(list(self._jobs)):
            self._end(job)

    def _begin_work(self) -> None:
        job = self._jobs[0]
        if work := job.work:
            # A thread that ends leaves its heap to the next. One that stayed would hold on to it.
            thread = ThreadPoolExecutor(1)
            job.work, job.future = None, thread.submit(job.run, work, self._one_at_a_time)
            thread.shutdown(wait=False)

    def _poll(self) -> None:
        job = self._jobs[0] if self._jobs else None
        if job is None:
            return
        if job.future and not job.future.done():
            elapsed = time.monotonic() - job.started
            if self._has_bar and elapsed > job.next_report:
                job.next_report = elapsed + _BAR_INTERVAL
                self.status.show_progress(job.fraction, job.message, elapsed)
            return
        if job.future and self._has_bar:
            self.status.say("")
        goes_on = False
        try:
            with self.status.reporting(quiet=job.quiet):
                goes_on = job.resume()
        except Exception as error:  # noqa: BLE001 (a fault of ours, for napari to show in full)
            self.status.say(f"Unexpected {type(error).__name__}: {error}")
            notification_manager.receive_error(type(error), error, error.__traceback__)
        if job not in self._jobs:  # it has started another in its place
            return
        if goes_on:
            self._begin_work()
        else:
            self._end(job)

    def _end(self, job: _Job) -> None:
        job.cancelled.set()
        self._jobs.remove(job)
        if self._has_bar:
            self.status.hide_progress()
        if self._jobs:
            self._begin_work()
        else:
            self._timer.stop()
            self.idle.emit()
