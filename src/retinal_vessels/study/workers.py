"""Running jobs on local processes, one at a time on each."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent import futures
from contextlib import suppress
from typing import Any, TypeVar

import psutil

T = TypeVar("T")
R = TypeVar("R")
Task = Callable[[T], Callable[[], R]]

_POLL_SECONDS = 0.2
TRIES = 2
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def run_locally(
    items: Sequence[T], task: Task[T, R], workers: int, threads: int
) -> Generator[tuple[T, R | None] | None, None, None]:
    """Yield each item with its result, or with None if it kills its worker. None is a heartbeat.

    Each worker is a pool of its own, so that a death points at one item and disturbs no other.
    """
    from loky import ProcessPoolExecutor
    from loky.process_executor import BrokenProcessPool

    def new_pool() -> Any:
        limits = dict.fromkeys(_THREAD_VARIABLES, str(threads))
        # A large photograph after a small one is no leak, for which loky would restart and warn.
        limits["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e10"
        # glibc would hand each large array back, and then fault its pages in again: 5% of the time.
        limits |= {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(10**9)}
        return ProcessPoolExecutor(1, initializer=_follow, initargs=(os.getpid(),), env=limits)

    waiting = deque((item, 1) for item in items)
    idle = [new_pool() for _ in range(workers)]
    running: dict[futures.Future[R], tuple[Any, T, int]] = {}

    def fill_idle_workers() -> None:
        while waiting and idle:
            pool, (item, tries) = idle.pop(), waiting.popleft()
            try:
                running[pool.submit(task(item))] = pool, item, tries
            except BrokenProcessPool:  # it died while idle
                idle.append(new_pool())
                waiting.appendleft((item, tries))

    try:
        fill_idle_workers()
        while running:
            yield None
            for future in futures.wait(running, _POLL_SECONDS, futures.FIRST_COMPLETED).done:
                pool, item, tries = running.pop(future)
                died = isinstance(future.exception(), BrokenProcessPool)
                idle.append(new_pool() if died else pool)
                again = died and tries < TRIES
                if again:
                    waiting.appendleft((item, tries + 1))
                fill_idle_workers()  # first, so that none waits while the result is saved
                if not again:
                    yield item, None if died else future.result()
    finally:
        for pool in (*idle, *(pool for pool, _, _ in running.values())):
            pool.shutdown(kill_workers=pool not in idle)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):  # on Windows, getppid would never change
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
