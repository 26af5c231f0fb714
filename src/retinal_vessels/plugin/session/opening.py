"""Bringing photographs, studies and projects into a session. These take a while."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from retinal_vessels.arrays import AnyArray, Bytes
from retinal_vessels.errors import InputError
from retinal_vessels.findings.names import Names
from retinal_vessels.findings.origin import Origin, Place
from retinal_vessels.io.datasets import Case, open_dataset
from retinal_vessels.io.files import source_name
from retinal_vessels.io.photographs import image_stem, read_image
from retinal_vessels.legacy.mixed_records import read_store
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.plugin.session.open_study import OpenStudy
from retinal_vessels.plugin.session.scratch import Scratch, discard
from retinal_vessels.plugin.session.session import Session
from retinal_vessels.study.folder import open_ledger, take_in
from retinal_vessels.study.intake.admission import Admission, new_record
from retinal_vessels.study.intake.inputs import Input
from retinal_vessels.study.projects.file import PROJECT_SUFFIX, load_project
from retinal_vessels.study.projects.project import Project
from retinal_vessels.study.storage.ledger import Ledger
from retinal_vessels.study.study import add_project
from retinal_vessels.vessels.model import Model

_LABEL_FILES = ("labels_file", "second_file", "fov_file")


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
    if keep is not None:
        with ledger.store.transaction():
            for other in set(ledger.store.ids()).difference(ids, keep):
                if not ledger.record(other).has_work:
                    ledger.drop(other)
    study.save()
    return ids


def add_path(
    session: Session, path: Path, keep: Collection[str]
) -> tuple[list[str], tuple[str, ...]]:
    """Add a photograph, a folder or a zip. The label files that match no photograph come second."""
    if path.is_file() and image_stem(path.name):
        read_image(path)  # so that a file that is refused is neither listed nor shown
    dataset = open_dataset(path)
    return add_cases(session, dataset.cases, keep), dataset.unpaired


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
    digest = session.eye(eye_id).record.origin.digest
    return Loaded(eye_id, pixels, labels, problem, digest, stamp)


def labels_of(case: Case) -> dict[str, AnyArray]:
    """Read the label files of a case, by the role of the layer that shows each."""
    labels = case.labels
    role = "expert" if labels is None or labels.dtype == bool else "strokes"
    found = {"FOV": case.fov, "second observer": case.second_labels, role: labels}
    return {role: data for role, data in found.items() if data is not None}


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
