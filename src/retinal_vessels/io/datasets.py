"""The photographs of a folder or zip, each paired with its labels."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import overload

from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.errors import InputError
from retinal_vessels.io.files import Source
from retinal_vessels.io.labels import read_labels, read_mask
from retinal_vessels.io.listing import list_images
from retinal_vessels.io.naming import folder_role, group_files, split_stem
from retinal_vessels.io.photographs import image_stem, read_image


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


def _pair(files: dict[PurePosixPath, Source]) -> tuple[list[Case], list[str]]:
    cases: list[Case] = []
    unpaired: list[str] = []
    for (place, _), group in group_files(files).items():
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
                place,
            )
            for path in photographs
        ]
    return sorted(cases, key=lambda case: str(case.image_file)), unpaired
