"""What Windows does not allow of a path."""

import os
import re
from pathlib import Path

IS_WINDOWS = os.name == "nt"
_LONGEST_PATH = 259  # unless long paths are turned on
_FORBIDDEN = re.compile(r'[<>:"|?*\\\x00-\x1f]|[. ](?=/)')


def legal_stem(stem: str) -> str:
    """Replace what a name in a zip may hold, but a file's may not. A colon would hide the file."""
    return _FORBIDDEN.sub("_", stem) if IS_WINDOWS else stem


def too_long(path: str | os.PathLike[str]) -> str:
    """Return the message for a path that Windows says does not exist, if its length is why."""
    length = len(str(Path(path).absolute()))
    if IS_WINDOWS and length > _LONGEST_PATH:
        return (
            f"The path of {Path(path).name} has {length} characters, and Windows allows "
            f"{_LONGEST_PATH}. Use a folder with a shorter path, or turn on long paths"
        )
    return ""
