"""Staying within a laptop's memory, even with huge photographs."""

import ctypes
import math
import sys

import psutil

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.networks.runtime import close_all_sessions

_HUGE_PIXELS = 16_000_000  # from which a photograph's maps and neighbours fill the memory
CACHE_FOR_HUGE = 250 * 10**6  # bytes, since the layers of such a photograph need the rest
_PLENTY = 1.1e9  # bytes in use, from which memory matters more than a tenth of a second


def is_huge(shape: tuple[int, ...] | None) -> bool:
    return shape is not None and math.prod(shape[:2]) > _HUGE_PIXELS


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
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
