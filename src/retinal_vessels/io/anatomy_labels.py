"""A data set's labels that do not lie beside each photograph: centres, and arteries and veins."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePath, PurePosixPath

from numpy.typing import ArrayLike

from retinal_vessels.arrays import Mask
from retinal_vessels.errors import InputError, require_size
from retinal_vessels.io.datasets import Case, Point, open_dataset
from retinal_vessels.io.files import Source, ZipMember, file_of, open_zip, source_name
from retinal_vessels.io.labels import load_mask
from retinal_vessels.io.listing import list_images
from retinal_vessels.io.namesakes import Namesakes
from retinal_vessels.io.naming import folded, folder_role
from retinal_vessels.io.photographs import image_stem
from retinal_vessels.io.spreadsheets import TableRow, read_table

CENTRES = "centres.csv"
_COLUMNS = ("disc_x", "disc_y", "fovea_x", "fovea_y")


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
    in_folder = cache(_nearest_table)
    tables = [in_folder(*_folder_of(case.image_file)) for case in cases]
    found, used = [], set()
    for table, case in zip(tables, cases, strict=True):
        disc, fovea = table.of(case) if table else (None, None)
        found.append(replace(case, disc_centre=disc, fovea=fovea))
        if disc or fovea:
            used.add(table)
    for table, count in Counter(tables).items():
        if table and count > 1 and table not in used:
            example = cases[tables.index(table)].name
            raise InputError(f"No row of {CENTRES} names a photograph, such as {example}.")
    return found


def with_kinds(cases: Sequence[Case], folder: Path) -> list[Case]:
    """Give the cases the artery-vein labels in a folder, which are named like the photographs."""
    files = Namesakes()
    for path, source in list_images(folder):
        files.add(image_stem(path.name) or "", path, source)
    if not any(map(files.of, cases)):
        raise InputError(
            f"No file in {folder} is named like a photograph, such as {cases[0].name}."
        )
    return [replace(case, kinds_file=files.of(case) or case.kinds_file) for case in cases]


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


def _nearest_table(archive: Path | None, folder: PurePath) -> _Centres | None:
    for place in (folder, folder.parent) if folder_role(folder.name) else (folder,):
        file = place / CENTRES
        if archive:
            with open_zip(archive, archive.name) as opened:
                if str(file) in opened.namelist():
                    return _Centres(ZipMember(archive, str(file)))
        elif Path(file).is_file():
            return _Centres(Path(file))
    return None


def _parts(file: str) -> list[str]:
    *folders, name = folded(file).removeprefix("'").replace("\\", "/").split("/")
    return [*folders, image_stem(name) or name]


def _ends_with(path: list[str], ending: list[str]) -> bool:
    return path[-len(ending) :] == ending
