"""What one window works on. It alone changes the studies, and it knows no Qt."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any, ClassVar

import numpy as np

from retinal_vessels.analysis.corrections import (
    as_correction,
    identified,
    last_to_undo,
    with_edit,
    with_undo,
)
from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.arrays import AnyArray
from retinal_vessels.cache import Cache
from retinal_vessels.errors import InputError
from retinal_vessels.findings.edits import FIRST, REVIEW, TABLE
from retinal_vessels.findings.record import ACCEPTED, Finding, Record
from retinal_vessels.findings.steps import FINDINGS
from retinal_vessels.findings.values import JSON, PACKED, Value
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.plugin.session.memory import cache_size
from retinal_vessels.plugin.session.open_study import OpenStudy
from retinal_vessels.plugin.session.scratch import Scratch
from retinal_vessels.study.intake.admission import Admission, has_changed
from retinal_vessels.study.jobs.job import merged
from retinal_vessels.study.projects.project import Entry, Project
from retinal_vessels.study.storage.ledger import Change, Ledger

_WHILE_PAINTING = 0.3  # seconds that storing a live result waits, so as not to slow the next


@dataclass(frozen=True)
class Request:
    """A job's start. Its answer is dropped if that of a later request has come."""

    number: int
    eye: Analysis


class Session:
    """Holds a `scratch` study for loose photographs, and perhaps a folder of `results`.

    `training` has the method and the model that strokes train, and `learnt` the painted eyes as
    they were when that was last tried. `new_result` is the newest result for an eye whose mask it
    could not replace, since a person has corrected or accepted that.

    Every session of the process signs as `grader`, by default the login name, in one `reading`.
    """

    grader: ClassVar[str | None] = None
    reading: ClassVar[str] = FIRST

    def __init__(self, scratch: Scratch | None = None, training: Project | None = None) -> None:
        self.cache, self.scratch = Cache(), scratch or Scratch()
        self.loose = self.opened(self.scratch.ledger)
        self.results: OpenStudy | None = None
        self.training = training or Project()
        self.new_result: Analysis | None = None
        self._painted: dict[str, Entry | None] = {}
        self._numbers, self._answered = count(1), defaultdict[str, int](int)
        self.note_strokes(self.loose)
        self.learnt = self.project().entries if self.training.model else ()

    @property
    def listed(self) -> OpenStudy:
        """The study whose eyes the list shows."""
        return self.results or self.loose

    @property
    def studies(self) -> list[OpenStudy]:
        return [self.results, self.loose] if self.results else [self.loose]

    def opened(self, ledger: Ledger) -> OpenStudy:
        ledger = ledger.seen_by(self.grader, self.reading)
        ledger.catch_up()
        return OpenStudy(ledger, self.cache)

    def study_of(self, eye_id: str) -> OpenStudy:
        return next((s for s in self.studies if eye_id in s.rows.positions), self.loose)

    def has(self, eye_id: str) -> bool:
        return eye_id in self.study_of(eye_id).rows.positions

    def eye(self, eye_id: str) -> Analysis:
        return self.study_of(eye_id).eye(eye_id)

    def load(self, eye_id: str) -> Analysis:
        """Return an eye whose photograph has been read and checked. This takes a while."""
        study = self.study_of(eye_id)
        if study.ledger.writable and has_changed(study.eye(eye_id).record.origin):
            Admission(study.ledger).carry_out()
        study.check_files(eye_id)
        before = study.eye(eye_id)
        after = identified(before)
        if after.record != before.record:
            seen = replace(after.record, runs={})
            study.ledger.first.change([eye_id], partial(merged, found=seen))
            study.save()
        study.analyse_soon(eye_id)
        return study.use_photograph(eye_id, after.original)

    def edit(self, eye_id: str, name: str, given: Any, seen: Value | None) -> Value | None:
        """Correct a finding of which the user saw the value `seen`. Return what they see now."""
        eye = self.eye(eye_id)
        if eye.record.origin.shape is None:
            raise InputError(f"{eye.file} cannot be read, so nothing can be drawn on it.")
        if name == "vessels" and not eye.record["vessels"].value:
            raise InputError(f"{eye.file} has no mask to correct yet. Segment it first.")
        value = as_correction(name, given, eye.record.origin.shape)
        predicted = eye.record[name].predicted
        if value and _says_nothing(eye, name, value):
            value = None
        basis = eye.record["vessels"].value if name == "kinds" and value else None
        self._save_work(eye_id, lambda r: with_edit(r, name, seen, value, basis=basis), name)
        return value or predicted

    def take_strokes(self, eye_id: str, strokes: AnyArray) -> None:
        """Start from the strokes in a data set's file, unless they have been taken before."""
        if value := as_correction("strokes", strokes, strokes.shape):
            self.study_of(eye_id).edit(eye_id, lambda r: r.edited("strokes", value, source=TABLE))
            self._painted.setdefault(eye_id, None)

    def revert(self, eye_id: str, name: str) -> None:
        """Go back to the model's answer."""
        self.edit(eye_id, name, None, self.eye(eye_id).record[name].value)

    def can_undo(self, eye_id: str) -> bool:
        return bool(last_to_undo(self.eye(eye_id).record, self.loose.ledger.grader))

    def undo(self, eye_id: str) -> None:
        """Take back this grader's last correction or verdict, even one of an earlier day."""
        self._save_work(eye_id, partial(with_undo, grader=self.loose.ledger.grader))

    def review(self, eye_id: str, state: str, note: str | None = None) -> None:
        reviewed = self.eye(eye_id).record.reviewed(state, note)
        if state == ACCEPTED and not reviewed["vessels"].value:
            raise InputError("There is no mask to accept. Segment the photograph, or exclude it.")
        self._save_work(eye_id, lambda record: record.edited(REVIEW, reviewed.edits[-1].value))

    def set_recipe(self, eye_id: str, **fields: Any) -> None:
        """Change a photograph's own `settings`, or how to `measure` it."""
        record = self.eye(eye_id).record
        if replace(record.recipe, **fields) != record.recipe:
            self.study_of(eye_id).edit(eye_id, partial(with_recipe, **fields))

    def request(self, eye_id: str) -> Request:
        eye = self.eye(eye_id)
        self.cache.max_bytes = cache_size(eye.record.origin.shape, self.training.method)
        return Request(next(self._numbers), eye)

    def answer(self, request: Request, found: Analysis, *, segmented: bool = True) -> bool:
        """Take what a job has `found`, and say whether it was in time."""
        eye_id, before, after = request.eye.record.id, request.eye.record, found.record
        if not self.has(eye_id) or (segmented and request.number < self._answered[eye_id]):
            return False
        study, current = self.study_of(eye_id), self.eye(eye_id).record
        if not segmented:
            study.keep(eye_id, after, after.recipe.differences(before.recipe))
            return True
        self._answered[eye_id] = request.number
        is_corrected = bool(current["vessels"].correction)
        is_held = current.review == ACCEPTED and not is_corrected
        differs = current["vessels"].value != after["vessels"].predicted
        self.new_result = found if differs and (is_held or is_corrected) else None
        if not (is_held and differs):
            if model := found.models.get(after.recipe.model):
                study.ledger.models.add(model)
            choices = {name: after.recipe.choices[name] for name in ("model", "threshold", "best")}
            study.keep(eye_id, replace(after, error=""), choices, _WHILE_PAINTING)
        return True

    def newer_result(self, eye: Analysis | None) -> Analysis | None:
        """Return the `new_result`, if it is this eye's."""
        newer = self.new_result
        return newer if eye and newer and newer.record.id == eye.record.id else None

    def train_with(self, **changes: Any) -> None:
        """Change the fields of `training`."""
        self.training = replace(self.training, **changes)
        self.loose.with_next_save = self.remember_training

    def project(self) -> Project:
        """Return the training with the eyes that have strokes. An entry stays until they change."""
        entries: dict[str, Entry] = {}
        for eye_id, entry in self._painted.items():
            if not self.has(eye_id):
                continue
            entry = entry or _for_training(self.eye(eye_id))
            if entry.strokes:
                self._painted[eye_id] = entry
                entries.setdefault(entry.eye.record.origin.digest or eye_id, entry)
        return replace(self.training, entries=tuple(entries.values()))

    def unlearnt(self) -> set[str]:
        """Return the eyes whose strokes are not as they were `learnt`, in whichever study."""
        now, then = map(_by_content, (self.project().entries, self.learnt))
        return {(then | now)[content] for content in now.keys() ^ then.keys()}

    def note_strokes(self, study: OpenStudy) -> None:
        painted = dict.fromkeys(study.ledger.store.with_edits_of("strokes"))
        self._painted = {**painted, **self._painted}

    def take_changed(self) -> set[str]:
        """Return the eyes that anybody has changed since the last call."""
        changed = set().union(*(study.take_changed() for study in self.studies))
        for eye_id in filter(self.has, changed.intersection(self._painted)):
            entry = self._painted[eye_id]
            if entry and _training_inputs(entry.eye) != _training_inputs(self.eye(eye_id)):
                self._painted[eye_id] = None
        return changed

    def close(self) -> None:
        for study in self.studies:
            study.close()
        self.remember_training()
        self.scratch.close()
        if self.results:
            self.results.ledger.store.close()

    def remember_training(self) -> None:
        """Keep the method and the model with the scratch study, to be offered back with it."""
        training, ledger = self.training, self.loose.ledger
        self.loose.kept_model = ledger.models.add(training.model) if training.model else ""
        ledger.save_models([self.loose.kept_model])
        choices = [training.method, training.preset, training.changes, self.loose.kept_model]
        ledger.store.save_note("training", choices)

    def _save_work(self, eye_id: str, change: Change, finding: str = "") -> None:
        study, eye = self.study_of(eye_id), self.eye(eye_id)
        if study is self.loose:
            self.scratch.mark(unsaved=True)
        study.edit(eye_id, change, _WHILE_PAINTING if finding == "strokes" else 0)
        whole = with_pixels(eye.record, eye.original)
        if study is self.loose and whole is not eye.record:
            study.keep(eye_id, whole, {})
        if finding == "strokes":
            self._painted.setdefault(eye_id, None)


def with_recipe(record: Record, **fields: Any) -> Record:
    return record.with_choices(replace(record.recipe, **fields).differences(record.recipe))


def with_pixels(record: Record, original: Photograph | None) -> Record:
    """Put a photograph that has no file into its record."""
    if original is None or record.origin.place or record.origin.pixels:
        return record
    pixels = Value(PACKED, f"pixels-{record.id}", None, original.pixels)
    return replace(record, origin=replace(record.origin, pixels=pixels))


def _says_nothing(eye: Analysis, name: str, value: Value) -> bool:
    """Say whether an edit only repeats the model's answer, or is blank where there is none."""
    predicted = eye.record[name].predicted
    if FINDINGS[name].codec is JSON:
        return value == predicted if predicted else not value.get()
    if predicted:
        return np.array_equal(eye.decode(predicted), value.get())
    return not value.get().any()


def _training_inputs(eye: Analysis) -> tuple[object, ...]:
    record = eye.record
    return record["strokes"].value, record["fov"].correction, record.recipe.settings


def _by_content(entries: tuple[Entry, ...]) -> dict[object, str]:
    """Return the id of each entry's eye, by all that a model would learn from it."""
    eyes = (entry.eye for entry in entries)
    return {
        (eye.record.origin.digest or eye.record.id, *_training_inputs(eye)): eye.record.id
        for eye in eyes
    }


def _for_training(eye: Analysis) -> Entry:
    """Keep only what training needs, so that many painted eyes fit in memory."""
    corrections = {name: eye.record[name].correction for name in ("strokes", "fov")}
    kept = {name: Finding(None, value and value.compact()) for name, value in corrections.items()}
    return Entry(eye.with_record(replace(eye.record, findings=kept)))
