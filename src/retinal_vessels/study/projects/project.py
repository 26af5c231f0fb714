"""A study in memory, with the model that its strokes train."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.errors import InputError
from retinal_vessels.findings.edits import Edit
from retinal_vessels.findings.record import ACCEPTED
from retinal_vessels.findings.values import Value
from retinal_vessels.io.photographs import image_stem
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.progress import Progress, silent
from retinal_vessels.vessels.api import train
from retinal_vessels.vessels.examples import Example, FixedExample
from retinal_vessels.vessels.model import Model
from retinal_vessels.vessels.registry import DEFAULT_METHOD, DEFAULT_PRESET


@dataclass(frozen=True, eq=False)
class Entry:
    """One `eye` of a project. `numpy.asarray` unpacks its images, which are None if not drawn."""

    eye: Analysis

    @property
    def name(self) -> str:
        return short_name(self.eye.file)

    @property
    def photograph(self) -> Photograph:
        return self.eye.photograph

    @property
    def strokes(self) -> Value | None:
        return self.eye.record["strokes"].value

    @property
    def final(self) -> Value | None:
        """The mask that a person has corrected or accepted."""
        vessels = self.eye.record["vessels"]
        return vessels.value if self.eye.record.review == ACCEPTED else vessels.correction

    @property
    def kinds(self) -> Value | None:
        return self.eye.record["kinds"].value

    @cached_property
    def example(self) -> FixedExample | None:
        """The strokes to train on. What is learnt from them is kept with this entry."""
        return FixedExample(self.photograph, self.strokes) if self.strokes else None


@dataclass(frozen=True, eq=False)
class Project:
    """Never changes, so that a thread can train on it or save it while the user paints on.

    `changes` alter the method's preset, as in `train`. `seen` holds, for each file that the project
    was read from or saved to, the digest that the file had then. `earlier_edits` are those of
    photographs that have left the study, by key.
    """

    entries: tuple[Entry, ...] = ()
    method: str = DEFAULT_METHOD
    preset: str = DEFAULT_PRESET
    changes: dict[str, Any] = field(default_factory=dict)
    model: Model[Any] | None = None
    seen: dict[str, str] = field(default_factory=dict, repr=False)
    earlier_edits: dict[str, list[Edit]] = field(default_factory=dict, repr=False)

    def examples(self) -> list[Example]:
        """Return the strokes on every photograph."""
        examples: list[Example] = [entry.example for entry in self.entries if entry.example]
        if not examples:
            raise InputError(
                "Nothing is painted. Paint some vessels (label 1) and some background (label 2)."
            )
        return examples

    def train(
        self, examples: Iterable[Example] | None = None, progress: Progress = silent
    ) -> Model[Any]:
        """Learn from the strokes, or from other examples with the project's method."""
        chosen = examples or self.examples()
        return train(chosen, self.method, preset=self.preset, progress=progress, **self.changes)


def short_name(file: str) -> str:
    """Return a photograph's name without its folders and suffix."""
    name = PurePosixPath(file).name
    return image_stem(name) or name
