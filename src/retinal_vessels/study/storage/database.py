"""An SQLite file that several processes and users share.

A transaction is all or nothing, even if the process is killed, and any other waits for it.
"""

import json
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from threading import RLock
from typing import Any

from filelock import Timeout

from retinal_vessels.errors import InputError
from retinal_vessels.io.locks import file_lock

_WAIT_SECONDS, _POLL_SECONDS = 600, 0.003


class DamagedIndex(InputError):
    """The file is no whole database."""


class Database:
    """Without a `path` it is temporary. If it is not `writable`, changes go to a temporary copy.

    A lock file stands in for SQLite's own locks, which file systems such as Lustre may not have.
    """

    def __init__(self, path: Path | None, *, writable: bool = True) -> None:
        self._path, self._shared = path, bool(path and writable)
        self._thread_lock, self._is_locked = RLock(), False
        self._file_lock: AbstractContextManager[Any] = nullcontext()
        if path and writable:
            path.open("ab").close()  # SQLite would make it without heeding the umask
            self._file_lock = file_lock(
                path.with_suffix(".lock"),
                timeout=_WAIT_SECONDS,
                thread_local=False,
                poll_interval=_POLL_SECONDS,
            )
        with self.locked():
            self._connect(
                f"{path.as_uri()}?nolock=1&mode={'rw' if writable else 'ro'}" if path else ""
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep every other thread and process out."""
        try:
            with self._thread_lock, nullcontext() if self._is_locked else self._file_lock:
                was_locked, self._is_locked = self._is_locked, True
                try:
                    yield
                finally:
                    self._is_locked = was_locked
        except Timeout:
            raise OSError(f"Another program does not let go of {self._path}. Close it.") from None
        except sqlite3.OperationalError as error:
            raise OSError(f"Cannot use {self._path or 'the study'}: {error}.") from None
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
            raise
        except sqlite3.DatabaseError:
            raise DamagedIndex(
                f"{self._path} is damaged. Delete it, and it will be made again."
            ) from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Within another transaction, this is part of that one."""
        with self.locked():
            if self._db.in_transaction:
                yield
                return
            self._db.execute("BEGIN")
            try:
                yield
                self._db.commit()
            finally:
                self._db.rollback()

    def all(self, statement: str, *parameters: Any) -> list[Any]:
        with self.locked():
            try:
                return self._db.execute(statement, parameters).fetchall()
            except sqlite3.OperationalError as error:
                if self._shared or error.sqlite_errorname != "SQLITE_READONLY":
                    raise
            self._work_on_a_copy()
            return self._db.execute(statement, parameters).fetchall()

    def one(self, query: str, *parameters: Any) -> Any:
        rows = self.all(query, *parameters)
        return rows[0][0] if rows else None

    def put(self, table: str, *values: Any) -> None:
        self.all(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(values))})", *values)

    def note(self, name: str) -> Any:
        """Return a JSON value that is about the whole study, or None."""
        return json.loads(self.one("SELECT json FROM notes WHERE name = ?", name) or "null")

    def save_note(self, name: str, value: Any) -> None:
        self.put("notes", name, json.dumps(value))

    def close(self) -> None:
        with self._thread_lock:
            self._close()

    def _connect(self, uri: str) -> None:
        self._db = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
        self._close = weakref.finalize(self, self._db.close)
        self._db.execute("PRAGMA secure_delete = ON")  # so that no freed page keeps a name

    def _work_on_a_copy(self) -> None:
        original, close = self._db, self._close
        original.rollback()
        self._connect("")
        original.backup(self._db)
        close()
