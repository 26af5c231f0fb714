"""The terms in which `steps` declares each finding, and the step that finds it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from retinal_vessels.arrays import Bytes, Mask
from retinal_vessels.findings.recipe import Recipe
from retinal_vessels.findings.values import JSON, Codec, digest_of
from retinal_vessels.measurement.column_table import Column
from retinal_vessels.photograph.photograph import Photograph

if TYPE_CHECKING:
    from retinal_vessels.measurement.result import Measurements
    from retinal_vessels.tree.segments import Segments


@dataclass(frozen=True)
class FindingType:
    """How a finding is kept, whether a person can give it, and what it adds to the table.

    Attributes
    ----------
    suffix
        Names its file in a results folder.
    check
        Turns what a person gives for a photograph of some shape into a value, or refuses it.
    columns
        Its value is then a list that starts with a number for each, with lengths in pixels.
    mergeable
        It is made of many pixels or shapes, so two people's corrections can be joined.
    stored
        Without this it is too large for the index, and lies in its file alone.
    drawn
        It overrules nothing, so it is not listed as a correction.
    """

    codec: Codec = JSON
    suffix: str = ""
    check: Callable[[Any, tuple[int, int]], Any] | None = None
    columns: tuple[Column, ...] = ()
    mergeable: bool = False
    stored: bool = True
    drawn: bool = False


class KnownSoFar(Protocol):
    """What a step may read of an `Analysis`."""

    @property
    def original(self) -> Photograph | None: ...
    @property
    def photograph(self) -> Photograph: ...
    @property
    def recipe(self) -> Recipe: ...
    @property
    def fov(self) -> Mask: ...
    @property
    def fovea(self) -> tuple[float, float] | None: ...
    @property
    def corrected(self) -> list[str]: ...
    @property
    def reasons(self) -> dict[str, str]: ...
    def get(self, name: str) -> Any: ...
    def known_kinds(self) -> Bytes | None: ...
    def segments(self) -> "Segments": ...
    def measure(self) -> "Measurements": ...


class Remark(NamedTuple):
    """Stands for a finding that is not in the picture, or for a `value` with a caveat."""

    reason: str
    value: Any = None


@dataclass(frozen=True)
class Step:
    """A function from an eye and a model to the values of the findings that it `gives`, by name.

    Attributes
    ----------
    version
        Raise it whenever the same inputs would give other findings.
    needs, settings
        The findings and the fields of the recipe that it reads.
    built_in, model
        What loads its model, and the recipe's field by which users may name another.
    fitted
        The package's fitted files that it uses, apart from one that `model` names.
    measuring
        It runs only if the recipe measures.
    describes
        Its findings only describe what it needs, so they go as soon as that changes.
    without_photograph
        It can run when the photograph has gone.
    """

    find: Callable[[KnownSoFar, Any], dict[str, Any]]
    gives: Mapping[str, FindingType]
    needs: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    built_in: Callable[[], Any] = lambda: None
    model: str = ""
    fitted: tuple[str, ...] = ()
    version: int = 1
    measuring: bool = False
    describes: bool = False
    without_photograph: bool = False

    @property
    def fingerprint(self) -> str:
        """Changes with the `fitted` files, which makes the step stale as a new `version` does."""
        return " ".join(map(shipped_fingerprint, self.fitted))


@cache
def shipped_fingerprint(path: str) -> str:
    """Return a digest of a fitted file, by its path in the package."""
    return digest_of(files("retinal_vessels").joinpath(path).read_bytes())[:8]
