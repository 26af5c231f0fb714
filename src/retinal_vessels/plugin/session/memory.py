"""Giving freed memory back to the system."""

import ctypes
import sys

import psutil

from retinal_vessels.networks.runtime import close_all_sessions

_PLENTY = 1.6e9  # bytes in use, from which memory matters more than a tenth of a second


def release_freed_memory() -> None:
    """glibc keeps freed arrays of under 32 MB, which came to 1.3 GB with 6000x4000 photographs."""
    if psutil.Process().memory_info().rss > _PLENTY:
        close_all_sessions()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
