"""A store of computed values that forgets the least recently used beyond a size."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import is_dataclass
from threading import Lock
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np

T = TypeVar("T")


class Cache:
    """Holds arrays, and tuples or dataclasses of them, up to `max_bytes` in all.

    An array that had to go is still found for as long as anybody else holds it.
    """

    def __init__(self, max_bytes: int = 400 * 10**6) -> None:
        self.max_bytes = max_bytes
        self.nbytes = 0
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._arrays: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
        self._lock = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Go to another process empty, so that results that know their photograph can too."""
        return Cache, (self.max_bytes,)

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return the value stored under `key`, computing it if it is not there."""
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                return self._entries[key][0]
            value: Any = self._arrays.get(key)
        if value is None:
            value = compute()
        with self._lock:
            if isinstance(value, np.ndarray):
                self._arrays[key] = value
            if key not in self._entries:
                self._entries[key] = value, _size(value)
                self.nbytes += self._entries[key][1]
            while self.nbytes > self.max_bytes and len(self._entries) > 1:
                self.nbytes -= self._entries.popitem(last=False)[1][1]
        return value

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self.nbytes = 0


def _size(value: Any) -> int:
    if isinstance(value, list) and value and isinstance(value[0], int | list):
        return 64 * len(value)  # plain numbers, which would take long to walk
    if isinstance(value, tuple | list):
        return sum(map(_size, value))
    if is_dataclass(value):
        return sum(map(_size, vars(value).values()))
    return getattr(value, "nbytes", 64)
