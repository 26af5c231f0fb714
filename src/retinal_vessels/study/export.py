"""Copying eyes into a results folder, which makes them part of the study there."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from retinal_vessels.analysis.corrections import without_photograph
from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.running import to_run_again
from retinal_vessels.analysis.steps import STEPS
from retinal_vessels.findings.record import UNSEEN, Record
from retinal_vessels.findings.table import CORRECTABLE
from retinal_vessels.findings.values import Value
from retinal_vessels.preprocess.settings import PhotographSettings
from retinal_vessels.progress import Progress, silent, tracked
from retinal_vessels.study.admission import Admission
from retinal_vessels.study.folder import make_folder, only_batch, open_ledger
from retinal_vessels.study.inputs import Input
from retinal_vessels.study.job import analysed
from retinal_vessels.study.request import with_own_scale
from retinal_vessels.study.runner import Runner
from retinal_vessels.study.tables import write_tables


def export_eyes(
    records: Sequence[Record],
    load: Callable[[str], Analysis],
    folder: Path,
    progress: Progress = silent,
) -> list[str]:
    """Write the eye that `load` gives for each record's id, or update it if it is there.

    Return the names of those that were left alone, since they were corrected in both places.
    """
    make_folder(folder)
    ledger, left_alone, written = open_ledger(folder), [], []
    with closing(ledger.store), only_batch(folder):
        admission = Admission(ledger.store.records(), ledger.folder)
        pairs = list(zip(records, _counterparts(records, admission), strict=True))
        for record, there in tracked(pairs, progress, "Exporting"):
            eye = _complete(load(record.id))
            for model in eye.models.own(eye.record.recipe.models):
                ledger.models.add(model)
            if there is None:
                origin = replace(eye.record.origin, pixels=None)
                there = admission.new_record(record.file, origin, eye.record.recipe)
                ledger.add([there])
            try:
                ledger.change([there.id], partial(_updated, eye.record))
                written.append(there.id)
            except _Conflict:
                left_alone.append(there.file)
        Runner(ledger).run(filter(None, map(ledger.store.record, written)))
        write_tables(ledger)
    return left_alone


class _Conflict(Exception):
    """A finding has been corrected in the folder, and in another way here."""


def _counterparts(records: Sequence[Record], admission: Admission) -> list[Record | None]:
    files = [Input(record.file, record.origin.place) for record in records if record.origin.place]
    by_place = iter(admission.match(files))
    unfiled = {(r.file, r.origin.digest): r for r in admission.records if not r.origin.place}
    by_pixels = {digest: record for (_, digest), record in unfiled.items()}
    return [
        next(by_place)
        if record.origin.place
        else unfiled.get((record.file, record.origin.digest))
        or by_pixels.pop(record.origin.digest, None)
        for record in records
    ]


def _complete(eye: Analysis) -> Analysis:
    """Run what is stale, and what gives a file that is no longer at hand."""
    if not eye.record["vessels"].value:
        return eye
    again, probability = ["overlay"], eye.record["probability"].value
    if probability and not probability.at_hand and eye.models.get(eye.record.recipe.model):
        again.append("vessels")
    return analysed(eye.with_record(to_run_again(eye.record, again)))


def _updated(ours: Record, there: Record) -> Record:
    if there.origin.digest not in ("", ours.origin.digest):
        there = without_photograph(there)
    own = ours.recipe if ours["vessels"].predicted else there.recipe  # for the model and threshold
    usual = ours.recipe.settings == PhotographSettings()
    recipe = replace(
        own,
        settings=there.recipe.settings if usual else ours.recipe.settings,
        measure=with_own_scale(ours.recipe.measure, there.recipe.measure),
        disc_model=ours.recipe.disc_model or there.recipe.disc_model,
        kinds_model=ours.recipe.kinds_model or there.recipe.kinds_model,
        overrule=ours.recipe.overrule or there.recipe.overrule,
    )
    found = {name: ours[name] for step in ours.runs for name in STEPS[step].gives}
    record = replace(
        there,
        origin=replace(ours.origin, pixels=None),
        recipe=recipe,
        findings={**there.findings, **found},
        runs={**there.runs, **ours.runs},
        error=ours.error,
    )
    imported = dict(there.imported)
    for name in CORRECTABLE:
        mine, theirs = _digest(ours[name].correction), _digest(there[name].correction)
        exported = imported.pop(f"exported {name}", "")
        changed_there = theirs not in (exported, mine)
        if changed_there and mine != exported:
            raise _Conflict
        record = record.with_finding(
            name, correction=(there if changed_there else ours)[name].correction
        )
        if mine:
            imported[f"exported {name}"] = mine
    if ours.review != UNSEEN and imported.get("exported review") != ours.review:
        imported["exported review"] = ours.review
        record = record.reviewed(ours.review, ours.note or None)
    return replace(record, imported=imported)


def _digest(value: Value | None) -> str:
    return value.digest if value else ""
