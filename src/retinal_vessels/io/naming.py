"""What the names of files and folders say about their content.

The public data sets and users' own folders differ only in the words that mark a file as a label
or a field of view, so one rule reads them all: take those words off, and group what is left.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Literal

from retinal_vessels.io.photographs import image_stem

# A "mask" is the field of view in DRIVE and HRF, and the vessels in many users' folders.
Role = Literal["image", "labels", "second", "fov", "mask"]
_WORDS: dict[Role, str] = {
    "second": r"2nd[ _-]?manual|manual2|2ndho|labels-vk|(?<=\.)vk",
    "fov": r"fovs?(?:[ _-]?masks?)?|(?:training|test)_mask",
    "labels": r"1st[ _-]?manual|manual1?|1stho|labels-ah|(?<=\.)ah|labels?|ground[ _-]?truths?|gt"
    r"|truths?|annotations?|vessels?(?:[ _-]?masks?)?|segmentations?|seg|strokes",
    "mask": r"masks?",
    "image": r"(?:stare-)?images?|imgs?|originals?|photos?|photographs?|training|test",
}
_PRODUCTS = re.compile(r"_(probability|overlay|kinds)$")
_SPLITS = ("training", "test")
Group = dict[Role, list[PurePosixPath]]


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


def place_of(path: PurePosixPath) -> str:
    """Return a file's folders, without those that only say what it holds."""
    return "/".join(folder for folder in path.parent.parts if not folder_role(folder))


def group_files(paths: Iterable[PurePosixPath]) -> dict[tuple[str, str], Group]:
    """Gather the files of each eye by role, under their place and their shared name."""
    groups: dict[tuple[str, str], Group] = defaultdict(dict)
    for path in sorted(paths):
        stem = image_stem(path.name) or path.name
        if _PRODUCTS.search(stem):
            continue
        key, by_name = split_stem(stem)
        roles = [role for folder in path.parent.parts if (role := folder_role(folder))]
        role = by_name or "image"
        if roles and roles[-1] != "image" and role in ("image", "mask"):
            role = roles[-1]
        groups[place_of(path), key].setdefault(role, []).append(path)
    beside_labels = any("mask" in group and "labels" in group for group in groups.values())
    for group in groups.values():
        group.setdefault("fov" if beside_labels else "labels", []).extend(group.pop("mask", []))
    return groups
