"""The table that gives each photograph's optic disc."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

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


def match_discs(discs: Discs, files: Sequence[str]) -> Discs:
    """Return the disc of each file that has one.

    A row names a file by its path or by the end of it. Suffixes and ``_vessels`` may differ.
    """
    by_name: dict[str, list[str]] = {}
    for file in files:
        by_name.setdefault(_parts(file)[-1], []).append(file)
    matched: dict[str, Circle] = {}
    for row, circle in discs.items():
        candidates = by_name.get(_parts(row)[-1], [])
        fitting = [row] if row in candidates else [f for f in candidates if _same_end(f, row)]
        if len(fitting) > 1:
            raise InputError(
                f"The disc of {row} fits {fitting[0]} and {fitting[1]}. Give its path."
            )
        if fitting and matched.setdefault(fitting[0], circle) != circle:
            raise InputError(
                f"Several discs fit {fitting[0]}. Keep one, or run on the whole study."
            )
    if discs and not matched:
        raise InputError(f"No row of the disc table names one of these files, such as {files[0]}.")
    return matched


def _read_rows(path: Path, rows: "csv.DictReader[str]") -> Discs:
    discs: dict[str, Circle] = {}
    decimal = "." if rows.reader.dialect.delimiter == "," else ","
    for row in rows:
        file, *cells = ((row[column] or "").strip() for column in _COLUMNS)
        if not any(cells):
            continue
        try:
            y, x, radius = (float(cell.replace(decimal, ".")) for cell in cells)
        except ValueError:
            raise InputError(
                f"In {path.name}, the row {[file, *cells]} needs plain numbers for y, x and radius."
            ) from None
        if discs.setdefault(file.replace("\\", "/"), (y, x, radius)) != (y, x, radius):
            raise InputError(f"{path.name} gives two discs for {file}. Keep one.")
    if not discs:
        raise InputError(f"{path.name} lists no discs. Add a row for each photograph.")
    return discs


def _parts(file: str) -> list[str]:
    plain = (image_stem(file) or file).removeprefix("'").removesuffix("_vessels")
    return plain.casefold().split("/")


def _same_end(first: str, second: str) -> bool:
    return all(a == b for a, b in zip(_parts(first)[::-1], _parts(second)[::-1], strict=False))
