"""What an output folder remembers: one small JSON file for each photograph."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from retinal_vessels.io.files import Source, ZipMember, atomic_write, file_of, open_source
from retinal_vessels.io.results import result_paths
from retinal_vessels.io.tables import write_json

LEDGER = ".retinal-vessels"


@dataclass(frozen=True)
class Record:
    """One photograph's outcome. Until its files are all written, it only reserves their `stem`.

    `file` is the name in the table, and `source` and `member` locate it from the output folder.
    `recipe` and `measuring` tell how it was made, and `stamp` and `digest` from what.
    """

    file: str
    stem: str
    source: str
    member: str | None = None
    status: str = "failed"
    message: str = "Not finished. Run the batch again."
    recipe: str = ""
    measuring: str = ""
    stamp: str = ""
    digest: str = ""
    mask_digest: str = ""
    values: dict[str, Any] = field(default_factory=dict)

    def locate(self, output: Path) -> Source:
        path = Path(os.path.normpath(output / self.source))
        return ZipMember(path, self.member) if self.member else path

    def is_current(self, output: Path) -> bool:
        """Say whether the results are all there, and the photograph has not changed."""
        if self.status != "ok" or not all(map(Path.exists, result_paths(output / self.stem))):
            return False
        source = self.locate(output)
        try:
            return stamp_of(source) == self.stamp or digest_of(source) == self.digest
        except (OSError, KeyError):  # it has gone, and its results are all that is left
            return True

    def edited_mask(self, output: Path) -> Path | None:
        """Return the mask's file if somebody has changed it since it was written."""
        mask = result_paths(output / self.stem)[0]
        edited = self.mask_digest and mask.exists() and digest_of(mask) != self.mask_digest
        return mask if edited else None

    def thumbnail(self, output: Path) -> Path:
        return self._path(output).with_suffix(".thumbnail")

    def save(self, output: Path, thumbnail: bytes | None = None) -> None:
        if thumbnail:
            with atomic_write(self.thumbnail(output)) as stream:
                stream.write(thumbnail)
        write_json(self._path(output), asdict(self))

    def _path(self, output: Path) -> Path:
        key = hashlib.sha256(os.fsencode(self.stem)).hexdigest()
        return output / LEDGER / key[:2] / f"{key[2:26]}.json"


def read_records(output: Path) -> Iterator[Record]:
    """Yield the folder's records. A damaged one is passed over, so that its work is done again."""
    for path in (output / LEDGER).glob("*/*.json"):
        try:
            record = Record(**json.loads(path.read_bytes()))
        except (ValueError, TypeError):
            continue
        if Path(os.path.normpath(output / record.stem)).is_relative_to(output):
            yield record


def stamp_of(source: Source) -> str:
    """Return a text that is cheap to get, and changes whenever the file does."""
    status = file_of(source).stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def digest_of(source: Source) -> str:
    with open_source(source) as stream:
        return hashlib.sha256(stream.read()).hexdigest()
