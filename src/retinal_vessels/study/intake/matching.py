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
from retinal_vessels.study.intake.inputs import Input, RealPlace, real_places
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
    matcher = _Matcher(slots, inputs)
    matcher.look_among_inputs()
    matcher.look_beside_old_places()
    copies = matcher.take_over_copies(is_spare)
    return matcher.result(copies)


class _Matcher:
    """A slot is at `home` if its file is as it was, and otherwise `away`, until it is `found`.

    Files are known by their real place, which is the same through any linked folder.
    """

    def __init__(self, slots: Sequence[Slot], inputs: Sequence[Input]) -> None:
        self._real = real_places()
        home, self._touched, self._away = _by_state(slots)
        self._at_home = self._by_place(home if inputs or self._away else ())
        self._at_away = {
            at: slot for at, slot in self._by_place(self._away).items() if at not in self._at_home
        }
        self._inputs = [(self._real(entry.place), entry) for entry in inputs]
        self._unknown = {at: entry for at, entry in self._inputs if at not in self._at_home}
        self._found: dict[RealPlace, tuple[Slot, Input]] = {}

        among_inputs = {self._at_home[at].id for at, _ in self._inputs if at in self._at_home}
        others = [slot for slot in home if slot.id not in among_inputs] if self._unknown else []
        borrowed = [slot for slot in others if _is_borrowed(slot)]
        own = [slot for slot in others if not _is_borrowed(slot)]
        self._search = _Search([*self._away, *borrowed], own)

    def look_among_inputs(self) -> None:
        for at, entry in self._unknown.items():
            may_be_another = at not in self._at_away or self._search.was_renamed(entry.place)
            if may_be_another and (slot := self._search.take(entry)):
                self._found[at] = slot, entry._replace(name=_name_for(slot, entry))

    def look_beside_old_places(self) -> None:
        for place in _neighbours(self._search.missing()):
            at = self._real(place)
            if at in self._at_home or at in self._unknown or not self._search.was_renamed(place):
                continue
            if slot := self._search.take(Input("", place)):
                self._found[at] = slot, Input(_name_beside(slot, place), place)

    def take_over_copies(self, is_spare: Callable[[Slot], bool]) -> list[Slot]:
        """Return the slots that give their file up to a photograph that has gone."""
        missing = self._search.missing()
        gone = {slot.file_digest: slot for slot in missing if not slot.origin.present_stamp}
        copies = []
        for at, copy in self._at_home.items():
            if copy.place and copy.file_digest in gone and at not in self._found and is_spare(copy):
                self._found[at] = gone.pop(copy.file_digest), Input(copy.file, copy.place)
                copies.append(copy)
        return copies

    def result(self, copies: list[Slot]) -> Match:
        arriving = {at: slot for at, (slot, _) in self._found.items()}
        moving = {slot.id for slot in arriving.values()}
        staying, vacated = {}, []
        for at, slot in self._at_away.items():
            if at in arriving:
                continue
            if slot.id not in moving:
                staying[at] = slot
            elif at not in self._unknown and slot.origin.present_stamp:
                vacated.append(slot)

        holders = self._at_home | staying | arriving
        known, moves = [], list(self._found.values())
        for at, entry in self._inputs:
            known.append(holder := holders.get(at))
            if holder and holder.id not in moving and entry.name.endswith(f"/{holder.file}"):
                moves.append((holder, entry))  # to a name that has more of its folders

        kept = moving.union(slot.id for slot in staying.values())
        changed = [slot for slot in staying.values() if slot.origin.present_stamp]
        displaced = [slot for slot in self._away if slot.id not in kept]
        return Match(known, moves, self._touched, changed, vacated, displaced + copies)

    def _by_place(self, slots: Iterable[Slot]) -> dict[RealPlace, Slot]:
        return {
            self._real(slot.place._replace(path=slot.place.source_path)): slot
            for slot in slots
            if slot.place
        }


def _is_borrowed(slot: Slot) -> bool:
    """In a copy of a study, a file that was renamed is still found where the original lies."""
    return bool(slot.place and slot.place.source_path != slot.place.path)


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
