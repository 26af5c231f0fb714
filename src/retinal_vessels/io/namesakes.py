"""Labels and predictions that lie apart from their photographs, and are named like them."""

from collections import defaultdict
from pathlib import PurePosixPath

from retinal_vessels.errors import InputError
from retinal_vessels.io.datasets import Case
from retinal_vessels.io.files import Source
from retinal_vessels.io.naming import place_of, same_split, split_stem


class Namesakes:
    """Gives each case its file, and refuses a name that could mean two files or two cases."""

    def __init__(self) -> None:
        self._files: dict[str, dict[PurePosixPath, Source]] = defaultdict(dict)
        self._owners: dict[Source, Case] = {}

    def add(self, stem: str, path: PurePosixPath, source: Source) -> None:
        self._files[split_stem(stem)[0]][path] = source

    def of(self, case: Case) -> Source | None:
        """Return the file with a case's name. Of several, it is the one in the case's folder."""
        named = self._files[split_stem(case.name)[0]]
        paths = [path for path in named if same_split(path.name, case.name)]
        if len(paths) > 1:
            paths = [path for path in paths if place_of(path) == case.folder] or paths
        if len(paths) > 1:
            raise InputError(f"Both {paths[0]} and {paths[1]} match {case.name}. Move one away.")
        if not paths:
            return None
        source = named[paths[0]]
        if self._owners.setdefault(source, case) != case:
            raise InputError(f"{source} matches two photographs. Give each a file of its own.")
        return source
