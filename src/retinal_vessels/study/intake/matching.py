"""Telling which of a study's photographs each file holds now. This changes nothing."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from retinal_vessels.errors import InputError
from retinal_vessels.findings.origin import Place, file_digest
from retinal_vessels.io.files import file_stamp, stamp_of
from retinal_vessels.io.listing import list_images
from retinal_vessels.io.naming import composed, folded
from retinal_vessels.study.intake.inputs import Input, real_places
from retinal_vessels.study.storage.slots import Slot


@dataclass(frozen=True)
class Match:
    """What has become of a study's files.

    Attributes
    ----------
    known
        Each input's slot, or None for a photograph that is new.
    moves
        The slots that belong under another name or at another place, with those.
    touched, changed
        The slots whose file has a new stamp, and the same bytes or others.
    vacated
        The slots that move, and leave a file behind that is no input and no known photograph.
    displaced
        The slots whose file is another's now, and whose photograph is nowhere else.
    """

    known: list[Slot | None]
    moves: list[tuple[Slot, Input]]
    touched: list[Slot]
    changed: list[Slot]
    vacated: list[Slot]
    displaced: list[Slot]


def match(
    slots: Sequence[Slot], inputs: Sequence[Input], is_spare: Callable[[Slot], bool]
) -> Match:
    """A file is read only if it has changed, or has the size of a photograph that is looked for.

    A photograph that has gone takes the place of a copy of it, if that `is_spare`.
    """
    home, touched, away = _by_state(slots)
    real = real_places()

    def by_place(some: Iterable[Slot]) -> dict[object, Slot]:
        return {real(s.place._replace(path=s.place.source_path)): s for s in some if s.place}

    at_home = by_place(home if inputs or away else ())
    at_away = {at: slot for at, slot in by_place(away).items() if at not in at_home}
    places = [real(entry.place) for entry in inputs]
    unknown = {at: entry for at, entry in zip(places, inputs, strict=True) if at not in at_home}
    named = {at_home[at].id for at in places if at in at_home}
    others = [slot for slot in home if slot.id not in named] if unknown else []
    # In a copy of a study, a file that was renamed is still found where the original lies.
    borrowed = {s.id for s in others if s.place and s.place.source_path != s.place.path}
    search = _Search(
        [*away, *(slot for slot in others if slot.id in borrowed)],
        [slot for slot in others if slot.id not in borrowed],
    )

    found: dict[object, tuple[Slot, Input]] = {}
    for at, entry in unknown.items():
        if (at not in at_away or search.was_renamed(entry.place)) and (slot := search.take(entry)):
            found[at] = slot, entry._replace(name=_name_for(slot, entry))
    for place in _neighbours(search.missing()):
        at = real(place)
        is_candidate = at not in at_home and at not in unknown and search.was_renamed(place)
        if is_candidate and (slot := search.take(Input("", place))):
            found[at] = slot, Input(_name_beside(slot, place), place)
    gone = {slot.file_digest: slot for slot in search.missing() if not slot.origin.present_stamp}
    copies = []
    for its, copy in at_home.items() if gone else ():
        if copy.place and copy.file_digest in gone and its not in found and is_spare(copy):
            found[its] = gone.pop(copy.file_digest), Input(copy.file, copy.place)
            copies.append(copy)

    moving = {slot.id for slot, _ in found.values()}
    unclaimed = {at: slot for at, slot in at_away.items() if at not in found}
    staying = {at: slot for at, slot in unclaimed.items() if slot.id not in moving}
    kept = moving.union(slot.id for slot in staying.values())
    holders = {**at_home, **staying, **{at: slot for at, (slot, _) in found.items()}}
    known = [holders.get(at) for at in places]
    lengthened = [
        (slot, entry)
        for slot, entry in zip(known, inputs, strict=True)
        if slot and slot.id not in moving and entry.name.endswith(f"/{slot.file}")
    ]
    left_behind = (s for at, s in unclaimed.items() if at not in staying and at not in unknown)
    return Match(
        known,
        [*found.values(), *lengthened],
        touched,
        changed=[slot for slot in staying.values() if slot.origin.present_stamp],
        vacated=[slot for slot in left_behind if slot.origin.present_stamp],
        displaced=[slot for slot in away if slot.id not in kept] + copies,
    )


def _by_state(slots: Iterable[Slot]) -> tuple[list[Slot], list[Slot], list[Slot]]:
    """Return the slots whose file is as it was, those of them that were touched, and the others."""
    home, touched, away = [], [], []
    for slot in slots:
        stamp = slot.place.stamp if slot.place else ""
        if slot.place is None or (stamp and (stamp == slot.stamp or not slot.file_digest)):
            home.append(slot)
        elif stamp and slot.origin.holds(slot.place.source):
            home.append(slot)
            touched.append(slot)
        else:
            away.append(slot)
    return home, touched, away


class _Search:
    """Looks in files for the photographs that are `away` from their place.

    A file with the name and content of one of the `others` is a copy that stands in for it.
    """

    def __init__(self, away: Sequence[Slot], others: Sequence[Slot]) -> None:
        self._away = {slot.id for slot in away}
        self._sizes = {_size(slot.stamp) for slot in away}
        self._stamps = {slot.stamp.rpartition(" ")[0] for slot in away}
        self._names = {folded(slot.file) for slot in others}
        self._were_zipped = any(slot.place and slot.place.member for slot in away)
        self._unread = {folded(s.file): s for s in away if not (s.file_digest or s.key)}
        self._by_digest: dict[str, list[Slot]] = defaultdict(list)
        for slot in (*away, *others):
            if slot.file_digest:
                self._by_digest[slot.file_digest].append(slot)

    def missing(self) -> list[Slot]:
        return [s for alike in self._by_digest.values() for s in alike if s.id in self._away]

    def was_renamed(self, place: Place) -> bool:
        """Say whether a file may be one of theirs, whose size and time a new name leaves alone."""
        return bool(place.member) or file_stamp(place.path) in self._stamps

    def take(self, entry: Input) -> Slot | None:
        name = folded(entry.name)
        size_tells_nothing = self._were_zipped or (self._away and entry.place.member)
        may_fit = name in self._names or _size(stamp_of(entry.place.path)) in self._sizes
        if may_fit or size_tells_nothing:
            with suppress(InputError):
                alike = self._by_digest.get(file_digest(entry.place.source), [])
                namesakes = (slot for slot in alike if folded(slot.file) == name)
                away = (slot for slot in alike if slot.id in self._away)
                if slot := next(namesakes, None) or next(away, None):
                    alike.remove(slot)
                    return slot
        return self._unread.pop(name, None)


def _neighbours(slots: Iterable[Slot]) -> Iterator[Place]:
    """Yield the files in the folders and zips in which these photographs lay."""
    places = [slot.place for slot in slots if slot.place]
    for archive in sorted({place.source_path for place in places if place.member}):
        with suppress(InputError):
            yield from (Place.of(source) for _, source in list_images(Path(archive)))
    for folder in sorted({Path(place.source_path).parent for place in places if not place.member}):
        with suppress(OSError):
            yield from map(Place, sorted(e.path for e in os.scandir(folder) if e.is_file()))


def _size(stamp: str) -> str:
    return stamp.partition(" ")[0]


def _name_beside(slot: Slot, place: Place) -> str:
    """Return a file's path from the folder that the slot's name starts in, if it lies there."""
    root = slot.place.parts[: -1 - slot.file.count("/")] if slot.place else ()
    lies_there = place.parts[: len(root)] == root
    return "/".join(place.parts[len(root) :] if lies_there else place.parts[-1:])


def _name_for(slot: Slot, entry: Input) -> str:
    """Keep a name as long as it is true of the file, unless the new one says more."""
    is_true = composed("/".join(("", *entry.place.parts))).endswith(f"/{composed(slot.file)}")
    return slot.file if is_true and not entry.name.endswith(f"/{slot.file}") else entry.name
