"""Finding the photographs of a folder or zip, and pairing each with its labels.

The public data sets and users' own folders differ only in the words that mark a file as a label
or a field of view, so one rule reads them all: take those words off, and pair what is left.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal, overload

from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.errors import InputError
from retinal_vessels.io.files import Source, ZipMember, is_clutter, open_zip, reading
from retinal_vessels.io.labels import read_labels, read_mask
from retinal_vessels.io.photographs import image_stem, read_image

# A "mask" is the field of view in DRIVE and HRF, and the vessels in many users' folders.
Role = Literal["image", "labels", "second", "fov", "mask"]
_WORDS: dict[Role, str] = {
    "second": r"2nd[ _-]?manual|manual2|2ndho|labels-vk|vk",
    "fov": r"fovs?(?:[ _-]?masks?)?|(?:training|test)_mask",
    "labels": r"1st[ _-]?manual|manual1?|1stho|labels-ah|ah|labels?|ground[ _-]?truths?|gt"
    r"|truths?|annotations?|vessels?(?:[ _-]?masks?)?|segmentations?|seg|strokes",
    "mask": r"masks?",
    "image": r"(?:stare-)?images?|imgs?|originals?|photos?|photographs?|training|test",
}
_PRODUCTS = re.compile(r"_(probability|overlay)$")
_SPLITS = ("training", "test")


@dataclass(frozen=True)
class Case:
    """One photograph, and the files that belong to it. Each is read when asked for."""

    name: str
    image_file: Source
    labels_file: Source | None = None
    second_file: Source | None = None
    fov_file: Source | None = None
    folder: str = ""  # within the data set, such as "test"

    @property
    def image(self) -> AnyArray:
        return read_image(self.image_file)

    @property
    def labels(self) -> Mask | Bytes | None:
        """The first observer's mask as bool, or painted strokes as uint8."""
        return read_labels(self.labels_file) if self.labels_file else None

    @property
    def second_labels(self) -> Mask | None:
        return read_mask(self.second_file) if self.second_file else None

    @property
    def fov(self) -> Mask | None:
        return read_mask(self.fov_file) if self.fov_file else None


@dataclass(frozen=True)
class Dataset(Sequence[Case]):
    """The cases in order of name. `unpaired` names the label files that match no photograph."""

    name: str
    cases: tuple[Case, ...]
    unpaired: tuple[str, ...] = ()

    @overload
    def __getitem__(self, index: int) -> Case: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Case]: ...
    def __getitem__(self, index: int | slice) -> Case | Sequence[Case]:
        return self.cases[index]

    def __len__(self) -> int:
        return len(self.cases)

    def labelled(self) -> list[Case]:
        """Return the cases that have labels, and refuse a data set with none."""
        cases = [case for case in self.cases if case.labels_file]
        if not cases:
            raise InputError(
                f"{self.name} has no vessel labels. Put them in a 'labels' folder beside an "
                "'images' folder, under the photographs' names."
            )
        return cases

    def splits(self) -> tuple[list[Case], list[Case]]:
        """Return the labelled cases for training, and those that the data set keeps for testing."""
        cases = self.labelled()
        test = [case for case in cases if "test" in case.folder.lower().split("/")]
        training = [case for case in cases if case not in test]
        return (training, test) if training else (test, [])

    def left_out(self) -> list[str]:
        """Name the photographs without labels and the labels without a photograph."""
        return [*(case.name for case in self.cases if not case.labels_file), *self.unpaired]


def open_dataset(path: str | os.PathLike[str]) -> Dataset:
    """Open a folder, a zip, a folder inside a zip (``DRIVE.zip/test``), or one photograph."""
    path = Path(path).absolute()
    if path.is_file() and path.suffix.lower() != ".zip":
        return Dataset(path.name, (find_case(path),))
    cases, unpaired = _pair(dict(list_images(path)))
    if not cases:
        raise InputError(f"{path} holds no photographs. Choose the folder or zip that has them.")
    return Dataset(path.name, tuple(cases), tuple(unpaired))


def find_case(photograph: Path) -> Case:
    """Return a photograph's case, with the labels that lie beside it or beside its folder."""
    photograph = photograph.absolute()
    root = photograph.parent.parent if folder_role(photograph.parent.name) else photograph.parent
    name = image_stem(photograph.name) or photograph.stem
    prefix = split_stem(name)[0]
    folders = [root, *(child for child in root.iterdir() if folder_role(child.name))]
    files: dict[PurePosixPath, Source] = {
        PurePosixPath(file.relative_to(root).as_posix()): file
        for folder in folders
        if folder.is_dir()
        for file in folder.iterdir()
        if file.name.lower().startswith(prefix) and image_stem(file.name)
    }
    found = (case for case in _pair(files)[0] if case.image_file == photograph)
    return next(found, Case(name, photograph))


def list_images(path: Path) -> Iterator[tuple[PurePosixPath, Source]]:
    """Yield each image file under a folder or zip, with its path from there."""
    archive = next((part for part in (path, *path.parents) if part.is_file()), None)
    found: list[tuple[str, Source]]
    if archive:
        inner = "".join(f"{part}/" for part in path.relative_to(archive).parts)
        with reading(archive, "a zip"), open_zip(archive, archive.name) as opened:
            found = [
                (f"/{name}".split(f"/{inner}", 1)[1], ZipMember(archive, name))
                for name in opened.namelist()
                if f"/{inner}" in f"/{name}"
            ]
    elif path.is_dir():
        found = [
            (Path(folder, name).relative_to(path).as_posix(), Path(folder, name))
            for folder, _, names in os.walk(path)
            for name in names
        ]
    else:
        raise InputError(f"{path} does not exist. Check the path.")
    for name, source in found:
        if image_stem(name) and not is_clutter(PurePosixPath(name)):
            yield PurePosixPath(name), source


def folder_role(name: str) -> Role | None:
    """Say what a folder of this name holds, if its name tells."""
    if name.lower() in _SPLITS:
        return None
    return next((role for role, words in _WORDS.items() if re.fullmatch(words, name.lower())), None)


def split_stem(stem: str) -> tuple[str, Role | None]:
    """Return the part of a name that a photograph shares with its labels, and what it holds."""
    for role, words in _WORDS.items():
        if match := re.fullmatch(rf"(.+?)[ _.-](?:{words})", stem.lower()):
            return match[1], role
    return stem.lower(), None


def _pair(files: dict[PurePosixPath, Source]) -> tuple[list[Case], list[str]]:
    groups: dict[tuple[str, ...], dict[Role, list[PurePosixPath]]] = defaultdict(dict)
    for path in sorted(files):
        stem = image_stem(path.name) or ""
        if _PRODUCTS.search(stem):
            continue
        key, by_name = split_stem(stem)
        roles = [role for folder in path.parent.parts if (role := folder_role(folder))]
        role = by_name or "image"
        if roles and roles[-1] != "image" and role in ("image", "mask"):
            role = roles[-1]
        place = (folder for folder in path.parent.parts if not folder_role(folder))
        groups[(*place, key)].setdefault(role, []).append(path)

    if any("mask" in group and "labels" in group for group in groups.values()):
        masks_are: Role = "fov"
    else:
        masks_are = "labels"
    cases: list[Case] = []
    unpaired: list[str] = []
    for (*folders, _), group in groups.items():
        group.setdefault(masks_are, []).extend(group.pop("mask", []))
        photographs = group.pop("image", [])
        if not photographs:
            unpaired += [str(path) for paths in group.values() for path in paths]
            continue
        for paths in group.values():
            if len(paths) > 1:
                raise InputError(
                    f"Both {paths[0]} and {paths[1]} could belong to {photographs[0]}. "
                    "Move one of them away."
                )
        own = {role: files[paths[0]] for role, paths in group.items() if paths}
        cases += [
            Case(
                image_stem(path.name) or path.name,
                files[path],
                own.get("labels"),
                own.get("second"),
                own.get("fov"),
                "/".join(folders),
            )
            for path in photographs
        ]
    return sorted(cases, key=lambda case: str(case.image_file)), unpaired
