"""Bringing photographs and studies into a session, and saving it elsewhere. These take a while."""

from collections.abc import Collection, Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.arrays import AnyArray, Bytes
from retinal_vessels.errors import InputError
from retinal_vessels.findings.names import Names
from retinal_vessels.findings.origin import Origin, Place
from retinal_vessels.io.datasets import Case
from retinal_vessels.io.files import source_name
from retinal_vessels.legacy.mixed_records import read_store
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.plugin.open_study import OpenStudy
from retinal_vessels.plugin.scratch import Scratch, discard
from retinal_vessels.plugin.session import Session, with_pixels
from retinal_vessels.progress import Progress, silent, tracked
from retinal_vessels.study.admission import Admission, new_record
from retinal_vessels.study.batch import photographs_in
from retinal_vessels.study.export import join
from retinal_vessels.study.folder import make_folder, open_ledger, take_in
from retinal_vessels.study.inputs import Input
from retinal_vessels.study.ledger import Ledger
from retinal_vessels.study.project import Entry, Project
from retinal_vessels.study.project_file import PROJECT_SUFFIX, load_project, save_project
from retinal_vessels.study.study import add_project
from retinal_vessels.study.tables import write_tables
from retinal_vessels.vessels.model import Model

_LABEL_FILES = ("labels_file", "second_file", "fov_file")
_LABEL_FINDINGS = ("vessels", "kinds", "strokes", "disc_outline", "fov")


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
    ledger, inputs = study.ledger.first, [Input(_name(c), Place.of(c.image_file)) for c in cases]
    ids = Admission(ledger, inputs).carry_out()
    labels = dict(zip(ids, map(_label_places, cases), strict=True))
    ledger.change(ids, lambda r: replace(r, origin=replace(r.origin, labels=labels[r.id])))
    with ledger.store.transaction():
        for other in set(ledger.store.ids()).difference(ids, keep) if keep is not None else ():
            if not ledger.record(other).has_work:
                ledger.drop(other)
    study.save()
    return ids


def add_array(session: Session, name: str, array: ArrayLike, shape: tuple[int, int]) -> str:
    """Put a photograph that has no file into the scratch study. It is stored once it has work."""
    study = session.loose
    names = Names(study.rows.table.texts("file"))
    record = new_record(study.ledger, names, name, Origin(shape=shape))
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
    return session.opened(open_ledger(folder))


def study_for(
    session: Session, inputs: str, folder: Path, progress: Progress
) -> tuple[OpenStudy, list[str]]:
    """Open the study that a batch is to fill, with this window's work on its photographs.

    The names of eyes whose edits here and there conflict come second.
    """
    known = Admission(session.loose.ledger, photographs_in(inputs)[0]).match.known
    worked_on = [s.id for s in known if s and session.loose.ledger.record(s.id).has_work]
    make_folder(folder)
    conflicts = _export(session, worked_on, folder, progress) if worked_on else []
    if session.results and folder.samefile(session.results.ledger.folder):
        return session.results, conflicts
    return open_results(session, folder), conflicts


def session_from(path: Path, *, recovered: bool = False) -> Session:
    """Return a new session on a project file, or on work that was `recovered` from a viewer."""
    if path.suffix == PROJECT_SUFFIX:
        training, scratch = load_project(path), Scratch()
        add_project(scratch.ledger, training)
    else:
        scratch = Scratch(path if path.is_dir() else None)
        if not path.is_dir():
            take_in(scratch.ledger, read_store(path, path.parent))
        training = _training_of(scratch.ledger)
    if recovered:
        scratch.mark(unsaved=True)
        if path != scratch.path:
            discard(path)
    for record in map(scratch.ledger.store.record, scratch.ledger.store.ids()):
        if record and not (record.origin.place or record.origin.pixels):
            scratch.ledger.drop(record.id)
    return Session(scratch, replace(training, entries=(), earlier_edits={}))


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


def entry_of(session: Session, eye_id: str) -> Entry:
    """Return an eye for a project file, with its pixels if it has no file."""
    study = session.study_of(eye_id)
    study.save()
    record, original = study.ledger.first.record(eye_id), study.originals.get(eye_id)
    return Entry(Analysis(with_pixels(record, original), original, study.ledger.models))


def save_as_project(session: Session, path: Path) -> None:
    study, store = session.listed, _stored(session.listed).store
    edits = store.one("SELECT count(*) FROM edits")
    entries = tuple(entry_of(session, eye_id) for eye_id in store.ids())
    project = replace(session.training, entries=entries, earlier_edits=store.earlier_edits())
    save_project(project, path)
    if study is session.loose and edits == store.one("SELECT count(*) FROM edits"):
        session.scratch.mark(unsaved=False)


def export(session: Session, folder: Path, progress: Progress = silent) -> tuple[int, list[str]]:
    """Join every eye that has vessels with a results folder.

    Return how many there were, and the names of those whose edits here and there conflict.
    """
    ledger = _stored(session.listed)
    records = filter(None, map(ledger.store.record, ledger.store.ids()))
    segmented = [record.id for record in records if record["vessels"].value]
    if ledger.has_results and folder.exists() and folder.samefile(ledger.folder):
        write_tables(ledger)
        return len(segmented), []
    return len(segmented), _export(session, segmented, folder, progress)


def _export(session: Session, eye_ids: list[str], folder: Path, progress: Progress) -> list[str]:
    for study in session.studies:
        _stored(study)
    make_folder(folder)
    ledger = open_ledger(folder).seen_by(session.grader)
    with closing(ledger.store):
        eyes = map(session.eye, tracked(eye_ids, progress, "Exporting"))
        return join(ledger, eyes, progress)


def _stored(study: OpenStudy) -> Ledger:
    if not study.save():
        raise OSError(study.error)
    return study.ledger


def _training_of(ledger: Ledger) -> Project:
    if not (choices := ledger.store.note("training")):
        return Project()
    method, preset, changes, model_name = choices
    model = ledger.models.get(model_name)
    return Project((), method, preset, changes, model if isinstance(model, Model) else None)


def _label_places(case: Case) -> dict[str, Place]:
    return {name: Place.of(file) for name in _LABEL_FILES if (file := getattr(case, name))}


def _name(case: Case) -> str:
    return "/".join(filter(None, (case.folder, source_name(case.image_file))))
