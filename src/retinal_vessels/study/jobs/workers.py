"""Running jobs on local processes, one at a time on each."""

import gc
import signal
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")
Task = Callable[[T], Callable[[], R]]

_POLL_SECONDS = 0.2
TRIES = 2
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# glibc would hand each large array back, and then fault its pages in again.
_KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(10**9)}


def run_locally(
    items: Sequence[T], task: Task[T, R], workers: int, threads: int
) -> Generator[tuple[T, R | None] | None, None, None]:
    """Yield each item with its result, or with None if it kills its worker. None is a heartbeat.

    A death must point at one item and disturb no other. An executor for each worker would do that
    with seven file descriptors, and a process with a pipe takes two.
    """
    from loky.backend.process import LokyProcess
    from loky.backend.reduction import dumps

    waiting = deque((item, 1) for item in items)
    processes: dict[Any, Any] = {}
    running: dict[Any, tuple[T, int]] = {}

    def start() -> Any:
        ours, theirs = Pipe()
        limits = dict.fromkeys(_THREAD_VARIABLES, str(threads)) | _KEEP_MEMORY
        processes[ours] = LokyProcess(target=_serve, args=(theirs,), env=limits, daemon=True)
        with theirs:
            processes[ours].start()
        return ours

    def stop(pipe: Any) -> None:
        process = processes.pop(pipe)
        pipe.close()
        if process.pid:
            process.terminate()
            process.join()

    def give_work(pipe: Any) -> None:
        if waiting:
            running[pipe] = waiting.popleft()
            job = dumps(task(running[pipe][0]))
            with suppress(ConnectionError):  # it has died, which reading will show
                pipe.send_bytes(job)

    try:
        for pipe in [start() for _ in range(workers)]:
            give_work(pipe)
        while running:
            yield None
            for pipe in wait(list(running), _POLL_SECONDS):
                (item, tries), result = running.pop(pipe), _receive(pipe)
                if result is None:
                    stop(pipe)
                    if tries < TRIES:
                        waiting.appendleft((item, tries + 1))
                    pipe = start() if waiting else None
                give_work(pipe)  # first, so that it does not wait while the result is saved
                if result is not None or tries == TRIES:
                    yield item, result
    finally:
        for pipe in list(processes):
            stop(pipe)


def _receive(pipe: Any) -> Any:
    with suppress(EOFError, OSError):
        return pipe.recv()
    return None


def _serve(pipe: Connection) -> None:
    """Leave Ctrl-C to the parent, and end when that has closed the pipe or has died."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()  # while the first job imports the engine, of which nothing is garbage
    job = _receive(pipe)
    gc.freeze()
    gc.enable()
    while job:
        result = job()
        with suppress(ConnectionError):
            pipe.send(result)
        job = _receive(pipe)
