"""Locks that several processes and users share."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout


def file_lock(path: Path, **options: Any) -> BaseFileLock:
    """Return the system's lock, or on a file system without locks a file that marks its holder.

    filelock's own fallback takes the file that a system lock leaves for a holder, and waits for
    ever in a folder that was copied from elsewhere.
    """
    try:
        probe = FileLock(path.with_name("probe.lock"), blocking=False, fallback_to_soft=False)
        with suppress(Timeout), probe:
            pass
    except PermissionError:
        raise
    except OSError:
        return SoftFileLock(path.with_suffix(".held"), **options)
    return FileLock(path, **options)
