"""A set of photographs with what was painted on them, and the model that they train."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from retinal_vessels.cache import Cache
from retinal_vessels.errors import InputError
from retinal_vessels.io.datasets import Case
from retinal_vessels.methods.api import train
from retinal_vessels.methods.examples import Example, FixedExample
from retinal_vessels.methods.model import Model
from retinal_vessels.methods.registry import DEFAULT_PRESET
from retinal_vessels.painting.packed import Packed
from retinal_vessels.preprocess.photograph import Photograph
from retinal_vessels.preprocess.settings import PhotographSettings
from retinal_vessels.progress import Progress, silent

DRAWINGS = ("strokes", "final", "fov", "kinds")
OUTLINES = ("disc", "regions")
Outlines = tuple[tuple[str, tuple[tuple[float, float], ...]], ...]
_FEWEST_CORNERS = {"ellipse": 4, "rectangle": 4, "polygon": 1, "path": 1, "line": 1}


def as_outlines(shapes: Iterable[tuple[str, Any]]) -> Outlines | None:
    """Freeze shapes, each a kind and its (y, x) corners as napari has them. None if none."""
    outlines = tuple(
        (str(kind), tuple((float(y), float(x)) for y, x in corners)) for kind, corners in shapes
    )
    if any(len(corners) < _FEWEST_CORNERS[kind] for kind, corners in outlines):
        raise ValueError("not a shape")
    return outlines or None


@dataclass(frozen=True, eq=False)
class Entry:
    """One photograph, as a data set's `Case` or as an array, and the user's work on it.

    `final` is the accepted mask, and `fov` a corrected field of view. `kinds` marks arteries (1)
    and veins (2), and `disc` and `regions` are outlines to measure by.
    """

    name: str
    photograph: Photograph
    case: Case | None = None
    strokes: Packed | None = None
    final: Packed | None = None
    fov: Packed | None = None
    kinds: Packed | None = None
    disc: Outlines | None = None
    regions: Outlines | None = None
    key: object = field(default_factory=object, repr=False)  # stays the same through changes

    @property
    def has_work(self) -> bool:
        return any(getattr(self, name) for name in (*DRAWINGS, *OUTLINES))

    @cached_property
    def example(self) -> FixedExample | None:
        """The strokes to train on. What is learnt from them is kept until they change."""
        return FixedExample(self.photograph, self.strokes) if self.strokes else None


@dataclass(frozen=True, eq=False)
class Project:
    """Never changes, so that a thread can train on it or save it while the user paints on.

    `changes` alter the method's preset, as in `train`.
    """

    entries: tuple[Entry, ...] = ()
    method: str = "refine"
    preset: str = DEFAULT_PRESET
    changes: dict[str, Any] = field(default_factory=dict)
    settings: PhotographSettings = field(default_factory=PhotographSettings)
    model: Model[Any] | None = None
    cache: Cache = field(default_factory=Cache, repr=False)

    @property
    def painted(self) -> list[tuple[Photograph, Packed]]:
        """What training depends on. It compares equal until strokes or a FOV change."""
        return [(entry.photograph, entry.strokes) for entry in self.entries if entry.strokes]

    def examples(self) -> list[Example]:
        """Return the strokes on every photograph."""
        examples: list[Example] = [entry.example for entry in self.entries if entry.example]
        if not examples:
            raise InputError(
                "Nothing is painted. Paint some vessels (label 1) and some background (label 2)."
            )
        return examples

    def train(
        self, examples: list[Example] | None = None, progress: Progress = silent
    ) -> Model[Any]:
        """Learn from the strokes, or from other examples with the project's method."""
        examples = examples or self.examples()
        return train(examples, self.method, preset=self.preset, progress=progress, **self.changes)

    def new_entry(self, name: str, image: Any, case: Case | None = None, **drawings: Any) -> Entry:
        """Return an entry for an array or a file, which shares this project's cache."""
        fov = drawings.get("fov")
        photograph = Photograph(image, fov=fov, settings=self.settings, cache=self.cache)
        return Entry(name, photograph, case, **drawings)

    def with_cases(self, cases: Iterable[Case]) -> "Project":
        """Return the project with these photographs last, after the others that were worked on."""
        known = {entry.case.image_file: entry for entry in self.entries if entry.case}
        added = [
            known.get(case.image_file) or self.new_entry(case.name, case.image_file, case)
            for case in cases
        ]
        fresh = set(added)
        kept = (entry for entry in self.entries if entry.has_work and entry not in fresh)
        return replace(self, entries=(*kept, *added))

    def with_drawings(self, entry: Entry, **drawings: Any) -> "Project":
        """Return the project with some of one entry's drawings replaced."""
        new = replace(entry, **drawings)
        if new.fov != entry.fov:
            new = self._renewed(new)
        return replace(self, entries=tuple(new if old is entry else old for old in self.entries))

    def with_settings(self, settings: PhotographSettings) -> "Project":
        changed = replace(self, settings=settings)
        return replace(changed, entries=tuple(map(changed._renewed, self.entries)))

    def _renewed(self, entry: Entry) -> Entry:
        fresh = self.new_entry(entry.name, entry.photograph.image, fov=entry.fov)
        return replace(entry, photograph=fresh.photograph)
