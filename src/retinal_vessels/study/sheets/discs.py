"""The table that gives each photograph's optic disc."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from retinal_vessels.errors import InputError
from retinal_vessels.io.spreadsheets import read_table
from retinal_vessels.study.sheets.matching import Files, listed, match_rows

Circle = tuple[float, float, float]
_COLUMNS = ("y", "x", "radius")


@dataclass(frozen=True)
class MatchedDiscs:
    """The `circles` by the position of their file, and the rows that name none of the files."""

    circles: dict[int, Circle] = field(default_factory=dict)
    unmatched: list[str] = field(default_factory=list)

    @property
    def remark(self) -> str:
        return listed(
            "These rows of the disc table match no file, and were not used", self.unmatched
        )


def read_discs(path: Path) -> dict[str, Circle]:
    """Read a sheet with the columns file, x, y and radius, in pixels, as (y, x, radius) by file."""
    discs: dict[str, Circle] = {}
    for row in read_table(path, _COLUMNS):
        y, x, radius = (row.numbers[name] for name in _COLUMNS)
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
) -> MatchedDiscs:
    """Match rows with files, as `match_rows` does."""
    matched = MatchedDiscs()
    positions = match_rows(list(discs), files, "the disc table", others)
    for (row, circle), position in zip(discs.items(), positions, strict=True):
        if position is None:
            matched.unmatched.append(row)
        elif matched.circles.setdefault(position, circle) != circle:
            raise InputError(f"Several discs fit {files[position][0]}. Keep one.")
    return matched
