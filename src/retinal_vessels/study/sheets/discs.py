"""The table that gives each photograph's optic disc."""

from collections.abc import Collection
from pathlib import Path

from retinal_vessels.errors import InputError
from retinal_vessels.io.spreadsheets import read_table
from retinal_vessels.study.sheets.matching import Files, match_rows

Circle = tuple[float, float, float]
DISC_COLUMNS = ("y", "x", "radius")


def read_discs(path: Path) -> dict[str, Circle]:
    """Return each row's (y, x, radius) in pixels, by its file."""
    discs: dict[str, Circle] = {}
    for row in read_table(path, DISC_COLUMNS):
        y, x, radius = (row.numbers[name] for name in DISC_COLUMNS)
        if y is None or x is None or radius is None or radius <= 0:
            raise InputError(
                f"Line {row.line} of {path.name} needs x, y and a radius above 0 for {row.file}. "
                "Leave all three empty if its disc is not known."
            )
        if discs.setdefault(row.file, (y, x, radius)) != (y, x, radius):
            raise InputError(f"{path.name} gives two discs for {row.file}. Keep one.")
    if not discs:
        raise InputError(f"{path.name} lists no discs. Add a row for each photograph.")
    return discs


def match_discs(
    discs: dict[str, Circle], files: Files, others: Collection[str] = ()
) -> tuple[dict[int, Circle], list[str]]:
    """Return the discs by the position of their file, and the rows that name no file."""
    matched: dict[int, Circle] = {}
    unmatched = []
    positions = match_rows(list(discs), files, "the disc table", others)
    for (row, circle), position in zip(discs.items(), positions, strict=True):
        if position is None:
            unmatched.append(row)
        elif matched.setdefault(position, circle) != circle:
            raise InputError(f"Several discs fit {files[position][0]}. Keep one.")
    return matched, unmatched
