"""Making records for new photographs, and letting the others follow theirs to where they lie."""

import os
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from retinal_vessels.analysis.corrections import usual_choices
from retinal_vessels.findings.edits import USUAL
from retinal_vessels.findings.names import Names
from retinal_vessels.findings.origin import Origin, Place
from retinal_vessels.findings.recipe import MEASURING
from retinal_vessels.findings.record import Record
from retinal_vessels.findings.steps import EDITABLE_FILES, SUFFIXES
from retinal_vessels.io.files import PARTIAL, stamp_of
from retinal_vessels.study.intake.inputs import Input
from retinal_vessels.study.intake.matching import match
from retinal_vessels.study.jobs.job import analysed, merged
from retinal_vessels.study.storage.ledger import Change, Ledger
from retinal_vessels.study.storage.photograph_list import write_list
from retinal_vessels.study.storage.result_files import is_marked, path_of, remove_empty_folders
from retinal_vessels.study.storage.slots import Slot, names_of


class Admission:
    """A study's `slots`, and their `match` with its files and with some `inputs`."""

    def __init__(self, ledger: Ledger, inputs: Sequence[Input] = ()) -> None:
        self._ledger, self._inputs = ledger.first, inputs
        self.look()

    def look(self) -> None:
        self._revision, self.slots = self._ledger.store.revision, self._ledger.store.slots()
        self.match = match(self.slots, self._inputs, self._is_spare)

    def _is_spare(self, slot: Slot) -> bool:
        record = self._ledger.store.record(slot.id)
        return record is not None and not (record.has_work or record.details)

    def carry_out(self, prepare: Change = lambda record: record) -> list[str]:
        """Return the id of each input's record. Those that are new are saved once `prepare`d."""
        ledger = self._ledger
        names = self._follow() if self.match.moves or self.match.displaced else None
        found = self.match
        ledger.change_quietly((slot.id for slot in found.touched), _restamped)
        for slot in found.changed:
            identify(ledger, slot.id)
        new = [entry for entry, slot in zip(self._inputs, found.known, strict=True) if not slot]
        records = []
        if new or names:
            names = names or names_of(self.slots)
            records = [prepare(new_record(ledger, names, e.name, Origin(e.place))) for e in new]
            ledger.add([*records, *(self._successor(slot, names) for slot in found.vacated)])
        if names or found.touched or found.changed:
            self.slots = ledger.store.slots()
        new_ids = (record.id for record in records)
        return [slot.id if slot else next(new_ids) for slot in found.known]

    def _follow(self) -> Names:
        """Move records and their result files, and return the names that are then taken.

        The files stand aside meanwhile, so that none is ever under another photograph's name.
        """
        ledger, arrivals = self._ledger, dict[Path, tuple[str, str]]()
        with ledger.store.transaction():
            if ledger.store.revision != self._revision:
                self.look()  # since another writer may have been quicker
            for slot in self.match.displaced:
                ledger.drop(slot.id)
            renamed = [slot for slot, entry in self.match.moves if entry.name != slot.file]
            ledger.change((slot.id for slot in renamed), files=False)  # for edits to their files
            parked = {slot.id: _park(slot, ledger.folder) for slot in renamed}
            others = [slot for slot in ledger.store.slots() if slot.id not in parked]
            names = names_of(others)
            for slot, entry in self.match.moves:
                file, stem = slot.file, slot.stem
                if slot.id in parked:
                    file, stem = _claim(ledger, names, entry.name, entry.place)
                    arrivals |= {at: (stem, name) for name, at in parked[slot.id].items()}
                ledger.change([slot.id], partial(moved, file, stem, entry.place), files=False)
        for aside, (stem, name) in arrivals.items():
            target = Path(path_of(ledger.folder, stem, name))
            target.parent.mkdir(parents=True, exist_ok=True)
            aside.replace(target)
        for slot in renamed:
            remove_empty_folders(ledger.folder, slot.stem)
        if renamed and ledger.has_results:
            write_list(ledger.store)
        return names

    def _successor(self, slot: Slot, names: Names) -> Record:
        """Return a record for what a file holds, since its photograph has turned up elsewhere."""
        recipe = self._ledger.store.recipe(slot.recipe)
        record = new_record(self._ledger, names, slot.file, Origin(slot.place))
        choices = {**usual_choices(recipe), MEASURING: recipe.measure is not None}
        return record.with_choices(choices, USUAL)


def new_record(ledger: Ledger, names: Names, name: str, origin: Origin) -> Record:
    """Return a record with a name of its own, and in a results folder with files of its own."""
    file, stem = _claim(ledger, names, name, origin.place)
    return Record(file, origin, stem=stem)


def identify(ledger: Ledger, record_id: str) -> None:
    """Read a record's file, to know which photograph it holds."""
    origin = ledger.first.record(record_id).origin
    if ledger.has_results and origin.place and stamp_of(origin.place.path):
        beside = replace(origin, place=origin.place._replace(elsewhere=""))  # not the original's
        ledger.first.change([record_id], partial(replace, origin=beside), files=False)
    seen = analysed(ledger.first.eye(record_id), ()).record
    ledger.first.change_quietly([record_id], partial(merged, found=seen))


def has_changed(origin: Origin) -> bool:
    """Say whether a photograph's file may hold another by now."""
    return bool(origin.file_digest) and origin.present_stamp not in ("", origin.stamp)


def _claim(ledger: Ledger, names: Names, name: str, place: Place | None) -> tuple[str, str]:
    file, is_vacant = names.claim_file(name, place), partial(_is_vacant, ledger.folder)
    return file, names.claim_stem(file, is_vacant) if ledger.has_results else ""


def moved(file: str, stem: str, place: Place | None, record: Record) -> Record:
    origin = replace(record.origin, place=place)
    return _restamped(replace(record, file=file, stem=stem, origin=origin, error=""))


def _restamped(record: Record) -> Record:
    """Note that a file was only moved, copied or touched."""
    origin = record.origin
    for source in filter(origin.holds, origin.place.sources() if origin.place else ()):
        place = Place.of(source)
        return replace(record, origin=replace(origin, place=place, stamp=place.stamp))
    return record


def _park(slot: Slot, folder: str) -> dict[str, Path]:
    parked = {}
    for name in SUFFIXES if slot.stem else ():
        with suppress(FileNotFoundError):
            aside = Path(folder, f".{uuid.uuid4().hex[:12]}{PARTIAL}")
            parked[name] = Path(path_of(folder, slot.stem, name)).replace(aside)
    return parked


def _is_vacant(folder: str, stem: str) -> bool:
    """Say whether no file has this stem, or those that do are results that no record knows of."""
    present = {name for name in SUFFIXES if os.path.lexists(path_of(folder, stem, name))}
    masks = [Path(path_of(folder, stem, name)) for name in present.intersection(EDITABLE_FILES)]
    return not present or any(mask.is_file() and is_marked(mask.read_bytes()) for mask in masks)
