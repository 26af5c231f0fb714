"""Work off the GUI thread, with progress and Cancel."""

import inspect
import time
from collections import deque
from collections.abc import Callable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from threading import Event, Lock
from typing import Any, TypeVar

from magicgui.widgets import Container, ProgressBar, PushButton
from napari.utils.notifications import notification_manager, show_warning
from psygnal import Signal
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication

from retinal_vessels.errors import InputError
from retinal_vessels.plugin.controls import Room, Text, fixed_lines, row
from retinal_vessels.plugin.layers.styles import warm_up
from retinal_vessels.plugin.memory import release_freed_memory
from retinal_vessels.progress import Cancelled, Progress

R = TypeVar("R")
_POLL_MS = 2
_BAR_DELAY = 0.25  # seconds, so that live training does not make the panel flicker


@dataclass(eq=False)
class _Job:
    work: Callable[[Progress], Any]
    finish: Callable[[Any], Any]
    quiet: bool
    future: Future[Any] | None = None
    cancelled: Event = field(default_factory=Event)
    started: float = field(default_factory=time.monotonic)
    fraction: float = 0
    message: str = "Working"
    steps: Iterator[object] | None = None

    def run(self, lock: Lock) -> Any:
        with lock:
            self.report(self.fraction, self.message)
            warm_up("probability", "vessels")
            if not self.quiet:  # live painting uses the same memory again at once
                release_freed_memory()
            return self.work(self.report)

    def report(self, fraction: float, message: str) -> None:
        if self.cancelled.is_set():
            raise Cancelled
        self.fraction, self.message = fraction, message


class JobBar(Container[Any]):
    """Runs one job at a time, and has a status of a fixed number of `lines`, so that nothing moves.

    The GUI thread polls the job with a timer of this widget's, so nothing calls back into a widget
    that has been closed. One that has a `status_bar` shows its messages there. Its queue
    joins the viewer's `queues`.
    """

    idle = Signal()

    def __init__(
        self, queues: list[Sized], lines: int = 3, status_bar: "JobBar | None" = None
    ) -> None:
        self.bar = ProgressBar(max=1000, tooltip="Progress.")
        self.cancel_button = PushButton(text="Cancel", tooltip="Stop, and keep what there was.")
        self.status = Text()
        self.secret = ""  # a file that no message may name
        self._running, self._status_bar = row(self.bar, self.cancel_button), status_bar
        box = fixed_lines(self.status, lines)
        box.native.findChild(Room).layout().addWidget(self._running.native)
        super().__init__(widgets=[box], labels=False)
        self.margins = (0, 0, 0, 0)
        self.native.setSizePolicy(box.native.sizePolicy())
        self._running.visible = False
        self._one_at_a_time = Lock()  # a dropped job runs on until its next report
        self._jobs: deque[_Job] = deque()
        self._timer = QTimer(self.native, interval=_POLL_MS, timeout=self._poll)
        self.cancel_button.clicked.connect(self.cancel)
        jobs = self._jobs

        def abandon() -> None:
            while jobs:
                jobs.pop().cancelled.set()

        self.native.destroyed.connect(abandon)
        QApplication.instance().aboutToQuit.connect(abandon)
        queues.append(jobs)

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def start(
        self,
        work: Callable[[Progress], R],
        finish: Callable[[R], Any],
        *,
        quiet: bool = False,
        after_others: bool = False,
    ) -> None:
        """Run `work` in the background, and then `finish` here.

        If `finish` is a generator, it is resumed once for each turn of the event loop. A `quiet`
        job's errors are shown in the widget alone. Earlier jobs are dropped, unless this one is to
        run `after_others`.
        """
        if not after_others:
            self.drop()
        self._jobs.append(_Job(work, finish, quiet))
        self._begin()
        self._timer.start()

    def cancel(self) -> None:
        if self.busy:
            self.drop()
            self.say("Cancelled.")

    def drop(self) -> None:
        """End every job without a word."""
        for job in reversed(list(self._jobs)):
            self._end(job)

    def say(self, text: str) -> None:
        self._shown.status.value = self._without_secret(text)

    def warn(self, text: str) -> None:
        self.say(text)
        show_warning(
            self._shown.status.value.replace("<", "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}")
        )

    @contextmanager
    def reporting(self, *, quiet: bool = False) -> Iterator[None]:
        """Show the errors that users can mend as messages."""
        try:
            yield
        except (InputError, OSError) as error:
            (self.say if quiet else self.warn)(getattr(error, "strerror", None) or str(error))

    @property
    def _shown(self) -> "JobBar":
        return self if self._status_bar is None else self._status_bar

    def _without_secret(self, text: str) -> str:
        name = PurePosixPath(self._shown.secret).name
        return "This photograph cannot be used so." if name and name in text else text

    def _begin(self) -> None:
        if (job := self._jobs[0]).future is None:
            # A thread that ends leaves its heap to the next. One that stayed would hold on to it.
            thread = ThreadPoolExecutor(1)
            job.future = thread.submit(job.run, self._one_at_a_time)
            thread.shutdown(wait=False)

    def _end(self, job: _Job) -> None:
        job.cancelled.set()
        if job.future:
            job.future.cancel()
        self._jobs.remove(job)
        self._running.visible = False
        if self._jobs:
            self._begin()
        else:
            self._timer.stop()
            self.idle.emit()

    def _poll(self) -> None:
        job = self._jobs[0] if self._jobs else None
        if not (job and job.future):
            return
        if not job.future.done():
            self._show_progress(job)
            return
        more = False
        try:
            with self.reporting(quiet=job.quiet):
                if job.steps is None:
                    self.status.value = ""
                    steps = job.finish(job.future.result())
                    job.steps = steps if inspect.isgenerator(steps) else iter(())
                more = next(job.steps, self) is not self
        except Exception as error:  # noqa: BLE001 (a fault of ours, for napari to show in full)
            self.say(f"Unexpected {type(error).__name__}: {error}")
            notification_manager.receive_error(type(error), error, error.__traceback__)
        if not more and job in self._jobs:
            self._end(job)

    def _show_progress(self, job: _Job) -> None:
        elapsed = time.monotonic() - job.started
        if elapsed > _BAR_DELAY and self._status_bar is None:
            self._running.visible = True
            self.bar.value = int(1000 * job.fraction)
            left = elapsed * (1 / job.fraction - 1) if job.fraction and elapsed > 2 else None
            self.say(job.message + (f", about {_duration(left)} left" if left else ""))


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
