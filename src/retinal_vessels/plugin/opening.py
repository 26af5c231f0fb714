"""Bringing photographs and studies into a session, and saving it elsewhere. These take a while."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.arrays import AnyArray, Bytes
from retinal_vessels.errors import InputError
from retinal_vessels.findings.origin import Origin, Place
from retinal_vessels.findings.recipe import Recipe
from retinal_vessels.findings.record import Record
from retinal_vessels.io.datasets import Case
from retinal_vessels.io.files import source_name
from retinal_vessels.methods.model import Model
from retinal_vessels.plugin.open_study import OpenStudy
from retinal_vessels.plugin.scratch import Scratch, discard
from retinal_vessels.plugin.session import Session, with_pixels
from retinal_vessels.preprocess.photograph import Photograph
from retinal_vessels.progress import Progress, silent
from retinal_vessels.study.admission import Admission
from retinal_vessels.study.batch import photographs_in
from retinal_vessels.study.export import export_eyes
from retinal_vessels.study.folder import make_folder, open_ledger
from retinal_vessels.study.inputs import Input
from retinal_vessels.study.project import Entry, Project
from retinal_vessels.study.project_file import PROJECT_SUFFIX, load_project, save_project
from retinal_vessels.study.study import add_project
from retinal_vessels.study.tables import write_tables

_LABEL_FILES = ("labels_file", "second_file", "fov_file")
_LABEL_FINDINGS = ("vessels", "kinds", "strokes")


class Loaded(NamedTuple):
    """An eye that is ready to show, with its data set's labels by role."""

    eye_id: str
    pixels: Bytes | None
    labels: dict[str, AnyArray]
    problem: str
    digest: str  # of the photograph that the findings were about when it was read
    stamp: str  # of its file then

    def is_outdated(self, session: Session) -> bool:
        origin = session.eye(self.eye_id).record.origin
        return (self.digest, self.stamp) != (origin.digest, origin.present_stamp)


def add_cases(session: Session, cases: Collection[Case], keep: Collection[str] | None) -> list[str]:
    """Put photographs into the scratch study, and return their ids.

    Unless `keep` is None, the others leave if they are not among those and nobody worked on them.
    """
    study = session.loose
    study.save()
    admission = Admission(study.ledger.store.records(), None)
    inputs = [Input(_name(case), Place.of(case.image_file)) for case in cases]
    ids, new = [], []
    for case, entry, record in zip(cases, inputs, admission.match(inputs), strict=True):
        files = {name: getattr(case, name) for name in _LABEL_FILES}
        labels = {name: Place.of(file) for name, file in files.items() if file}
        if record is None:
            record = admission.new_record(entry.name, Origin(entry.place, labels=labels), Recipe())
            new.append(record)
        elif (record.origin.place, record.origin.labels) != (entry.place, labels):
            moved = replace(record.origin, place=entry.place, labels=labels)
            study.ledger.change([record.id], partial(replace, origin=moved))
            study.originals.pop(record.id, None)
        ids.append(record.id)
    wanted = {*ids, *(keep or ())}
    with study.ledger.store.transaction():
        for record in admission.records if keep is not None else ():
            if record.id not in wanted and not record.has_work:
                study.ledger.remove(record.id)
    study.ledger.add(new)
    study.save()
    return ids


def add_array(session: Session, name: str, array: ArrayLike, shape: tuple[int, int]) -> str:
    """Put a photograph that has no file into the scratch study. It is stored once it has work."""
    study = session.loose
    taken = (Record(file) for file in study.rows.table.texts("file"))
    record = Admission(taken, None).new_record(name, Origin(shape=shape), Recipe())
    study.originals[record.id] = Photograph(array, cache=session.cache)
    study.ledger.add([record])
    study.save()
    return record.id


def drop_unworked_arrays(session: Session, eye_ids: Iterable[str]) -> None:
    """Forget the photographs of a closed layer, unless they are files or were worked on."""
    for eye_id in filter(session.has, list(eye_ids)):
        origin = session.eye(eye_id).record.origin
        if session.study_of(eye_id) is session.loose and not (origin.place or origin.pixels):
            session.loose.remove(eye_id)


def open_results(session: Session, folder: Path) -> OpenStudy:
    ledger = open_ledger(folder)
    ledger.notice_edits()
    return OpenStudy(ledger, session.cache, has_tables=ledger.writable)


def study_for(
    session: Session, inputs: str, folder: Path, progress: Progress
) -> tuple[OpenStudy, list[str]]:
    """Open the study that a batch is to fill, with this window's work on its photographs.

    The names of eyes that were corrected in both places, and so were left alone, come second.
    """
    photographs, _ = photographs_in(inputs, folder)
    make_folder(folder)
    worked_on = Admission((r for r in records_of(session.loose) if r.has_work), None)
    records = list(filter(None, worked_on.match(photographs)))
    left_alone = export_eyes(records, session.eye, folder, progress) if records else []
    if session.results and folder.samefile(session.results.ledger.folder):
        return session.results, left_alone
    return open_results(session, folder), left_alone


def session_from(path: Path, *, recovered: bool = False) -> Session:
    """Return a new session on a project file, or on work that was `recovered` from a viewer."""
    if path.suffix != PROJECT_SUFFIX:
        scratch = Scratch(path)
        for record in scratch.ledger.store.records():
            if not (record.origin.place or record.origin.pixels):
                scratch.ledger.remove(record.id)
        training = Project()
        if choices := scratch.ledger.store.note("training"):
            method, preset, changes, model_name = choices
            model = scratch.ledger.models.get(model_name)
            training = Project(
                (), method, preset, changes, model if isinstance(model, Model) else None
            )
        return Session(scratch, training)
    project, scratch = load_project(path), Scratch()
    add_project(scratch.ledger, project)
    if recovered:
        scratch.mark(unsaved=True)
        discard(path)
    return Session(scratch, replace(project, entries=()))


def load(session: Session, eye_id: str) -> Loaded:
    """Read all that showing an eye needs."""
    pixels, labels, problem = None, {}, ""
    stamp = session.eye(eye_id).record.origin.present_stamp
    try:
        eye = session.load(eye_id)
        pixels = eye.photograph.pixels
        if place := eye.record.origin.place:
            files: Any = {name: at.source for name, at in eye.record.origin.labels.items()}
            labels = labels_of(Case(eye.file, place.source, **files))
    except InputError as error:
        problem = str(error)
    if "strokes" in labels:
        session.take_strokes(eye_id, labels.pop("strokes"))
    for name in _LABEL_FINDINGS:
        session.eye(eye_id).get(name)
    digest = session.eye(eye_id).record.origin.digest
    return Loaded(eye_id, pixels, labels, problem, digest, stamp)


def labels_of(case: Case) -> dict[str, AnyArray]:
    """Read the label files of a case, by the role of the layer that shows each."""
    labels = case.labels
    role = "expert" if labels is None or labels.dtype == bool else "strokes"
    found = {"FOV": case.fov, "second observer": case.second_labels, role: labels}
    return {role: data for role, data in found.items() if data is not None}


def records_of(study: OpenStudy) -> list[Record]:
    if not study.save():
        raise OSError(study.error)
    return list(study.ledger.store.records())


def entry_of(session: Session, eye_id: str) -> Entry:
    """Return an eye for a project file, with its pixels if it has no file."""
    study = session.study_of(eye_id)
    study.save()
    record, original = study.ledger.record(eye_id), study.originals.get(eye_id)
    return Entry(Analysis(with_pixels(record, original), original, study.ledger.models))


def save_as_project(session: Session, path: Path) -> None:
    study = session.listed
    records, revision = records_of(study), study.ledger.store.revision
    entries = tuple(entry_of(session, record.id) for record in records)
    save_project(replace(session.training, entries=entries), path)
    study.save()
    changed = study.ledger.store.table(["file"], after=revision).ids
    saved = {entry.eye.record.id: _work_in(entry.eye.record) for entry in entries}
    if study is session.loose and all(
        saved.get(at) == _work_in(study.eye(at).record) for at in changed
    ):
        session.scratch.mark(unsaved=False)


def export(session: Session, folder: Path, progress: Progress = silent) -> tuple[int, list[str]]:
    """Write every eye that has vessels into a results folder.

    Return how many there were, and the names of those that were left alone.
    """
    records = []
    for study in session.studies:
        segmented = [record for record in records_of(study) if record["vessels"].value]
        if study.has_tables and folder.exists() and folder.samefile(study.ledger.folder):
            write_tables(study.ledger)
            return len(segmented), []
        records += segmented
        if study.has_tables:
            break
    return len(records), export_eyes(records, session.eye, folder, progress)


def _name(case: Case) -> str:
    return "/".join(filter(None, (case.folder, source_name(case.image_file))))


def _work_in(record: Record) -> tuple[object, ...]:
    return record.corrections, record.review, record.note
