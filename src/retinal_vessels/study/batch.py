"""Bringing photographs into a study, and doing what is stale for them."""

import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from retinal_vessels.analysis.models import AnyModel, default_for, name_of
from retinal_vessels.analysis.running import to_run_again
from retinal_vessels.analysis.steps import STEPS
from retinal_vessels.anatomy.model import AnatomyModelLike, load_anatomy_model
from retinal_vessels.errors import InputError
from retinal_vessels.findings.origin import Origin
from retinal_vessels.findings.recipe import Recipe
from retinal_vessels.findings.record import Record
from retinal_vessels.io.files import stamp_of
from retinal_vessels.io.tables import write_json
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.methods.api import ModelLike, provenance
from retinal_vessels.methods.model import Model
from retinal_vessels.methods.registry import load_model
from retinal_vessels.preprocess.settings import PhotographSettings
from retinal_vessels.progress import Progress, silent
from retinal_vessels.study import folder as folders
from retinal_vessels.study.admission import Admission
from retinal_vessels.study.discs import Circle, MatchedDiscs, match_discs, read_discs
from retinal_vessels.study.inputs import Input, Inputs, PassedOver, find_photographs
from retinal_vessels.study.ledger import Ledger
from retinal_vessels.study.request import Request
from retinal_vessels.study.runner import Runner
from retinal_vessels.study.tables import write_tables

Known = Sequence[tuple[Input, Record | None]]  # each input, with its record if it has one


class Outcome(NamedTuple):
    """The start of a photograph's row, and the steps that ran for it."""

    file: str
    status: str
    message: str
    steps: frozenset[str]


@dataclass(frozen=True)
class BatchResult:
    """An outcome for each input, in order of name. `remark` names unused rows of the disc table."""

    output: Path
    records: list[Outcome]
    passed_over: PassedOver
    remark: str

    @property
    def failed(self) -> list[Outcome]:
        return [record for record in self.records if record.status != "ok"]

    @property
    def reused(self) -> int:
        """How many photographs were segmented already."""
        return sum(r.status == "ok" and "vessels" not in r.steps for r in self.records)

    def __str__(self) -> str:
        new = len(self.records) - len(self.failed) - self.reused
        measured = sum("measure" in r.steps and "vessels" not in r.steps for r in self.records)
        again = f" ({measured} of them measured now)" if measured else ""
        passed = "".join(f", {len(n)} {what} passed over" for what, n in self.passed_over.items())
        counts = f"{new} segmented, {self.reused} already done{again}, {len(self.failed)} failed"
        return f"{counts}{passed}. {self.remark}" if self.remark else f"{counts}{passed}"


def run_batch(
    inputs: Inputs | str | os.PathLike[str],
    output: str | os.PathLike[str],
    model: ModelLike | None = None,
    *,
    settings: PhotographSettings | None = None,
    threshold: float | None = None,
    best: bool | None = None,
    measure: MeasureSettings | None = None,
    discs: str | os.PathLike[str] | None = None,
    disc_model: AnatomyModelLike | None = None,
    kinds_model: AnatomyModelLike | None = None,
    overrule: bool | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> BatchResult:
    """Segment files, folders, zips and patterns into the study `output`, doing only what is stale.

    A photograph that is already there keeps its model and settings, but for those that you give.
    `measure` runs the whole analysis, and `discs` is a CSV of optic discs that overrule the found
    ones. `overrule` analyses even what is refused as no retina or rejected for its quality.
    `overwrite` runs every step again, and never touches a correction. The work runs on `workers`
    processes, by default one a core, or on a dask `scheduler`.
    """
    models: dict[str, AnyModel | None] = {
        "model": load_model(model) if model else None,
        "disc_model": load_anatomy_model(disc_model, "disc") if disc_model else None,
        "kinds_model": load_anatomy_model(kinds_model, "kinds") if kinds_model else None,
    }
    given = {"settings": settings, "threshold": threshold, "best": best, "measure": measure}
    request = Request.of({**given, **models, "overrule": overrule}, overwrite=overwrite)
    listed = read_discs(Path(discs)) if discs else {}
    folder = Path(os.path.abspath(output))  # noqa: PTH100
    progress(0, "Looking for photographs")
    photographs, passed_over = photographs_in(inputs, folder)
    if listed and not folders.is_study(folder):  # so that a wrong table leaves no folder behind
        match_discs(listed, [known_by(entry) for entry in photographs])
    folders.make_folder(folder, overwrite=overwrite)
    ledger = folders.open_ledger(folder)
    with closing(ledger.store), folders.only_batch(folder):
        folders.remove_partial_files(ledger)
        for chosen in filter(None, models.values()):
            ledger.models.add(chosen)
        admission = Admission(ledger.store.records(), ledger.folder)
        inputs_known = list(zip(photographs, admission.match(photographs), strict=True))
        matched = _match_discs(listed, inputs_known, admission.records)
        ledger.store.save_note("passed over", passed_over)
        records = _admit(ledger, admission, inputs_known, request)
        circles = {records[index].id: circle for index, circle in matched.circles.items()}
        runner = Runner(ledger, workers, scheduler, circles, progress=progress)
        try:
            runner.run(records)
        finally:
            ledger.notice_edits()
            ledger.forget_unused_models()
            write_tables(ledger)
        outcomes = _outcomes(ledger, {record.id for record in records}, runner.ran)
    return BatchResult(folder, outcomes, passed_over, matched.remark)


def known_by(entry: Input) -> list[str]:
    """Return a file's name and its whole path, by which a table may refer to it."""
    return [entry.name, "/".join(filter(None, (entry.place.path, entry.place.member)))]


def photographs_in(
    inputs: Inputs | str | os.PathLike[str], folder: Path
) -> tuple[list[Input], PassedOver]:
    """Return the photographs for the study in `folder`, and the files that are passed over."""
    stems = set()
    if folders.is_study(folder):
        with closing(folders.open_ledger(folder).store) as store:
            stems = {os.path.normpath(f"{folder}/{stem}") for _, stem, _ in store.stamps()}
    several = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    photographs, passed_over = find_photographs(several, stems)
    if not photographs:
        raise InputError("No photographs were found. Check the folder or the pattern.")
    if not any(stamp_of(entry.place.path) for entry in photographs):
        raise InputError(f"{photographs[0].place.source} does not exist. Check the path.")
    return photographs, passed_over


def _match_discs(
    listed: dict[str, Circle], photographs: Known, records: Sequence[Record]
) -> MatchedDiscs:
    if not listed:
        return MatchedDiscs()
    names = [
        [*([record.file] if record else []), *known_by(entry)] for entry, record in photographs
    ]
    among_inputs = {record.id for _, record in photographs if record}
    return match_discs(listed, names, [r.file for r in records if r.id not in among_inputs])


def _admit(
    ledger: Ledger, admission: Admission, photographs: Known, request: Request
) -> list[Record]:
    """Save a record with the requested recipe for each photograph, and return them in order."""
    usual = _usual_recipe(ledger, request)
    records, new, moved = [], [], {}
    for entry, record in photographs:
        if record is None:
            origin = Origin(entry.place)
            record = admission.new_record(entry.name, origin, usual, overwrite=request.overwrite)
            new.append(record)
        else:
            placed = admission.placed(record, entry)
            same = placed == (record.file, record.origin.place)
            if request.overwrite or not same or request.applied(record.recipe) is not record.recipe:
                moved[record.id] = placed
        records.append(record)

    def requested(record: Record) -> Record:
        file, place = moved[record.id]
        origin, recipe = replace(record.origin, place=place), request.applied(record.recipe)
        record = replace(record, file=file, origin=origin, recipe=recipe)
        return to_run_again(record, STEPS if request.overwrite else ())

    named = {record.id for record in records}
    for other in admission.records:
        if other.id not in named and _is_stray(other):
            ledger.remove(other.id)
    ledger.add(new)
    ledger.change(moved, requested)
    _write_settings(ledger, usual)
    return [ledger.store.record(r.id) or r if r.id in moved else r for r in records]


def _is_stray(record: Record) -> bool:
    """Say whether a record has neither a file nor anything else, as after a mistyped name."""
    return not (record["vessels"].value or record.has_work or record.origin.present_stamp)


def _usual_recipe(ledger: Ledger, request: Request) -> Recipe:
    """Return the recipe for new photographs: the last batch's models, with their own settings."""
    saved = ledger.store.note("recipe")
    last = Recipe.from_dict(saved) if saved else Recipe()
    last = replace(last, settings=PhotographSettings(), measure=None, overrule=False)
    recipe = request.applied(last)
    if not ledger.models.get(recipe.model):
        recipe = replace(recipe, model=name_of(default_for("model")))
    if recipe.to_dict() != saved:
        ledger.store.save_note("recipe", recipe.to_dict())
    return recipe


def _write_settings(ledger: Ledger, recipe: Recipe) -> None:
    model = ledger.models.get(recipe.model)
    assert isinstance(model, Model)
    described: dict[str, Any] = {
        **provenance(model, recipe.settings, best=recipe.best),
        "threshold": recipe.threshold,
        "measure_settings": recipe.measure and recipe.measure.to_dict(),
    }
    write_json(Path(ledger.folder, folders.SETTINGS_FILE), described)


def _outcomes(ledger: Ledger, ids: set[str], ran: dict[str, set[str]]) -> list[Outcome]:
    table = ledger.store.table(Outcome._fields)
    rows = zip(table.ids, table.rows(), strict=True)
    return [
        Outcome(file, status, message, frozenset(ran.get(at, ())))
        for at, (file, status, message) in rows
        if at in ids
    ]
