"""The table that gives each photograph's optic disc."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from retinal_vessels.errors import InputError
from retinal_vessels.io.naming import composed, folded
from retinal_vessels.io.photographs import image_stem
from retinal_vessels.io.spreadsheets import read_table

Circle = tuple[float, float, float]
_COLUMNS = ("y", "x", "radius")
_MOST_NAMED = 5
_SUMMARY_ROWS = ("total", "totals", "grand total", "subtotal", "sum", "mean", "average", "median")


@dataclass(frozen=True)
class MatchedDiscs:
    """The `circles` by the position of their file, and the rows that name none of the files."""

    circles: dict[int, Circle] = field(default_factory=dict)
    unmatched: list[str] = field(default_factory=list)

    @property
    def remark(self) -> str:
        if not self.unmatched:
            return ""
        more = len(self.unmatched) - _MOST_NAMED
        names = ", ".join(self.unmatched[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
        return f"These rows of the disc table match no file, and were not used: {names}."


def read_discs(path: Path) -> dict[str, Circle]:
    """Read a CSV with the columns file, x, y and radius, in pixels, as (y, x, radius) by file."""
    discs: dict[str, Circle] = {}
    for row in read_table(path, _COLUMNS):
        if row.file.lower().rstrip(":") in _SUMMARY_ROWS:  # as a spreadsheet adds under a table
            continue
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
    discs: dict[str, Circle], files: Sequence[Sequence[str]], others: Collection[str] = ()
) -> MatchedDiscs:
    """Match rows with files. Each file has a name, and then the paths that it is known by.

    A row gives the name, or the end of a path: every folder that it names must be the file's.
    Where that finds nothing, the suffix, ``_vessels`` and the case of letters may differ.
    A row that is the name of one of the study's `others` is theirs.
    """
    depths = {next(_keys(row))[1].count("/") + 1 for row in discs}
    index: dict[tuple[int, str], set[int]] = defaultdict(set)
    for position, (name, *paths) in enumerate(files if discs else ()):
        index[0, composed(name)].add(position)
        for path in (name, *paths):
            parts = path.replace("\\", "/").split("/")
            for ending in {"/".join(parts[-depth:]) for depth in depths}:
                index[1, composed(ending)].add(position)
                index[2, _loose(ending)].add(position)
    matched, taken = MatchedDiscs(), set(map(composed, others))
    for row, circle in discs.items():
        keys = list(_keys(row))
        fitting = (
            [] if keys[0][1] in taken else sorted(next(filter(None, map(index.get, keys)), ()))
        )
        if len(fitting) > 1:
            first, second = (files[position][0] for position in fitting[:2])
            raise InputError(f"The disc of {row} fits {first} and {second}. Give its path.")
        if not fitting:
            matched.unmatched.append(row)
        elif matched.circles.setdefault(fitting[0], circle) != circle:
            raise InputError(f"Several discs fit {files[fitting[0]][0]}. Keep one.")
    if discs and not matched.circles:
        raise InputError(
            f"No row of the disc table names one of these files, such as {files[0][0]}. "
            f"Its first row is for {matched.unmatched[0]}. Name each photograph with its folder."
        )
    return matched


def _keys(row: str) -> Iterator[tuple[int, str]]:
    """Yield what a row may be found under, the most exact first."""
    name = row.replace("\\", "/").removeprefix("./")
    for spelling in (name, name.removeprefix("'")):  # our own tables put a quote before some names
        yield from ((0, composed(spelling)), (1, composed(spelling)), (2, _loose(spelling)))


def _loose(file: str) -> str:
    return folded((image_stem(file) or file).removesuffix("_vessels"))
