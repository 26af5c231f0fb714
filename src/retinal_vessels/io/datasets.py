"""The photographs of a folder or zip, each paired with its labels."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import overload

from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.errors import InputError
from retinal_vessels.io.content import is_photograph, is_solid_file, require_vessels
from retinal_vessels.io.files import Source, source_name
from retinal_vessels.io.labels import read_labels, read_mask
from retinal_vessels.io.listing import list_images
from retinal_vessels.io.naming import (
    Group,
    Role,
    folded,
    folder_role,
    group_files,
    same_split,
    split_of,
    split_stem,
)
from retinal_vessels.io.photographs import image_stem, read_image

Point = tuple[float, float]  # y and x


@dataclass(frozen=True)
class Case:
    """One photograph, and the files that belong to it. Each is read when asked for."""

    name: str
    image_file: Source
    labels_file: Source | None = None
    second_file: Source | None = None
    fov_file: Source | None = None
    folder: str = ""  # within the data set, such as "test"
    disc_file: Source | None = None
    kinds_file: Source | None = None
    disc_centre: Point | None = None  # like `fovea`, it is read only by `open_anatomy`
    fovea: Point | None = None

    @property
    def has_landmarks(self) -> bool:
        return bool(self.disc_file or self.disc_centre or self.fovea)

    @property
    def image(self) -> AnyArray:
        return read_image(self.image_file)

    @property
    def labels(self) -> Mask | Bytes | None:
        """The first observer's mask as bool, or painted strokes as uint8."""
        if not self.labels_file:
            return None
        labels = read_labels(self.labels_file)
        if labels.dtype == bool:
            require_vessels(labels.view(bool), source_name(self.labels_file))
        return labels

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
        return split_cases(self.labelled())

    def left_out(self) -> list[str]:
        """Name the photographs without labels and the labels without a photograph."""
        return [*(case.name for case in self.cases if not case.labels_file), *self.unpaired]


def split_cases(cases: Sequence[Case]) -> tuple[list[Case], list[Case]]:
    """Part the cases for training from those in a ``test`` folder, unless all are in one."""
    training = [case for case in cases if "test" not in case.folder.lower().split("/")]
    test = [case for case in cases if "test" in case.folder.lower().split("/")]
    return (training, test) if training else (test, [])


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
        if folded(file.name).startswith(folded(prefix)) and image_stem(file.name)
    }
    found = (case for case in _pair(files)[0] if case.image_file == photograph)
    return next(found, Case(name, photograph))


def _pair(files: dict[PurePosixPath, Source]) -> tuple[list[Case], list[str]]:
    groups = group_files(files, lambda path: is_photograph(files[path]))
    mask_role = _role_of_masks(list(groups.values()), files)
    cases: list[Case] = []
    unpaired: list[str] = []
    for (place, _), group in groups.items():
        group.setdefault(mask_role, []).extend(group.pop("mask", []))
        photographs = group.pop("image", [])
        owned: dict[PurePosixPath, dict[Role, PurePosixPath]] = {path: {} for path in photographs}
        for role, paths in group.items():
            for path in paths:
                owner = _owner(path, photographs)
                if owner is None:
                    unpaired.append(str(path))
                elif (other := owned[owner].setdefault(role, path)) != path:
                    raise InputError(
                        f"Both {other} and {path} could belong to {owner}. Move one of them away."
                    )
        for path, own in owned.items():
            cases.append(_case(path, place, {role: files[own[role]] for role in own}, files[path]))
    return sorted(cases, key=lambda case: str(case.image_file)), unpaired


def _role_of_masks(groups: list[Group], files: dict[PurePosixPath, Source]) -> Role:
    """Say whether the files that are only called masks hold fields of view or vessels."""
    masked = [group for group in groups if "mask" in group]
    if any("labels" in group for group in masked):
        return "fov"
    return "fov" if masked and is_solid_file(files[masked[0]["mask"][0]]) else "labels"


def _owner(label: PurePosixPath, photographs: list[PurePosixPath]) -> PurePosixPath | None:
    """Return the one photograph that a label file can be of, among those that share its name."""
    possible = [path for path in photographs if same_split(path.name, label.name)]
    if len(possible) > 1:
        possible = [path for path in possible if split_of(path.name) == split_of(label.name)]
    return possible[0] if len(possible) == 1 else None


def _case(path: PurePosixPath, place: str, own: dict[Role, Source], image: Source) -> Case:
    labels, kinds = own.get("labels"), own.get("kinds")
    if kinds and not labels and "_kinds." not in source_name(kinds):  # that one may hold only dabs
        labels = kinds
    name = image_stem(path.name) or path.name
    return Case(
        name, image, labels, own.get("second"), own.get("fov"), place, own.get("disc"), kinds
    )
