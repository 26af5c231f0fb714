"""A data set's labels that do not lie beside each photograph: centres, and arteries and veins."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath, PurePosixPath

from numpy.typing import ArrayLike

from retinal_vessels.arrays import Mask
from retinal_vessels.errors import InputError, require_size
from retinal_vessels.io.datasets import Case, Point, open_dataset
from retinal_vessels.io.files import Source, ZipMember, file_of, open_zip, source_name
from retinal_vessels.io.labels import load_mask
from retinal_vessels.io.listing import list_images
from retinal_vessels.io.naming import folded, folder_role, same_split, split_stem
from retinal_vessels.io.photographs import image_stem
from retinal_vessels.io.spreadsheets import TableRow, read_table

CENTRES = "centres.csv"
_COLUMNS = ("disc_x", "disc_y", "fovea_x", "fovea_y")
AnatomyCase = Case


def open_anatomy(
    path: str | os.PathLike[str], kinds: str | os.PathLike[str] | None = None
) -> list[Case]:
    """Open a data set as `open_dataset` does, with all that it says of anatomy.

    Centres come from ``centres.csv``, beside the photographs or their ``images`` folder. `kinds` is
    a folder or zip of artery-vein labels that are published apart from their photographs.
    """
    cases = with_centres(open_dataset(path))
    return with_kinds(cases, Path(kinds)) if kinds else cases


def with_centres(cases: Sequence[Case]) -> list[Case]:
    """Add to each case its row of the nearest ``centres.csv``."""
    found = list(cases)
    folders: dict[tuple[Path | None, PurePath], list[int]] = defaultdict(list)
    for index, case in enumerate(cases):
        folders[_folder_of(case.image_file)].append(index)
    for folder, indices in folders.items():
        if table := next(_tables(*folder), None):
            rows = _Centres(table)
            for index in indices:
                disc, fovea = rows.of(found[index])
                found[index] = replace(found[index], disc_centre=disc, fovea=fovea)
            if len(indices) > 1 and not any(any(rows.of(cases[index])) for index in indices):
                raise InputError(
                    f"No row of {CENTRES} names a photograph, such as {cases[indices[0]].name}."
                )
    return found


def with_kinds(cases: Sequence[Case], folder: Path) -> list[Case]:
    """Give the cases the artery-vein labels in a folder, which are named like the photographs."""
    files: dict[str, list[Source]] = defaultdict(list)
    for path, source in list_images(folder):
        files[split_stem(image_stem(path.name) or "")[0]].append(source)
    owners: dict[Source, Case] = {}
    labelled = []
    for case in cases:
        named = files[split_stem(case.name)[0]]
        fitting = [file for file in named if same_split(source_name(file), case.name)]
        if len(fitting) > 1:
            raise InputError(
                f"Both {fitting[0]} and {fitting[1]} match {case.name}. Move one away."
            )
        if fitting and owners.setdefault(fitting[0], case) is not case:
            raise InputError(f"{fitting[0]} matches two photographs. Give each a name of its own.")
        labelled.append(replace(case, kinds_file=fitting[0]) if fitting else case)
    if not owners:
        raise InputError(
            f"No file in {folder} is named like a photograph, such as {cases[0].name}."
        )
    return labelled


def load_disc(mask: ArrayLike | Source, shape: tuple[int, ...], name: str) -> Mask:
    """Return a disc's mask, from an array or a file, for a photograph of this shape."""
    disc = load_mask(mask, name)
    require_size(name, disc, shape)
    if disc[[0, 0, -1, -1], [0, -1, 0, -1]].all():
        raise InputError(f"The corners of {name} are marked. Save the disc light on dark.")
    return disc


class _Centres:
    """A table with the columns file, disc_x, disc_y, fovea_x and fovea_y, in pixels."""

    def __init__(self, table: Source) -> None:
        self._name = source_name(table)
        self._rows: dict[str, list[TableRow]] = defaultdict(list)
        for row in read_table(table, _COLUMNS):
            self._rows[_parts(row.file)[-1]].append(row)

    def of(self, case: Case) -> tuple[Point | None, Point | None]:
        """Return the centres of a case's disc and fovea. A row names its file, or ends its path."""
        parts = _parts(str(case.image_file))
        rows = [row for row in self._rows[parts[-1]] if _ends_with(parts, _parts(row.file))]
        if not rows:
            return None, None
        if other := next((row for row in rows if row.numbers != rows[0].numbers), None):
            raise InputError(
                f"Lines {rows[0].line} and {other.line} of {self._name} both fit {case.name}. "
                "Keep one."
            )
        return self._point(rows[0], "disc"), self._point(rows[0], "fovea")

    def _point(self, row: TableRow, landmark: str) -> Point | None:
        y, x = row.numbers[f"{landmark}_y"], row.numbers[f"{landmark}_x"]
        if y is not None and x is not None:
            return y, x
        if y is None and x is None:
            return None
        raise InputError(f"Line {row.line} of {self._name} needs both x and y of the {landmark}.")


def _folder_of(file: Source) -> tuple[Path | None, PurePath]:
    """Return the zip that holds a file, if one does, and the file's folder."""
    if isinstance(file, ZipMember):
        return file.archive, PurePosixPath(file.member).parent
    return None, file_of(file).parent


def _tables(archive: Path | None, folder: PurePath) -> Iterator[Source]:
    places = [folder / CENTRES, *([folder.parent / CENTRES] if folder_role(folder.name) else [])]
    if archive is None:
        yield from (Path(place) for place in places if Path(place).is_file())
        return
    with open_zip(archive, archive.name) as opened:
        members = set(opened.namelist())
    yield from (ZipMember(archive, str(place)) for place in places if str(place) in members)


def _parts(file: str) -> list[str]:
    *folders, name = folded(file).removeprefix("'").replace("\\", "/").split("/")
    return [*folders, image_stem(name) or name]


def _ends_with(path: list[str], ending: list[str]) -> bool:
    return path[-len(ending) :] == ending
