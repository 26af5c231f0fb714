"""The ``.rvproj`` file."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from retinal_vessels.io.archives import ArchiveFormat
from retinal_vessels.io.datasets import Case
from retinal_vessels.io.files import Source, ZipMember, atomic_write, file_of, path_from
from retinal_vessels.io.limits import require_one_image
from retinal_vessels.io.photographs import image_stem
from retinal_vessels.methods.registry import find_method, read_model
from retinal_vessels.painting.packed import Packed
from retinal_vessels.painting.project import DRAWINGS, OUTLINES, Entry, Project, as_outlines
from retinal_vessels.preprocess.settings import PhotographSettings

PROJECT_SUFFIX = ".rvproj"
PROJECT_FORMAT = ArchiveFormat("project", version=2, max_bytes=4 * 10**9)
_FILES = ("image_file", "labels_file", "second_file", "fov_file")
_MODEL = "model.rvm"


def save_project(project: Project, path: str | os.PathLike[str]) -> None:
    """Write a project. Photographs that came from files are referred to, and others are stored."""
    folder = Path(path).absolute().parent
    parts: dict[str, bytes] = {_MODEL: project.model.to_bytes()} if project.model else {}
    entries = []
    for index, entry in enumerate(project.entries):
        packed = {name: getattr(entry, name) for name in DRAWINGS if getattr(entry, name)}
        if not entry.case:
            packed["pixels"] = _packed_pixels(entry)
        parts |= {f"{index}/{name}.zst": image.content for name, image in packed.items()}
        files = {name: getattr(entry.case, name, None) for name in _FILES}
        entries.append(
            {
                "name": entry.name,
                "files": {name: _refer(file, folder) for name, file in files.items() if file},
                "shapes": {name: image.shape for name, image in packed.items()},
                **{name: getattr(entry, name) for name in OUTLINES if getattr(entry, name)},
            }
        )
    header = {name: getattr(project, name) for name in ("method", "preset", "changes")}
    header |= {"settings": project.settings.to_dict(), "entries": entries}
    with atomic_write(path, durable=True) as stream:
        PROJECT_FORMAT.write(stream, header, parts)


def load_project(path: str | os.PathLike[str]) -> Project:
    """Read a project, even if it was moved with or without its photographs."""
    path = Path(path).absolute()
    with PROJECT_FORMAT.read(path) as (header, parts):
        find_method(header["method"]).preset(header["preset"], **header["changes"])
        project = Project(
            method=header["method"],
            preset=header["preset"],
            changes=header["changes"],
            settings=PhotographSettings.from_dict(header["settings"]),
            model=read_model(ZipMember(path, _MODEL)) if _MODEL in parts else None,
        )
        entries = []
        for index, saved in enumerate(header["entries"]):
            packed = {
                name: _checked(Packed(tuple(shape), parts[f"{index}/{name}.zst"]), path)
                for name, shape in saved["shapes"].items()
            }
            files: Any = {name: _find(file, path.parent) for name, file in saved["files"].items()}
            case = Case(str(saved["name"]), **files) if files else None
            image = case.image_file if case else packed.pop("pixels")
            outlines = {name: as_outlines(saved.get(name, ())) for name in OUTLINES}
            entries.append(project.new_entry(str(saved["name"]), image, case, **packed, **outlines))
    return replace(project, entries=tuple(entries))


def _packed_pixels(entry: Entry) -> Packed:
    photograph = entry.photograph
    return photograph.remember("packed", lambda: Packed.of(photograph.pixels))


def _checked(packed: Packed, path: Path) -> Packed:
    height, width, *channels = map(int, packed.shape)
    require_one_image(f"An image in {path.name}", height, width)
    if channels not in ([], [3]):
        raise ValueError("not an image")
    np.asarray(packed)
    return packed


def _refer(source: Source, folder: Path) -> dict[str, str | None]:
    file = file_of(source).absolute()
    return {
        "relative": Path(path_from(folder, file)).as_posix(),
        "absolute": str(file),
        "member": source.member if isinstance(source, ZipMember) else None,
    }


def _find(reference: dict[str, str], folder: Path) -> Source:
    if not image_stem(reference["member"] or reference["relative"]):
        raise ValueError("not an image file")
    path = Path(os.path.normpath(folder / reference["relative"]))
    with suppress(OSError):
        elsewhere = Path(reference["absolute"])
        if not path.exists() and elsewhere.name == path.name and elsewhere.is_file():
            path = elsewhere
    return ZipMember(path, reference["member"]) if reference["member"] else path
