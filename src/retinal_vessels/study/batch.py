"""Bringing photographs into a study, and doing what is stale for them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from retinal_vessels.analysis.corrections import usual_choices
from retinal_vessels.analysis.models import AnyModel, default_for, name_of
from retinal_vessels.analysis.running import to_run_again
from retinal_vessels.anatomy.model import AnatomyModelLike, load_anatomy_model
from retinal_vessels.errors import InputError
from retinal_vessels.findings.edits import FIRST, USUAL
from retinal_vessels.findings.recipe import DEFAULTS, MODEL_FIELDS, Choices, Recipe, given_choices
from retinal_vessels.findings.record import Record
from retinal_vessels.findings.steps import FINDINGS, STEPS
from retinal_vessels.io.files import stamp_of
from retinal_vessels.io.tables import write_json
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.photograph.settings import PhotographSettings
from retinal_vessels.progress import Progress, silent
from retinal_vessels.study import folder as folders
from retinal_vessels.study.intake.admission import Admission
from retinal_vessels.study.intake.inputs import Input, Inputs, Others, PassedOver, find_photographs
from retinal_vessels.study.intake.passed_over import remember_passed_over
from retinal_vessels.study.jobs.runner import Runner
from retinal_vessels.study.results.tables import write_tables
from retinal_vessels.study.sheets.describing import Description, save_details, without_person
from retinal_vessels.study.sheets.matching import known_by
from retinal_vessels.study.storage.ledger import Ledger
from retinal_vessels.study.storage.slots import Slot
from retinal_vessels.study.visits.comparing import compare_visits
from retinal_vessels.vessels.api import ModelLike, provenance
from retinal_vessels.vessels.model import Model
from retinal_vessels.vessels.registry import load_model


class Outcome(NamedTuple):
    """The start of a photograph's row, and the steps that ran for it."""

    file: str
    status: str
    message: str
    steps: frozenset[str]


@dataclass(frozen=True)
class BatchResult:
    """An outcome for each input, in order of name. `remark` says what is missing."""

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
    sheet: str | os.PathLike[str] | None = None,
    names: str | None = None,
    disc_model: AnatomyModelLike | None = None,
    kinds_model: AnatomyModelLike | None = None,
    overrule: bool | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    grader: str | None = None,
    progress: Progress = silent,
) -> BatchResult:
    """Segment files, folders, zips and patterns into the study `output`, doing only what is stale.

    A photograph that is already there keeps its model and settings, but for those that you give.
    `measure` runs the whole analysis, and `discs` is a table of optic discs that overrule the found
    ones. A `sheet`, or a pattern for the `names`, gives each photograph its person, eye and visit.
    `overrule` analyses even what is refused as no retina or rejected for its quality.
    `overwrite` runs every step again, and never touches a correction. The work runs on `workers`
    processes, by default one a core, or on a dask `scheduler`. Settings and discs are logged as
    edits of the `grader`, by default the login name.
    """
    models: dict[str, AnyModel | None] = {
        "model": load_model(model) if model else None,
        "disc_model": load_anatomy_model(disc_model, "disc") if disc_model else None,
        "kinds_model": load_anatomy_model(kinds_model, "kinds") if kinds_model else None,
    }
    named = {field: name_of(one) for field, one in models.items() if one}
    choices = given_choices(
        settings, measure, threshold=threshold, best=best, overrule=overrule, **named
    )
    description = Description(sheet, names, discs, measure)
    folder = Path(os.path.abspath(output))  # noqa: PTH100
    progress(0, "Looking for photographs")
    found = None
    if not folders.is_study(folder):  # so that wrong inputs leave no folder behind
        found = photographs_in(inputs)
        if description:
            description.of([known_by(*entry) for entry in found[0]])
        folders.make_folder(folder, overwrite=overwrite)
    ledger = folders.open_ledger(folder).seen_by(grader)
    with closing(ledger.store):
        photographs, no_photographs = found or photographs_in(inputs, ledger)
        runner = Runner(ledger, workers, scheduler, progress=progress)
        with writing(ledger):
            folders.remove_partial_files(ledger)
            for chosen in filter(None, models.values()):
                ledger.models.add(chosen)
            admission = Admission(ledger, photographs)
            files, others = _files(photographs, admission) if description else ([], [])
            details, remark = description.of(files, [known_by(s.file, s.place) for s in others])
            remember_passed_over(ledger.store, no_photographs, photographs)
            ids = _admit(ledger, admission, choices, overwrite=overwrite)
            save_details(ledger, [*ids, *(slot.id for slot in others)], details)
            _run(runner, admission.slots, ids)
        outcomes = _outcomes(ledger, set(ids), runner.ran)
        segmented = {at for at, outcome in outcomes.items() if outcome.status == "ok"}
        remark = f"{remark or without_person(ledger)} {_unmeasured(ledger, segmented)}".strip()
    passed_over = {
        what: [entry.name for entry in entries] for what, entries in no_photographs.items()
    }
    return BatchResult(folder, list(outcomes.values()), passed_over, remark)


def update(
    ledger: Ledger,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> None:
    """Follow the photographs, do what is stale, and write the tables of a results folder."""
    restore = set(FINDINGS) - {"probability"}  # making that again would run the network
    with writing(ledger):
        admission = Admission(ledger)
        admission.carry_out()
        for reading in dict.fromkeys((FIRST, ledger.reading)):
            seen = ledger.seen_by(reading=reading)
            seen.catch_up()
            runner = Runner(seen, workers, scheduler, restore, progress)
            runner.run(admission.slots)
            compare_visits(runner)
        folders.end_rebuilding(ledger.store)


@contextmanager
def writing(ledger: Ledger) -> Iterator[None]:
    """Keep other batches out of a results folder, and write its tables however the work ends."""
    if not ledger.has_results:
        yield
        return
    with folders.only_batch(Path(ledger.folder)):
        try:
            yield
        finally:
            ledger.forget_unused_models()
            write_tables(ledger)


def photographs_in(
    inputs: Inputs | str | os.PathLike[str], ledger: Ledger | None = None
) -> tuple[list[Input], Others]:
    """Return the photographs for a study, and the files that are passed over."""
    stems = ledger.store.stems() if ledger else set()
    several = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    photographs, passed_over = find_photographs(several, stems)
    if not photographs:
        raise InputError("No photographs were found. Check the folder or the pattern.")
    if not any(stamp_of(entry.place.path) for entry in photographs):
        raise InputError(f"{photographs[0].place.source} does not exist. Check the path.")
    return photographs, passed_over


def _files(
    photographs: Sequence[Input], admission: Admission
) -> tuple[list[list[str]], list[Slot]]:
    """Return what a table may call each input, and the study's other photographs."""
    known, moved = admission.match.known, {s.id: to.name for s, to in admission.match.moves}
    names = [
        [*([moved.get(slot.id, slot.file)] if slot else []), *known_by(*entry)]
        for entry, slot in zip(photographs, known, strict=True)
    ]
    among_inputs = {slot.id for slot in known if slot}
    return names, [slot for slot in admission.slots if slot.id not in among_inputs]


def _run(runner: Runner, slots: Sequence[Slot], ids: Sequence[str]) -> None:
    """Do what is stale for the records with these ids, or for all if the index was lost."""
    store = runner.ledger.store
    wanted = set(store.ids() if store.note(folders.REBUILDING) else ids)
    runner.run([slot for slot in slots if slot.id in wanted], failures=False)
    folders.end_rebuilding(store)
    runner.ledger.notice_edits([slot for slot in slots if slot.id not in wanted])
    compare_visits(runner)


def _admit(ledger: Ledger, admission: Admission, given: Choices, *, overwrite: bool) -> list[str]:
    """Give each input a record with the choices that are asked for, and return their ids.

    To `overwrite` is to start from the built-in models, but from the photograph's own settings.
    """
    choices = dict(given)
    if overwrite:
        built_in = {name: name_of(default_for(name)) for name in MODEL_FIELDS}
        choices = built_in | {name: DEFAULTS[name] for name in ("threshold", "best")} | choices
    usual = usual_choices(_usual_recipe(ledger, choices))
    ids = admission.carry_out(lambda new: new.with_choices(usual, USUAL).with_choices(choices))

    def requested(record: Record) -> Record:
        record = replace(record, error="").with_choices(choices)
        return to_run_again(record, STEPS if overwrite else ())

    @cache
    def differs(recipe_key: str) -> bool:
        return overwrite or (recipe := ledger.store.recipe(recipe_key)).changed(choices) != recipe

    named, unsettled = set(ids), set(ledger.store.unsettled(FIRST))
    for slot in admission.slots:
        if slot.id not in named and not (slot.key or slot.origin.present_stamp):
            ledger.drop(slot.id)  # it has neither a file nor anything else, as after a typing error
    others = {slot.id for slot in admission.slots if differs(slot.recipe)}
    ledger.change_quietly(named & {*others, *unsettled}, requested)
    return ids


def _usual_recipe(ledger: Ledger, choices: Choices) -> Recipe:
    """Return the recipe for new photographs: the last batch's models, with their own settings."""
    saved = ledger.store.note("recipe")
    last = usual_choices(Recipe.from_dict(saved)) if saved else {}
    recipe = Recipe().changed({**last, **choices})
    if not ledger.models.get(recipe.model):
        recipe = replace(recipe, model=name_of(default_for("model")))
    ledger.store.save_note("recipe", recipe.to_dict())
    _write_settings(ledger, recipe)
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


def _unmeasured(ledger: Ledger, ids: set[str]) -> str:
    """Say how many of these photographs are only segmented, if the study has measured ones."""
    keys = ledger.store.recipe_keys()
    measuring = {key for key in set(keys.values()) if ledger.store.recipe(key).measure}
    count = sum(key not in measuring for at, key in keys.items() if at in ids)
    if not (measuring and count):
        return ""
    return f"Not measured, though others in the study are: {count}. Add --measure."


def _outcomes(ledger: Ledger, ids: set[str], ran: dict[str, set[str]]) -> dict[str, Outcome]:
    table = ledger.store.table(Outcome._fields)
    rows = zip(table.ids, table.rows(), strict=True)
    return {
        at: Outcome(file, status, message, frozenset(ran.get(at, ())))
        for at, (file, status, message) in rows
        if at in ids
    }
