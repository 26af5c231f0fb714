"""The folder ``edits``: all that cannot be computed again, in files that have one writer each."""

import os
import time
import uuid
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO

from retinal_vessels.findings.edits import edit_from_line, edit_to_line
from retinal_vessels.findings.values import digest_of
from retinal_vessels.io.files import atomic_write, file_stamp
from retinal_vessels.study.storage.store import Bookmark, Store

EDITS = "edits"
_SUFFIX, _README = ".jsonl", "README.txt"
_ABOUT = (
    "These files hold every correction, verdict and setting of this study. Keep them, and do not\n"
    "change them. To join another copy of the study, copy its edits in here.\n"
)
_TAIL = 256  # bytes, which hold the id of the last edit before a bookmark


class Log:
    """The edits of the study in `folder`. Whatever lies in a copy of ``edits`` there counts too."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._own, self._own_stamp = "", ""

    @property
    def exists(self) -> bool:
        return (self._folder / EDITS / _README).exists() or bool(self._stamps())

    def make(self) -> None:
        """Make the folder, with a file in it, since zips and synced folders drop empty ones."""
        if not (readme := self._folder / EDITS / _README).exists():
            with atomic_write(readme, durable=True) as stream:
                stream.write(_ABOUT.encode())

    def read_into(self, store: Store) -> None:
        """Give the store the edits that it lacks. Call this within its transaction."""
        stamps, bookmarks = self._stamps(), store.bookmarks()
        for name in bookmarks.keys() - stamps.keys():
            store.forget_log(name)
        for name, stamp in stamps.items():
            if name not in bookmarks or bookmarks[name].stamp != stamp:
                self._read(name, store, bookmarks.get(name))

    def write_from(self, store: Store) -> None:
        """Append the edits that only the store has: new ones, and those of a file that was lost."""
        unlogged = store.unlogged()
        if first := next(unlogged, None):
            self._append(edit_to_line(*one) for ones in ([first], unlogged) for one in ones)
            self._read(self._own, store, store.bookmarks().get(self._own))

    def model_file(self, name: str) -> Path:
        return self._folder / EDITS / "models" / f"{digest_of(name.encode())[:16]}.rvm"

    @cached_property
    def _roots(self) -> list[Path]:
        """A synced folder may set a whole ``edits (conflicted copy)`` beside the first."""
        return [self._folder / EDITS, *self._folder.glob(f"{EDITS}[ ._(-]*")]

    def _stamps(self) -> dict[str, str]:
        """Return every log's stamp, under its path from the study."""
        start, stamps = len(str(self._folder)) + 1, dict[str, str]()
        for root in self._roots:
            for parent, _, names in os.walk(root):
                logs = (f"{parent}/{n}" for n in names if _SUFFIX in n and not n.startswith("."))
                stamps |= {path[start:].replace(os.sep, "/"): file_stamp(path) for path in logs}
        return stamps

    def _read(self, name: str, store: Store, bookmark: Bookmark | None) -> None:
        path = self._folder / name
        stamp = file_stamp(path)
        with suppress(FileNotFoundError), path.open("rb") as stream:
            position = bookmark.position if bookmark else 0
            if bookmark and _tail(stream, position) != bookmark.tail:  # it is another file by now
                store.forget_log(name)
                position = 0
            stream.seek(position)
            for line in _whole_lines(stream):
                position += len(line)
                if found := edit_from_line(line):
                    store.add_edits(found[0], [found[1]], name)
                elif line.strip():
                    warnings.warn(f"An edit in {name} is damaged, and is left out.", stacklevel=1)
            store.save_bookmark(name, Bookmark(stamp, position, _tail(stream, position)))

    def _append(self, lines: Iterable[bytes]) -> None:
        """Start another file unless ours is as we left it, so that no line follows half of one."""
        if not self._own_stamp or file_stamp(self._folder / self._own) != self._own_stamp:
            self.make()
            self._own = f"{EDITS}/{time.strftime('%Y%m%d')}-{uuid.uuid4().hex[:12]}{_SUFFIX}"
        self._own_stamp = ""
        with (self._folder / self._own).open("ab") as stream:
            stream.writelines(lines)
            stream.flush()
            os.fsync(stream.fileno())
        self._own_stamp = file_stamp(self._folder / self._own)


def _whole_lines(stream: IO[bytes]) -> Iterator[bytes]:
    """Leave out a last line that is still being written or copied."""
    return (line for line in stream if line.endswith(b"\n"))


def _tail(stream: IO[bytes], position: int) -> str:
    start = stream.seek(max(0, position - _TAIL))
    return digest_of(stream.read(position - start))
