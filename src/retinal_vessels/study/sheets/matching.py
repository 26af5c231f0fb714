"""Finding the file that a row of a user's table names."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from retinal_vessels.errors import InputError
from retinal_vessels.findings.origin import Place
from retinal_vessels.io.naming import composed, folded
from retinal_vessels.io.photographs import image_stem

_MOST_NAMED = 100
Files = Sequence[Sequence[str]]  # for each file its name, and then the paths that it is known by


def known_by(name: str, place: Place | None) -> list[str]:
    return [name, place.whole] if place else [name]


def match_rows(
    rows: Sequence[str], files: Files, table: str, others: Collection[str] = ()
) -> list[int | None]:
    """Return the position of each row's file, or None.

    A row gives the name, or the end of a path: every folder that it names must be the file's.
    Where that finds nothing, the suffix, ``_vessels`` and the case of letters may differ.
    A row that is the name of one of the study's `others` is theirs.
    """
    depths = {next(_keys(row))[1].count("/") + 1 for row in rows}
    index: dict[tuple[int, str], set[int]] = defaultdict(set)
    for position, (name, *paths) in enumerate(files if rows else ()):
        index[0, composed(name)].add(position)
        for path in (name, *paths):
            parts = path.replace("\\", "/").split("/")
            for ending in {"/".join(parts[-depth:]) for depth in depths}:
                index[1, composed(ending)].add(position)
                index[2, _loose(ending)].add(position)
    positions: list[int | None] = []
    taken = set(map(composed, others))
    for row in rows:
        keys = list(_keys(row))
        fitting = sorted(next(filter(None, map(index.get, keys)), ()))
        if keys[0][1] in taken:
            fitting = []
        if len(fitting) > 1:
            first, second = (files[position][0] for position in fitting[:2])
            raise InputError(
                f"The row for {row} in {table} fits {first} and {second}. Give its path."
            )
        positions.append(fitting[0] if fitting else None)
    if rows and files and all(position is None for position in positions):
        raise InputError(
            f"No row of {table} names one of these files, such as {files[0][0]}. "
            f"Its first row is for {rows[0]}. Name each photograph with its folder."
        )
    return positions


def listed(what: str, names: Sequence[str]) -> str:
    """Return a sentence that ends with the names, or "" if there are none."""
    more = len(names) - _MOST_NAMED
    rest = f" and {more} more" if more > 0 else ""
    return f"{what}: {', '.join(names[:_MOST_NAMED])}{rest}." if names else ""


def _keys(row: str) -> Iterator[tuple[int, str]]:
    """Yield what a row may be found under, the most exact first."""
    name = row.replace("\\", "/").removeprefix("./")
    for spelling in (name, name.removeprefix("'")):  # our own tables put a quote before some names
        yield from ((0, composed(spelling)), (1, composed(spelling)), (2, _loose(spelling)))


def _loose(file: str) -> str:
    return folded((image_stem(file) or file).removesuffix("_vessels"))
