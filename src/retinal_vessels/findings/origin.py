"""Which photograph a record is about: where it lies, checked by its content."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, NamedTuple

from retinal_vessels.arrays import Bytes
from retinal_vessels.cache import Cache
from retinal_vessels.errors import InputError
from retinal_vessels.findings.values import Value
from retinal_vessels.io.files import (
    Source,
    ZipMember,
    file_of,
    open_source,
    reading,
    source_name,
    stamp_of,
)
from retinal_vessels.io.photographs import read_facts
from retinal_vessels.photograph.photograph import Photograph, pixel_digest


class ChangedPhotograph(InputError):
    """The file holds another photograph than the one that the findings are about."""


class Place(NamedTuple):
    """A file's absolute `path`, and its `member` if it is a zip.

    A study that has moved looks at the same place relative to itself, and then `elsewhere`.
    """

    path: str
    member: str | None = None
    elsewhere: str = ""

    @classmethod
    def of(cls, source: Source) -> "Place":
        member = source.member if isinstance(source, ZipMember) else None
        return cls(os.path.abspath(file_of(source)), member)  # noqa: PTH100 (keeps links' names)

    @property
    def source(self) -> Source:
        """The first of the places that exists."""
        return self.sources()[0]

    @property
    def source_path(self) -> str:
        return str(file_of(self.source)) if self.elsewhere else self.path

    @property
    def whole(self) -> str:
        """Its path, and that within a zip."""
        return "/".join(filter(None, (self.path, self.member)))

    @property
    def parts(self) -> tuple[str, ...]:
        """Its folders and its name, those in a zip too."""
        member = (self.member or "").replace("\\", "/")
        return (*PurePath(self.path).parts[1:], *PurePosixPath(member).parts)

    @property
    def stamp(self) -> str:
        """The stamp that the file has now, which is empty if it has gone."""
        return stamp_of(self.path) or stamp_of(self.elsewhere)

    def sources(self) -> list[Source]:
        paths = [path for path in (self.path, self.elsewhere) if path and stamp_of(path)]
        files = map(Path, paths or [self.path])
        return [ZipMember(file, self.member) if self.member else file for file in files]


@dataclass(frozen=True)
class Origin:
    """A photograph's file, or else its `pixels` if it has none.

    `stamp`, `file_digest` and `digest` (of the pixels) check it, from the cheapest to the surest.
    `pixel_size`, in millimetres, `spacing_problem` and `laterality` come from a DICOM file.
    `labels` are the files of a data set that belong to it, by their name in a `Case`.
    """

    place: Place | None = None
    pixels: Value | None = None
    stamp: str = ""
    file_digest: str = ""
    digest: str = ""
    shape: tuple[int, int] | None = None
    pixel_size: float | None = None
    spacing_problem: str = ""
    laterality: str = ""
    labels: Mapping[str, Place] = field(default_factory=dict)

    @property
    def present_stamp(self) -> str:
        return self.place.stamp if self.place else ""

    @property
    def is_present(self) -> bool:
        """Whether there is anything to read."""
        return bool(self.pixels or self.present_stamp)

    def is_another(self, other: "Origin") -> bool:
        """Say whether two photographs differ, by the surest sign that is known of both."""
        for sign in ("digest", "file_digest", "shape"):
            if getattr(self, sign) and getattr(other, sign):
                return bool(getattr(self, sign) != getattr(other, sign))
        return False

    def photograph(self, cache: Cache | None = None) -> Photograph | None:
        """Return the photograph, which refuses to be read if its file holds another by now."""
        if self.place:
            return _CheckedPhotograph(self, cache)
        return Photograph(self.pixels, cache=cache) if self.pixels else None

    def holds(self, source: Source) -> bool:
        """Say whether a file has the very bytes that were seen."""
        with suppress(InputError):
            untouched = self.stamp and stamp_of(file_of(source)) == self.stamp
            return bool(untouched) or file_digest(source) == self.file_digest
        return False

    def seen(self, photograph: Photograph) -> "Origin":
        """Return this origin with all that tells the photograph from another."""
        if not self.place:
            return replace(self.described(photograph, None), digest=photograph.digest)
        source: Any = photograph.image
        stamp = stamp_of(file_of(source))
        if stamp == self.stamp and self.digest:
            return self
        found = replace(self, place=Place.of(source), stamp=stamp, file_digest=file_digest(source))
        if found.file_digest == self.file_digest and self.digest:
            return found
        return replace(found.described(photograph, source), digest=photograph.digest)

    def described(self, photograph: Photograph, file: Source | None) -> "Origin":
        """Return this origin with the photograph's size, and with what its file says of it."""
        height, width = photograph.pixels.shape[:2]
        if file is None:
            return replace(self, shape=(height, width))
        return replace(self, shape=(height, width), **read_facts(file)._asdict())


def file_digest(source: Source) -> str:
    with reading(source, "an image"), open_source(source) as stream:
        return hashlib.sha256(stream.read()).hexdigest()


class _CheckedPhotograph(Photograph):
    def __init__(self, origin: Origin, cache: Cache | None) -> None:
        assert origin.place
        sources = origin.place.sources()
        matching = filter(origin.holds, sources if len(sources) > 1 else ())
        self._source = next(matching, sources[0])
        self._origin = origin
        super().__init__(self._source, cache=cache)

    def _read_pixels(self) -> Bytes:
        pixels, origin = super()._read_pixels(), self._origin
        if origin.file_digest:
            same = origin.holds(self._source) or pixel_digest(pixels) == origin.digest
        else:  # all that an older project knows
            same = origin.shape in (None, pixels.shape[:2])
        if not same:
            raise ChangedPhotograph(
                f"{source_name(self._source)} is not the photograph that this work was done on. "
                "Put that one back in its place."
            )
        return pixels
