"""The table that gives each photograph's optic disc."""

import csv
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from retinal_vessels.errors import InputError
from retinal_vessels.io.files import reading
from retinal_vessels.io.photographs import image_stem

Circle = tuple[float, float, float]
Discs = Mapping[str, Circle]
_COLUMNS = ("file", "y", "x", "radius")


def read_discs(path: Path) -> Discs:
    """Read a CSV with the columns file, x, y and radius, in pixels, as (y, x, radius) by file."""
    with reading(path, "a CSV in UTF-8"):
        lines = path.read_text("utf-8-sig").splitlines()
    for start, line in enumerate(lines):
        for delimiter in ",;\t":
            header = [
                cell.strip().lower() for cell in next(csv.reader([line], delimiter=delimiter), [])
            ]
            if set(_COLUMNS) <= set(header):
                return _read_rows(
                    path, csv.DictReader(lines[start + 1 :], header, delimiter=delimiter)
                )
    raise InputError(f"{path.name} needs a header with the columns file, x, y and radius.")


def find_disc(discs: Discs, file: str) -> Circle | None:
    """Look a file up by its path, or else by its name. Suffixes and ``_vessels`` do not count."""
    return discs.get(_key(file)) or discs.get(_key(PurePosixPath(file).name))


def _read_rows(path: Path, rows: "csv.DictReader[str]") -> Discs:
    discs: dict[str, Circle] = {}
    for row in rows:
        file, *cells = ((row[column] or "").strip() for column in _COLUMNS)
        if not any(cells):
            continue
        try:
            y, x, radius = (float(cell.replace(",", ".")) for cell in cells)
        except ValueError:
            raise InputError(f"In {path.name}, {file} needs numbers for x, y and radius.") from None
        if discs.setdefault(_key(file), (y, x, radius)) != (y, x, radius):
            raise InputError(f"{path.name} gives two discs for {file}. Keep one.")
    return discs


def _key(file: str) -> str:
    file = file.replace("\\", "/").removeprefix("'")
    return (image_stem(file) or file).removesuffix("_vessels").casefold()
