"""Joining eyes with a study: the union of their edits, and whatever was found already."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.running import with_found
from retinal_vessels.findings.edits import FIRST
from retinal_vessels.findings.recipe import MEASURING, MODEL_FIELDS
from retinal_vessels.findings.record import Record
from retinal_vessels.progress import Progress, silent
from retinal_vessels.study.batch import writing
from retinal_vessels.study.intake.admission import Admission, identify, new_record
from retinal_vessels.study.intake.inputs import real_places
from retinal_vessels.study.jobs.runner import Runner
from retinal_vessels.study.storage.ledger import Ledger
from retinal_vessels.study.storage.slots import Slot, names_of


def join(ledger: Ledger, eyes: Iterable[Analysis], progress: Progress = silent) -> list[str]:
    """Add eyes to a study, or to those of it that have their content. Doing it again does no harm.

    Return the names, there, of those whose edits conflict.
    """
    ledger = ledger.first
    with writing(ledger):
        joined = _add(ledger, eyes)
        slots = [slot for slot in ledger.store.slots() if slot.id in joined]
        Runner(ledger, progress=progress).run(slots)
    return sorted(slot.file for slot in slots if ledger.record(slot.id).conflicts)


def _add(ledger: Ledger, eyes: Iterable[Analysis]) -> set[str]:
    admission, joined = Admission(ledger), set()
    admission.carry_out()
    counterparts = _Counterparts(ledger, admission.slots)
    names = names_of(admission.slots)
    for eye in eyes:
        ours = eye.record
        ledger.models.add_from(eye.models, ours.recipe.models)
        if not (there := counterparts.take(ours)):
            origin = replace(ours.origin, pixels=None) if ledger.has_results else ours.origin
            ledger.add([record := new_record(ledger, names, ours.file, origin)])
            there = record.id
        ledger.change_quietly([there], partial(_joined, ours))
        joined.add(there)
    return joined


class _Counterparts:
    """Finds an eye among a study's. Of several with its content, that at its place comes first."""

    def __init__(self, ledger: Ledger, slots: Sequence[Slot]) -> None:
        self._ledger, self._real, self._taken = ledger, real_places(), set[str]()
        self._slots: dict[object, list[Slot]] = defaultdict(list)
        for slot in slots:
            unread = slot.place and not slot.file_digest and self._real(slot.place)
            for sign in filter(None, (slot.key.partition("-")[0], slot.file_digest, unread)):
                self._slots[sign].append(slot)

    def take(self, record: Record) -> str | None:
        origin = record.origin
        place = origin.place and self._real(origin.place)
        signs = place, origin.digest, origin.file_digest, record.key.partition("-")[0]
        alike = [s for sign in signs for s in self._slots.get(sign, ()) if s.id not in self._taken]

        def likeness(slot: Slot) -> tuple[bool, ...]:
            same_place = slot.place is not None and self._real(slot.place) == place
            return same_place, slot.file == record.file, slot.key == record.key

        for slot in sorted(alike, key=likeness, reverse=True):
            if slot.place and not slot.file_digest:
                identify(self._ledger, slot.id)
            if not self._ledger.record(slot.id).origin.is_another(origin):
                self._taken.add(slot.id)
                return slot.id
        return None


def _joined(ours: Record, there: Record) -> Record:
    known = {edit.id for edit in there.edits if edit.id}
    built_in: dict[str, Any] = {
        name: getattr(there.recipe, name) or getattr(ours.recipe, name) for name in MODEL_FIELDS
    }
    recipe = replace(there.recipe, **built_in).changed({MEASURING: ours.recipe.choices[MEASURING]})
    record = replace(there, recipe=recipe, reading=FIRST)
    return with_found(
        record.with_edits([*there.edits, *(e for e in ours.edits if e.id not in known)]), ours
    )
