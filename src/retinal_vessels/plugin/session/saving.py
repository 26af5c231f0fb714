"""Saving a session's work as a project or in a results folder. These take a while."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.plugin.session.memory import release_freed_memory
from retinal_vessels.plugin.session.open_study import OpenStudy
from retinal_vessels.plugin.session.opening import open_results
from retinal_vessels.plugin.session.session import Session, with_pixels
from retinal_vessels.progress import Progress, silent, tracked
from retinal_vessels.study.batch import photographs_in
from retinal_vessels.study.folder import make_folder, open_ledger
from retinal_vessels.study.intake.admission import Admission
from retinal_vessels.study.join import join
from retinal_vessels.study.projects.file import save_project
from retinal_vessels.study.projects.project import Entry
from retinal_vessels.study.results.tables import write_tables
from retinal_vessels.study.storage.ledger import Ledger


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


def study_for(
    session: Session, inputs: str, folder: Path, progress: Progress
) -> tuple[OpenStudy, list[str]]:
    """Open the study that a batch is to fill, with this window's work on its photographs.

    The names of eyes whose edits here and there conflict come second.
    """
    known = Admission(session.loose.ledger, photographs_in(inputs)[0]).match.known
    worked_on = [s.id for s in known if s and session.loose.ledger.record(s.id).has_work]
    make_folder(folder)
    session.cache.clear()  # since the study reads its photographs afresh, and needs the room
    release_freed_memory()
    conflicts = _export(session, worked_on, folder, progress) if worked_on else []
    if session.results and folder.samefile(session.results.ledger.folder):
        return session.results, conflicts
    return open_results(session, folder), conflicts


def conflict_warning(folder: Path, names: list[str]) -> str:
    listed = ", ".join(names)
    return f"Edits here and in {folder} conflict for: {listed}. Their rows say which counts."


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
