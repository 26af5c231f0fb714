"""Staying within a laptop's memory, even with huge photographs."""

import ctypes
import math
import sys

import psutil

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.cache import Cache
from retinal_vessels.networks.runtime import close_all_sessions

_HUGE_PIXELS = 16_000_000  # from which a photograph's maps and neighbours fill the memory
_CACHE_FOR_HUGE = 250 * 10**6  # bytes, since the layers of such a photograph need the rest
_PLENTY = 1.4e9  # bytes in use, from which memory matters more than a tenth of a second
_M_ARENA_MAX = -8  # an option of glibc's mallopt


def is_huge(shape: tuple[int, ...] | None) -> bool:
    return shape is not None and math.prod(shape[:2]) > _HUGE_PIXELS


def cache_size(shape: tuple[int, ...] | None, method: str) -> int:
    """Return the bytes to cache. Refining needs them all, or each stroke would run the network."""
    return _CACHE_FOR_HUGE if is_huge(shape) and method != "refine" else Cache().max_bytes


def share_heaps() -> None:
    """glibc gives each new thread a heap, and each heap keeps up to 64 MB that no trim frees."""
    _call_glibc("mallopt", _M_ARENA_MAX, 1)


def decode_if_huge(eye: Analysis) -> None:
    """Decode now the masks that layers show, each of which would hold the window for 50 ms."""
    if is_huge(eye.record.origin.shape):
        for name in ("vessels", "kinds", "disc_outline"):
            eye.get(name)


def close_networks_if_short() -> None:
    """Each network that has run keeps its working memory, which is up to 300 MB."""
    if psutil.Process().memory_info().rss > _PLENTY:
        close_all_sessions()


def release_freed_memory() -> None:
    """glibc keeps freed arrays of under 32 MB, which came to 1.3 GB with 6000x4000 photographs."""
    close_networks_if_short()
    _call_glibc("malloc_trim", 0)


def _call_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
