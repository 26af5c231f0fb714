"""Giving each photograph a name in the table, and a stem for its files, that are its own."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count
from pathlib import PurePosixPath

from retinal_vessels.findings.origin import Place
from retinal_vessels.io.naming import composed, folded
from retinal_vessels.io.photographs import image_stem
from retinal_vessels.io.windows import legal_stem


class Names:
    """The names and stems that are taken in one study."""

    def __init__(self, files: Iterable[str] = (), stems: Iterable[str] = ()) -> None:
        self._files, self._stems = set(map(composed, files)), set(map(folded, stems))

    def is_free(self, file: str) -> bool:
        return composed(file) not in self._files

    def are_free(self, file: str, stem: str) -> bool:
        return self.is_free(file) and folded(stem) not in self._stems

    def claim_file(self, name: str, place: Place | None) -> str:
        """Return `name`, with as many of the photograph's folders before it as make it unique."""
        file = next(filter(self.is_free, _longer_names(name, place)))
        self._files.add(composed(file))
        return file

    def claim_stem(self, file: str, is_vacant: Callable[[str], bool] = bool) -> str:
        legal = map(legal_stem, _stems(PurePosixPath(file)))
        stems = (stem for stem in legal if folded(stem) not in self._stems)
        stem = next(filter(is_vacant, stems))
        self._stems.add(folded(stem))
        return stem


def _longer_names(name: str, place: Place | None) -> Iterator[str]:
    yield name
    if place:
        parts = place.parts
        for depth in range(name.count("/") + 2, len(parts) + 1):
            yield "/".join(parts[-depth:])
    yield from (f"{name} ({number})" for number in count(2))


def _stems(name: PurePosixPath) -> Iterator[str]:
    """Yield ``a``, ``a_png``, ``a_png_2`` and so on, in the folder of `name`."""
    folders = [part for part in name.parent.parts if part not in ("/", "//", "..")]
    plain = image_stem(name.name) or name.name
    full = plain + name.name[len(plain) :].replace(".", "_")
    yield "/".join([*folders, plain if plain.strip(".") else full])
    yield "/".join([*folders, full])
    yield from ("/".join([*folders, f"{full}_{number}"]) for number in count(2))
