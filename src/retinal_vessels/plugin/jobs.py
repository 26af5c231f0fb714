"""Work off the GUI thread, with progress and Cancel."""

import inspect
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event
from typing import Any, TypeVar

from magicgui.widgets import Container, ProgressBar, PushButton
from napari.utils.notifications import notification_manager, show_warning
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication

from retinal_vessels.errors import InputError
from retinal_vessels.plugin.controls import Text, row
from retinal_vessels.plugin.roles import warm_up
from retinal_vessels.progress import Cancelled, Progress

R = TypeVar("R")
_POLL_MS = 5
_BAR_DELAY = 0.25  # seconds, so that live training does not make the panel flicker


@dataclass(eq=False)
class _Job:
    finish: Callable[[Any], Any]
    quiet: bool
    whole: bool
    future: Future[Any] = field(default_factory=Future)
    cancelled: Event = field(default_factory=Event)
    started: float = field(default_factory=time.monotonic)
    fraction: float = 0
    message: str = "Working"
    steps: Iterator[object] | None = None

    def report(self, fraction: float, message: str) -> None:
        if self.cancelled.is_set():
            raise Cancelled
        self.fraction, self.message = fraction, message


class JobBar(Container[Any]):
    """Runs one job at a time. Starting another drops the last one's result.

    The GUI thread polls the job with a timer of this widget's, so nothing calls back into a widget
    that has been closed.
    """

    def __init__(self) -> None:
        self.bar = ProgressBar(max=1000, tooltip="Progress.")
        self.cancel_button = PushButton(text="Cancel", tooltip="Stop, and keep what there was.")
        self.status = Text()
        self._running = row(self.bar, self.cancel_button)
        super().__init__(widgets=[self._running, self.status], labels=False)
        self.margins = (0, 0, 0, 0)
        self._running.visible = self.status.visible = False
        self._thread = ThreadPoolExecutor(1)
        self._jobs: list[_Job] = []  # the current one, after any whole one that is finishing
        self._timer = QTimer(self.native, interval=_POLL_MS, timeout=self._poll)
        self.cancel_button.clicked.connect(self.cancel)
        jobs = self._jobs

        def abandon() -> None:
            for job in jobs:
                job.cancelled.set()

        self.native.destroyed.connect(abandon)
        QApplication.instance().aboutToQuit.connect(abandon)

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def start(
        self,
        work: Callable[[Progress], R],
        finish: Callable[[R], Any],
        *,
        quiet: bool = False,
        whole: bool = False,
    ) -> object:
        """Run `work` in the background, and then `finish` here. Return a handle to the job.

        If `finish` is a generator, it is resumed once for each turn of the event loop. A `quiet`
        job's errors are shown in the widget alone. A `whole` job that has begun to finish is
        never dropped.
        """
        self._drop()
        job = _Job(finish, quiet, whole)
        self._thread.submit(warm_up, "probability", "vessels")
        job.future = self._thread.submit(work, job.report)
        self._jobs.append(job)
        self._timer.start()
        return job.cancelled  # not the job, which would keep its result and its error alive

    def is_running(self, handle: object) -> bool:
        return any(job.cancelled is handle for job in self._jobs)

    def cancel(self) -> None:
        if self.busy:
            self._drop()
            self.say("Cancelled.")

    def say(self, text: str) -> None:
        self.status.value, self.status.visible = text, bool(text)

    def warn(self, text: str) -> None:
        self.say(text)
        show_warning(text.replace("<", "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}"))

    @contextmanager
    def reporting(self, *, quiet: bool = False) -> Iterator[None]:
        """Show the errors that users can mend as messages."""
        try:
            yield
        except (InputError, OSError) as error:
            (self.say if quiet else self.warn)(str(error))

    def _drop(self) -> None:
        for job in [job for job in self._jobs if not (job.whole and job.steps)]:
            self._end(job)

    def _end(self, job: _Job) -> None:
        job.cancelled.set()
        job.future.cancel()
        self._jobs.remove(job)
        self._running.visible = False
        if not self._jobs:
            self._timer.stop()

    def _poll(self) -> None:
        job = self._jobs[0]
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
            self.say(self.status.value)  # hidden only now if empty, so the panel does not jump

    def _show_progress(self, job: _Job) -> None:
        elapsed = time.monotonic() - job.started
        if elapsed > _BAR_DELAY:
            self._running.visible = True
            self.bar.value = int(1000 * job.fraction)
            left = elapsed * (1 / job.fraction - 1) if job.fraction and elapsed > 2 else None
            self.say(job.message + (f", about {_duration(left)} left" if left else ""))


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
