"""Running jobs on the workers of a dask scheduler."""

import time
import uuid
from collections import Counter, deque
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Generic, TypeVar

from retinal_vessels.errors import InputError
from retinal_vessels.study.jobs.workers import TRIES, Task

T = TypeVar("T")
R = TypeVar("R")
_POLL_SECONDS = 0.02
_FETCH_SECONDS = 2
_MOST_DEMAND = 2000
_NOBODY = "no-such-worker"


@dataclass(frozen=True)
class _Attempt(Generic[T]):
    item: T
    deaths: int = 0  # of workers that had it in hand


def run_on_cluster(
    items: Sequence[T], task: Task[T, R], address: str
) -> Generator[tuple[T, R | None] | None, None, None]:
    """Yield as `run_locally` does.

    Left to itself, dask blames a death on every job that the worker had queued, and makes its
    finished ones again. So each job is pinned to a free thread, and fetched before the next is
    sent. One that was in hand at a death is tried again with a worker to itself.
    """
    if not find_spec("distributed"):
        raise InputError("A scheduler needs dask. Install with the 'cluster' extra.")
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"No dask scheduler answers at {address}. Check the address.") from None
    waiting = deque(_Attempt(item) for item in items)
    running: dict[Any, tuple[str, _Attempt[T]]] = {}
    demand: list[Any] = []
    with client:
        while waiting or running:
            threads = client.nthreads()
            for worker, attempt in _assign(waiting, list(running.values()), threads):
                key = f"analyse-{uuid.uuid4()}"
                future = client.submit(task(attempt.item), key=key, workers=[worker])
                running[future] = worker, attempt
            demand = _with_demand(client, demand, len(waiting))
            yield None
            time.sleep(_POLL_SECONDS)
            for future, (worker, attempt) in list(running.items()):
                if worker in threads and not future.done():
                    continue
                if worker in threads and future.cancelled():
                    raise OSError("The scheduler has gone. Run the batch again to finish it.")
                try:
                    result = future.result(_FETCH_SECONDS) if worker in threads else None
                except TimeoutError:  # the worker may have died with it, which the next turn shows
                    continue
                except KilledWorker:
                    result = None
                del running[future]
                future.cancel()
                if result is None and attempt.deaths + 1 < TRIES:
                    waiting.appendleft(_Attempt(attempt.item, attempt.deaths + 1))
                else:
                    yield attempt.item, result


def _with_demand(client: Any, demand: list[Any], waiting: int) -> list[Any]:
    """Keep a task that no worker can take for each job that waits here.

    A cluster that scales by itself counts the scheduler's tasks, and would otherwise see none.
    """
    wanted = min(waiting, _MOST_DEMAND)
    if missing := range(wanted - len(demand)):
        demand = demand + client.map(int, missing, pure=False, workers=[_NOBODY])
    return demand[:wanted]  # dask forgets those that are let go


def _assign(
    waiting: deque[_Attempt[T]], running: list[tuple[str, _Attempt[T]]], threads: dict[str, int]
) -> list[tuple[str, _Attempt[T]]]:
    """Take jobs off the queue for the threads that are free. A suspect takes all of a worker's."""
    busy: Counter[str] = Counter()
    for worker, attempt in running:
        busy[worker] += threads.get(worker, 0) if attempt.deaths else 1
    assigned = []
    for worker, count in threads.items():
        while waiting and busy[worker] + (size := count if waiting[0].deaths else 1) <= count:
            assigned.append((worker, waiting.popleft()))
            busy[worker] += size
    return assigned
