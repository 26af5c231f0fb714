"""Giving freed memory back to the system."""

import ctypes
import sys


def release_freed_memory() -> None:
    """glibc keeps freed arrays of under 32 MB, which came to 1.3 GB with 6000x4000 photographs."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
