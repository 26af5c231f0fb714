"""A study's photographs, gathered by eye and put in the order of their visits."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

_FIRST_VISITS = ("baseline", "bl", "pre", "before", "first", "initial")
_NUMBER = re.compile(r"(\d+(?:\.\d+)?)")


class Shot(NamedTuple):
    """One photograph. `eye` is the side that it was given, and `laterality` the one that it shows.

    `findings` is a digest of all that a comparison reads. `unusable` says why it is not compared.
    """

    id: str
    file: str
    person: str
    eye: str
    laterality: str
    visit: str
    date: str
    quality: float
    findings: str
    unusable: str

    @property
    def contradicts_side(self) -> bool:
        return bool(self.eye and self.laterality and self.eye != self.laterality)


@dataclass(frozen=True)
class Visit:
    """The `shots` of one eye at one visit, the best first."""

    name: str
    date: str
    shots: list[Shot]


@dataclass(frozen=True)
class Eye:
    """Its `visits` are from first to last. If that order is only a guess, it is not `ordered`."""

    person: str
    side: str
    visits: list[Visit]
    ordered: bool

    @property
    def shots(self) -> list[Shot]:
        return [shot for visit in self.visits for shot in visit.shots]


def gather(shots: Iterable[Shot]) -> list[Eye]:
    """Return the eyes in order of their people. A photograph without one is an eye of its own."""
    found: dict[tuple[str, ...], dict[str, list[Shot]]] = defaultdict(lambda: defaultdict(list))
    for shot in sorted(shots, key=lambda shot: (-shot.quality, shot.file)):
        if shot.person or shot.eye:
            eye = shot.person, shot.eye or shot.laterality, "" if shot.person else shot.id
            found[eye][shot.visit or shot.date].append(shot)
    eyes = [_eye(person, side, visits) for (person, side, _), visits in found.items()]
    return sorted(eyes, key=lambda eye: (natural(eye.person), eye.person, eye.side != "right"))


def natural(name: str) -> list[Any]:
    """Return a key by which V2 comes before V10."""
    parts = _NUMBER.split(name.casefold())
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]


def _eye(person: str, side: str, shots: Mapping[str, list[Shot]]) -> Eye:
    visits = [
        Visit(name, min((shot.date for shot in own if shot.date), default=""), own)
        for name, own in shots.items()
    ]
    visits.sort(key=lambda v: (not v.name, v.name.casefold() not in _FIRST_VISITS, natural(v.name)))
    known = [visit for visit in visits if visit.name]
    if all(visit.date for visit in known):
        visits.sort(key=lambda visit: (not visit.name, visit.date))
        return Eye(person, side, visits, True)
    numbered_alike = len({tuple(natural(visit.name)[::2]) for visit in known}) == 1
    return Eye(person, side, visits, numbered_alike or known[0].name.casefold() in _FIRST_VISITS)
