"""From files, folders, zips and patterns to a list of named inputs."""

import glob
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from operator import attrgetter
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from retinal_vessels.errors import InputError
from retinal_vessels.findings.origin import Place
from retinal_vessels.findings.steps import SUFFIXES
from retinal_vessels.io.content import is_photograph
from retinal_vessels.io.files import Source, is_clutter, real_folders, stamp_of
from retinal_vessels.io.listing import is_image, list_files
from retinal_vessels.io.naming import group_files
from retinal_vessels.study.storage.rows import in_bulk

Inputs = Sequence[str | os.PathLike[str]]
PassedOver = dict[str, list[str]]  # the names of files, under what they are
RealPlace = tuple[str, str, str | None]  # a folder without links, a name, and a zip's member
_RESULT_SUFFIXES = tuple(SUFFIXES.values())


class Input(NamedTuple):
    """A file, and its path from the folder that was named."""

    name: str
    place: Place


Others = dict[str, list[Input]]


def real_places() -> Callable[[Place], RealPlace]:
    """Return a function that gives equal answers for one file, through whichever linked folder.

    A link to a file is a file of its own: it has a name of its own.
    """
    real_folder = real_folders()

    def real_place(place: Place) -> RealPlace:
        folder, name = os.path.split(place.path)
        return real_folder(folder), os.path.normcase(name), place.member

    return real_place


def find_inputs(inputs: Inputs) -> tuple[list[Input], list[Input]]:
    """Return each image file once, in order of name, and then the other files.

    Several folders keep their own names, and so do files from several folders. A named file that
    is missing stays in the list, to fail in its own row.
    """
    listed: dict[object, tuple[Path, PurePosixPath, Place, bool]] = {}
    real_place = real_places()
    for given in inputs:
        path = Path(os.path.abspath(Path(given).expanduser()))  # noqa: PTH100 (keeps links' names)
        for root, name, source in _expand(path):
            place, wanted = Place.of(source), source is path or is_image(name, source)
            listed.setdefault(real_place(place), (root, name, place, wanted))
    roots = {root for root, *_ in listed.values()}
    try:
        common = Path(os.path.commonpath(list(roots)))
    except ValueError:  # on several drives
        common = None
    prefixes = {
        root: "".join(f"{part}/" for part in root.relative_to(common or root.anchor).parts)
        for root in roots
    }
    images: list[Input] = []
    others: list[Input] = []
    for root, name, place, is_wanted in listed.values():
        (images if is_wanted else others).append(Input(f"{prefixes[root]}{name}", place))
    by_name = attrgetter("name")
    return sorted(images, key=by_name), sorted(others, key=by_name)


@in_bulk()
def find_photographs(inputs: Inputs, stems: Collection[str]) -> tuple[list[Input], Others]:
    """Like `find_inputs`, without results (those at `stems` too), and without photographs' labels.

    The files that are passed over come second.
    """
    images, others = find_inputs(inputs)
    results = {entry for entry in images if is_result(entry.place.path, stems)}
    found = {PurePosixPath(entry.name): entry for entry in images if entry not in results}
    groups = group_files(found, lambda name: is_photograph(found[name].place.source)).values()
    paired = (group for group in groups if group.pop("image", None))
    labels = {name for group in paired for names in group.values() for name in names}
    passed_over = {
        "label files": [entry for name, entry in found.items() if name in labels],
        "earlier results": [entry for entry in images if entry in results],
        "files that are no images": others,
    }
    photographs = [entry for name, entry in found.items() if name not in labels]
    return photographs, {reason: names for reason, names in passed_over.items() if names}


def is_result(path: str, stems: Collection[str]) -> bool:
    """Say whether a file is named like one of a result's, and the others lie beside it."""
    own = next((suffix for suffix in _RESULT_SUFFIXES if path.endswith(suffix)), None)
    if own is None:
        return False
    stem = path.removesuffix(own)
    return stem in stems or sum(bool(stamp_of(stem + suffix)) for suffix in _RESULT_SUFFIXES) >= 3


def _expand(path: Path) -> Iterator[tuple[Path, PurePosixPath, Source]]:
    if path.is_dir() or (path.suffix.lower() == ".zip" and path.exists()):
        yield from ((path, name, source) for name, source in list_files(path))
    elif path.exists() or not glob.has_magic(str(path)):
        yield path.parent, PurePosixPath(path.name), path
    else:
        root = next(parent for parent in path.parents if parent.is_dir())
        matches = sorted(root.glob(str(path.relative_to(root))))
        if not matches:
            raise InputError(f"Nothing matches {path}. Check the pattern.")
        for match in matches:
            if not is_clutter(match.relative_to(root)) and (match.is_dir() or match.is_file()):
                for folder, name, source in _expand(match):
                    yield root, PurePosixPath(folder.relative_to(root).as_posix()) / name, source
