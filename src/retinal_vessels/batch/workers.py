"""Running jobs on local processes or on a dask cluster, a bounded number at a time."""

import os
import signal
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from importlib.util import find_spec
from itertools import islice
from typing import Any, TypeVar

from retinal_vessels.errors import InputError

T = TypeVar("T")
R = TypeVar("R")
Task = Callable[[T], Callable[[], R]]

_POLL_SECONDS = 0.2
_TRIES = 2
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def run_locally(
    items: Sequence[T], task: Task[T, R], workers: int, threads: int
) -> Iterator[tuple[T, R | None] | None]:
    """Yield each item with its result, or with None if it kills its worker. None is a heartbeat.

    Each worker is a pool of its own, so that a death points at one item and disturbs no other.
    """
    from loky import ProcessPoolExecutor
    from loky.process_executor import BrokenProcessPool

    def new_pool() -> Any:
        limits = dict.fromkeys(_THREAD_VARIABLES, str(threads))
        # A large photograph after a small one is no leak, for which loky would restart and warn.
        limits["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e10"
        return ProcessPoolExecutor(1, initializer=_follow, initargs=(os.getpid(),), env=limits)

    waiting = deque((item, 1) for item in items)
    idle = [new_pool() for _ in range(workers)]
    running: dict[futures.Future[R], tuple[Any, T, int]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                pool, (item, tries) = idle.pop(), waiting.popleft()
                try:
                    running[pool.submit(task(item))] = pool, item, tries
                except BrokenProcessPool:  # it died while idle
                    idle.append(new_pool())
                    waiting.appendleft((item, tries))
            yield None
            for future in futures.wait(running, _POLL_SECONDS, futures.FIRST_COMPLETED).done:
                pool, item, tries = running.pop(future)
                died = isinstance(future.exception(), BrokenProcessPool)
                idle.append(new_pool() if died else pool)
                if died and tries < _TRIES:
                    waiting.appendleft((item, tries + 1))
                else:
                    yield item, None if died else future.result()
    finally:
        for pool in (*idle, *(pool for pool, _, _ in running.values())):
            pool.shutdown()  # lets a job in hand finish, so that it need not be done again


def run_on_cluster(
    items: Sequence[T], task: Task[T, R], address: str
) -> Iterator[tuple[T, R | None] | None]:
    """Yield as `run_locally` does. dask itself tries again when a worker dies."""
    if not find_spec("distributed"):
        raise InputError("A scheduler needs dask. Install with the 'cluster' extra.")
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"No dask scheduler answers at {address}. Check the address.") from None
    with client:
        waiting = iter(items)
        running: dict[Any, T] = {}
        left = len(items)
        while left:
            room = 2 * max(1, sum(client.nthreads().values())) - len(running)
            for item in islice(waiting, max(room, 0)):
                running[client.submit(task(item), key=f"segment-{uuid.uuid4()}")] = item
            yield None
            time.sleep(_POLL_SECONDS / 4)
            for future in [future for future in running if future.done()]:
                left -= 1
                if future.cancelled():
                    raise OSError("The scheduler has gone. Run the batch again to finish it.")
                died = isinstance(future.exception(), KilledWorker)
                yield running.pop(future), None if died else future.result()


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == first_parent:
            time.sleep(_POLL_SECONDS)
        os._exit(1)

    first_parent = parent if os.name == "posix" else os.getppid()  # Windows starts it by a launcher
    threading.Thread(target=watch, daemon=True).start()
