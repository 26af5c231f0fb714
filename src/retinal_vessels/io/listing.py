"""Finding the image files in a folder or zip."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from retinal_vessels.errors import InputError
from retinal_vessels.io.files import Source, ZipMember, is_clutter, open_zip, reading
from retinal_vessels.io.photographs import image_stem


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
        found = [(file.relative_to(path).as_posix(), file) for file in _walk(path)]
    else:
        raise InputError(f"{path} does not exist. Check the path.")
    for name, source in found:
        if image_stem(name) and not is_clutter(PurePosixPath(name)):
            yield PurePosixPath(name), source


def _walk(root: Path) -> Iterator[Path]:
    """Yield every file, following linked folders once each."""
    seen = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        real = Path(folder).resolve()
        subfolders[:] = [] if real in seen else sorted(n for n in subfolders if n[0] != ".")
        yield from (Path(folder, name) for name in names if real not in seen)
        seen.add(real)
