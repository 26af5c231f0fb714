"""A study, as scripts use it."""

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from retinal_vessels.analysis.corrections import as_correction, with_undo
from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.cache import Cache
from retinal_vessels.errors import InputError, require_choice
from retinal_vessels.findings.edits import FIRST, MODEL
from retinal_vessels.findings.record import EXCLUDED, Record
from retinal_vessels.progress import Progress, silent
from retinal_vessels.study import batch
from retinal_vessels.study.folder import REBUILDING, open_ledger
from retinal_vessels.study.intake.admission import Admission, has_changed, identify
from retinal_vessels.study.jobs.runner import Runner
from retinal_vessels.study.join import join
from retinal_vessels.study.projects.file import PROJECT_SUFFIX, load_project, save_project
from retinal_vessels.study.projects.project import Entry, Project
from retinal_vessels.study.results.agreement import agreement_of, other_readings
from retinal_vessels.study.results.history import history_of
from retinal_vessels.study.results.tables import study_table, with_camera_scale, write_tables
from retinal_vessels.study.sheets.describing import describe_study
from retinal_vessels.study.storage.ledger import Change, Ledger
from retinal_vessels.study.storage.rows import Table
from retinal_vessels.study.storage.store import Store
from retinal_vessels.study.visits.changes import change_rows
from retinal_vessels.study.visits.comparing import compare_visits, known_comparisons

if TYPE_CHECKING:
    import pandas as pd


class Study:
    """A results folder or a project file, as one grader sees it in one reading.

    Each change is saved before its call returns. A photograph is named as in the table's ``file``
    column, and a name stands for the photograph that its file holds now.
    """

    def __init__(self, path: Path, ledger: Ledger, project: Project | None = None) -> None:
        self.path, self._ledger, self._project = path, ledger, project
        self.grader, self.reading = ledger.grader, ledger.reading

    @property
    def files(self) -> list[str]:
        return list(self._ledger.store.table(["file"]).texts("file"))

    @property
    def readings(self) -> list[str]:
        """The first reading, the model's, and any other in which somebody has made an edit."""
        self._ledger.catch_up()
        return [FIRST, MODEL, *other_readings(self._ledger)]

    def eye(self, file: str) -> Analysis:
        """Return a photograph's findings as they are saved."""
        ledger, record_id = self._ledger, self._find(file)
        ledger.catch_up()
        ledger.change([record_id])
        if self.reading != FIRST or ledger.store.note(REBUILDING):
            Runner(ledger).finish([record_id])
        return with_camera_scale(ledger, ledger.eye(record_id))

    def corrected_eyes(self) -> Iterator[Analysis]:
        """Yield the eyes that a person has corrected, but for those that are excluded."""
        self._ledger.notice_edits()
        for record_id in self._ledger.store.ids():
            record = self._ledger.store.record(record_id, self.reading)
            if record and record.corrections and record.review != EXCLUDED:
                yield self._ledger.eye(record_id)

    def correct(self, file: str, **findings: Any) -> None:
        """Overrule the analysis. No rerun undoes this. None takes a correction back.

        Parameters
        ----------
        vessels, fov, kinds
            Arrays or files, of the photograph's size.
        disc, fovea
            (y, x, radius) and (y, x) in pixels, or ``()`` if the photograph shows none.
        left_out
            (y, x) points on vessels that are to be left out of CRAE and CRVE.
        """
        record = self._identified(file)
        if (shape := record.origin.shape) is None:
            raise InputError(record.error or f"The photograph {file} is not at its place.")
        values = {name: as_correction(name, given, shape) for name, given in findings.items()}

        def corrected(current: Record) -> Record:
            for name in sorted(values, key="kinds".__eq__):  # those are drawn on the new vessels
                current = current.edited(name, values[name])
            return current

        self._change(record.id, corrected)

    def review(self, file: str, state: str, note: str | None = None) -> None:
        """Mark a photograph as ``accepted``, ``excluded`` or ``unseen``, perhaps with a note."""
        self._change(self._identified(file).id, lambda record: record.reviewed(state, note))

    def undo(self, file: str) -> None:
        """Take back your last correction or verdict of a photograph, and then the one before."""
        self._change(self._find(file), partial(with_undo, grader=self.grader))

    def history(self, file: str) -> "pd.DataFrame":
        """Return a photograph's edits, the oldest first. Times are in UTC."""
        record_id = self._find(file)
        self._ledger.first.change([record_id])
        return history_of(self._ledger.record(record_id))

    def remove(self, file: str) -> None:
        """Take a photograph out of the study, with its results. Its edits are taken back."""
        self._ledger.require_editable()
        self._ledger.remove(self._find(file))
        if self._ledger.has_results:
            write_tables(self._ledger)  # since its name may be a patient's
        self._save_project()

    def join(self, other: str | os.PathLike[str]) -> list[str]:
        """Add the edits and eyes of another copy of the study, or of a project.

        Return the photographs on which edits conflict.
        """
        self._ledger.require_editable()
        with closing(open_study(other)) as study:
            theirs = study._ledger
            theirs.notice_edits()
            conflicts = join(self._ledger, map(theirs.eye, theirs.store.ids()))
        self._save_project()
        return conflicts

    def update(
        self,
        *,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: Progress = silent,
    ) -> None:
        """Do what is stale, and write the tables and ``report.html`` in a results folder."""
        self._ledger.first.require_editable()
        try:
            batch.update(self._ledger, workers=workers, scheduler=scheduler, progress=progress)
        finally:
            self._save_project()

    def describe(
        self, *, sheet: str | os.PathLike[str] | None = None, names: str | None = None
    ) -> str:
        """Give the photographs their person, eye, visit and other details.

        They come from a CSV or Excel `sheet`, or from a pattern for the `names` such as
        ``{person}_{eye}_{visit}``. Return a remark that names whatever did not fit, or "".
        """
        remark = describe_study(self._ledger, sheet, names)
        self._save_project()
        return remark

    def table(self, reading: str | None = None, *, by: str = "photograph") -> "pd.DataFrame":
        """Return a row for each photograph. ``"model"`` is the `reading` without any correction.

        In the first reading, numbers that a correction has outdated are empty until `update`.
        In another, and in any that you name, they are measured now. `by` ``"visit"`` gives the
        mean for each person, eye and visit, and ``"person"`` that of the two eyes at each visit.
        """
        require_choice("grouping", by, ("photograph", "visit", "person"))
        if by == "photograph":
            return self._table(reading).to_frame()
        from retinal_vessels.study.visits.tables import person_table, visit_table

        table = self._table(reading or self.reading)
        return visit_table(table) if by == "visit" else person_table(table)

    def changes(self, reading: str | None = None) -> "pd.DataFrame":
        """Return a row for each eye and later visit. Whatever is stale is compared now."""
        from retinal_vessels.study.visits.tables import change_table

        table = self._table(reading or self.reading)
        ledger = self._ledger.seen_by(reading=reading)
        compare_visits(Runner(ledger))
        return change_table(
            [row for e in known_comparisons(ledger) for row in change_rows(e)], table
        )

    def agreement(self, reading: str) -> "pd.DataFrame":
        """Compare another reading with this one, on the eyes that were graded in both.

        There is a row for each main measure, with its `icc`, and its `bias` and the `lower` and
        `upper` limits of agreement, as that reading minus this. The row ``excluded`` has the
        `agreement` on exclusions, and its `kappa`.
        """
        require_choice("reading", reading, self.readings)
        self._table(FIRST)
        return agreement_of(self._ledger, reading)

    def to_project(self) -> Project:
        """Return the study as a project, which `save_project` writes as one file."""
        self._ledger.first.notice_edits()
        return project_of(self._ledger, self._project or Project())

    def close(self) -> None:
        """Let go of the study's file. That also happens when the study is no longer used."""
        self._ledger.store.close()

    def __len__(self) -> int:
        return len(self._ledger.store)

    def __repr__(self) -> str:
        return f"<study of {len(self)} photographs in {self.path}>"

    def _table(self, reading: str | None) -> Table:
        if reading not in (None, self.reading):
            require_choice("reading", reading, self.readings)
        ledger, first = self._ledger.seen_by(reading=reading), self._ledger.first
        first.notice_edits()
        if first.store.note(REBUILDING):
            Runner(first).settle()
        if reading or ledger.reading != FIRST:
            Runner(ledger).settle()
        known_comparisons(ledger)  # so that the marks of mix-ups follow exclusions
        return study_table(ledger)

    def _find(self, file: str | os.PathLike[str]) -> str:
        record = self._named(os.fspath(file))
        if self._ledger.writable and (record is None or has_changed(record.origin)):
            Admission(self._ledger).carry_out()
            record = self._named(os.fspath(file))
        if record is None:
            raise InputError(
                f"The study has no photograph {file!r}. Name it as the file column does."
            )
        return record.id

    def _named(self, name: str) -> Record | None:
        store = self._ledger.store
        spellings = name, name.replace("\\", "/"), name.removeprefix("'")
        record_id = next(filter(None, map(store.find, spellings)), None)
        return store.record(record_id) if record_id else None

    def _identified(self, file: str) -> Record:
        """Return a record whose photograph has been read, if it can be."""
        self._ledger.require_editable()
        record = self._ledger.store.record(record_id := self._find(file))
        if record and record.origin.shape:
            return record
        identify(self._ledger, record_id)
        return self._ledger.first.record(record_id)

    def _change(self, record_id: str, change: Change) -> None:
        self._ledger.require_editable()
        self._ledger.change([record_id], change)
        self._save_project()

    def _save_project(self) -> None:
        if self._project:
            save_project(self.to_project(), self.path)


def open_study(
    path: str | os.PathLike[str], *, grader: str | None = None, reading: str = FIRST
) -> Study:
    """Open the folder that `segment` wrote, or a project file, of any release so far.

    Edits are signed by the `grader`, by default the login name. Any other `reading` than the first
    starts from the models' answers, and sees no other's corrections or verdicts.
    """
    path = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100
    if path.suffix == PROJECT_SUFFIX and not path.is_dir():
        project, ledger = load_project(path), Ledger(Store(None, path.parent))
        add_project(ledger, project)
        return Study(path, ledger.seen_by(grader, reading), replace(project, entries=()))
    return Study(path, open_ledger(path).seen_by(grader, reading))


def add_project(ledger: Ledger, project: Project) -> None:
    """Fill an empty ledger with a project's records."""
    for entry in project.entries:
        ledger.models.add_from(entry.eye.models, entry.eye.recipe.models)
    with ledger.store.transaction():
        for key, edits in project.earlier_edits.items():
            ledger.store.add_edits(key, edits)
        ledger.add([entry.eye.record for entry in project.entries])


def project_of(ledger: Ledger, training: Project) -> Project:
    """Return a ledger's records as a project, with the method and model of `training`."""
    cache, entries = Cache(), []
    for record in map(ledger.first.record, ledger.store.ids()):
        record = replace(record, edits=tuple(edit.compact() for edit in record.edits))
        photograph = record.origin.photograph(cache)
        entries.append(Entry(Analysis(record, photograph, ledger.models, cache)))
    return replace(training, entries=tuple(entries), earlier_edits=ledger.store.earlier_edits())
