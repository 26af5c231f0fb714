"""Opening a file that may lie in a zip, and writing one that is never seen half done."""

import os
import time
import uuid
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from io import BytesIO
from pathlib import Path, PurePath, PurePosixPath
from typing import IO

from retinal_vessels.errors import InputError
from retinal_vessels.io.windows import too_long

PARTIAL = ".rv-partial"  # the suffix of a file that is still being written
MAX_ZIP_BYTES = 20 * 10**9
MAX_MEMBER_BYTES = 800 * 10**6  # 100 megapixels of 16-bit RGBA
_REPLACE_PAUSES = (0.02, 0.1, 0.3)  # seconds


@dataclass(frozen=True)
class ZipMember:
    """A file inside a zip. It is read in memory, and never unpacked to disk."""

    archive: Path
    member: str

    @property
    def name(self) -> str:
        return PurePosixPath(self.member.replace("\\", "/")).name

    def __str__(self) -> str:
        return f"{self.archive}/{self.member}"


@dataclass(frozen=True)
class InMemory:
    """The content of a file that is kept inside another."""

    name: str
    content: bytes = field(repr=False)


Source = str | os.PathLike[str] | ZipMember | InMemory
FILES = (str, os.PathLike, ZipMember, InMemory)  # for isinstance


def source_name(source: Source) -> str:
    """Return a file's name without its folders."""
    return source.name if isinstance(source, ZipMember | InMemory) else Path(source).name


def file_of(source: Source) -> Path:
    """Return the file on disk that holds a source."""
    assert not isinstance(source, InMemory)
    return source.archive if isinstance(source, ZipMember) else Path(source)


def path_from(folder: str | Path, file: str | Path) -> str:
    """Return a file's path from a folder, or its whole path if it is on another drive."""
    with suppress(ValueError):
        return os.path.relpath(file, folder).replace(os.sep, "/")
    return str(file)


def real_folders() -> Callable[[str], str]:
    """Return a function like `os.path.realpath` that looks at each folder only once."""

    @cache
    def real(folder: str) -> str:
        parent, name = os.path.split(folder)
        if name in ("", ".", "..") or not parent or os.name == "nt" or os.path.islink(folder):  # noqa: PTH114
            return os.path.realpath(folder)
        return os.path.join(real(parent), name)  # noqa: PTH118

    return real


def stamp_of(path: str | Path) -> str:
    """Return a text that is cheap to get and changes whenever a file does. Empty if it is gone."""
    try:
        status = os.stat(path)  # noqa: PTH116 (making a Path would take as long again)
    except (OSError, ValueError):
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def file_stamp(path: str | Path) -> str:
    """Return a file's size and time of writing, which a copy or a backup leaves alone."""
    return stamp_of(path).rpartition(" ")[0]


def open_source(source: Source) -> IO[bytes]:
    """Open a file, or a member of a zip, for reading bytes."""
    if isinstance(source, InMemory):
        return BytesIO(source.content)
    if isinstance(source, ZipMember):
        with open_zip(source.archive, source.archive.name) as archive:
            return BytesIO(archive.read(source.member))
    return Path(source).open("rb")


def open_zip(file: Path | IO[bytes], name: str, limit: int = MAX_ZIP_BYTES) -> zipfile.ZipFile:
    """Open a zip, refusing from its directory one that unpacks to more than `limit` bytes."""
    archive = zipfile.ZipFile(file)
    sizes = [member.file_size for member in archive.infolist()]
    if sum(sizes) > limit or max(sizes, default=0) > MAX_MEMBER_BYTES:
        archive.close()
        raise InputError(
            f"{name} unpacks to {sum(sizes) / 1e6:,.0f} MB. The limits are "
            f"{limit / 1e6:,.0f} MB in all and {min(limit, MAX_MEMBER_BYTES) / 1e6:,.0f} MB a file."
        )
    return archive


def is_clutter(path: PurePath) -> bool:
    """Say whether a relative path is hidden, or something an operating system left behind."""
    return any(part.startswith(".") or part in ("__MACOSX", "Thumbs.db") for part in path.parts)


@contextmanager
def reading(source: Source, what: str) -> Iterator[None]:
    """Turn whatever a decoder raises into an `InputError` that names the file."""
    name = source_name(source)
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        reason = too_long(file_of(source)) or f"{name} does not exist. Check the path"
        raise InputError(f"{reason}.") from None
    except (PermissionError, IsADirectoryError) as error:
        raise InputError(f"Cannot open {name}: {error.strerror}.") from None
    except Exception as error:  # decoders raise all kinds, and their text can quote the file
        raise InputError(
            f"Cannot read {name}: it is damaged, or is not {what}. Save or copy it again."
        ) from error


@contextmanager
def atomic_write(path: str | os.PathLike[str], *, durable: bool = False) -> Iterator[IO[bytes]]:
    """Yield a stream whose content replaces `path` only once all of it is written.

    `durable` waits for the disk, for work that could not be made again after a power cut.
    """
    path = Path(path)
    partial = path.with_name(f".{uuid.uuid4().hex[:12]}{PARTIAL}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as stream:
            yield stream
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        _replace(partial, path)
    except FileNotFoundError as error:
        if reason := too_long(path) or too_long(partial):
            raise OSError(error.errno, reason) from None
        raise
    finally:
        with suppress(FileNotFoundError, NotADirectoryError):
            partial.unlink()


def _replace(new: Path, old: Path) -> None:
    """Windows replaces no file that is open, and virus scanners open each new one briefly."""
    for pause in (*_REPLACE_PAUSES, None):
        try:
            new.replace(old)
            return
        except PermissionError as error:
            if pause is None:
                raise PermissionError(
                    error.errno,
                    f"Cannot replace {old.name}. If it is open in Excel or another program, close "
                    "it and try again",
                ) from None
            time.sleep(pause)
