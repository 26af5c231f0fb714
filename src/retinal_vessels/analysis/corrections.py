"""What a person changes in a record."""

from dataclasses import replace
from typing import Any

import numpy as np

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.errors import InputError, require_choice
from retinal_vessels.findings.edits import REVIEW, USUAL, Edit, standing
from retinal_vessels.findings.origin import ChangedPhotograph, Origin
from retinal_vessels.findings.recipe import DEFAULTS, MODEL_FIELDS, Recipe
from retinal_vessels.findings.record import Record
from retinal_vessels.findings.steps import CORRECTABLE, FINDINGS
from retinal_vessels.findings.values import Value

_MERGEABLE = {name for name, finding in FINDINGS.items() if finding.mergeable}


def as_correction(name: str, given: Any, shape: tuple[int, int]) -> Value | None:
    """Check what a person gives for a finding. None stands for the model's answer."""
    require_choice("finding", name, CORRECTABLE)
    finding = FINDINGS[name]
    assert finding.check
    return None if given is None else Value.of(finding.codec, finding.check(given, shape))


def with_edit(
    record: Record, name: str, seen: Value | None, edit: Value | None, **fields: Any
) -> Record:
    """Make `edit` the correction, for a person who was looking at the value `seen`.

    What somebody else has painted or drawn since then is kept.
    """
    theirs = record[name].correction
    if theirs is None or theirs in (seen, edit) or name not in _MERGEABLE:
        return record.edited(name, edit, **fields)
    other, after = theirs.get(), edit or record[name].predicted
    before: Any
    mine: Any
    both: Any
    if isinstance(other, list):
        before, mine = (value.get() if value else [] for value in (seen, after))
        both = [item for item in other if item in mine or item not in before]
        both += [item for item in mine if item not in before and item not in both]
    else:
        before, mine = (value.get() if value else np.zeros_like(other) for value in (seen, after))
        both = np.where(mine != before, mine, other)
    return record.edited(name, Value.of(theirs.codec, both), **fields)


def last_to_undo(record: Record, grader: str) -> Edit | None:
    """Return a grader's last correction or verdict in the record's reading that is not undone.

    Where there can be only one, as of verdicts, another grader's later edit is never undone too.
    """
    undone = {edit.undoes for edit in record.edits}
    present = standing(record.edits, record.reading).values()
    theirs = {edit.finding for rivals in present for edit in rivals if edit.grader != grader}
    for edit in reversed([edit for edit in record.edits if edit.reading == record.reading]):
        is_overruled = edit.finding in theirs and edit.finding not in _MERGEABLE
        if edit.grader != grader:
            theirs.add(edit.finding)
        elif not (edit.undoes or edit.id in undone or is_overruled):
            return edit
    return None


def with_undo(record: Record, grader: str) -> Record:
    """Put back what counted before a grader's last edit. What others did since then stays."""
    if (last := last_to_undo(record, grader)) is None:
        raise InputError(f"{grader} has made no edit of {record.file} that could be undone.")
    name, nothing = last.finding, Edit(last.finding, None, record.reading)
    before = next((edit for edit in record.edits if edit.id in last.after[:1]), nothing)
    if name == REVIEW:
        return record.edited(name, before.value, undoes=last.id)
    seen = last.value or record[name].predicted
    return with_edit(record, name, seen, before.value, basis=before.basis, undoes=last.id)


def identified(eye: Analysis) -> Analysis:
    """Return the eye once its photograph has been seen. If that is another now, start afresh."""
    if eye.original is None:
        return eye
    record = eye.record
    if record.origin.stamp and record.origin.present_stamp not in ("", record.origin.stamp):
        eye = replace(eye, original=record.origin.photograph(eye.cache))  # with nothing remembered
    assert eye.original
    try:
        origin = record.origin.seen(eye.original)
    except ChangedPhotograph:
        record = without_photograph(record)
        eye = replace(eye, original=record.origin.photograph(eye.cache))
        assert eye.original
        origin = record.origin.seen(eye.original)
    return eye.with_record(replace(record, origin=origin))


def without_photograph(record: Record) -> Record:
    """Return a record for the next photograph in a file. The last one's work stays in the log."""
    fresh = replace(
        record,
        origin=Origin(record.origin.place, labels=record.origin.labels),
        findings={},
        runs={},
        key="",
        replaces_work=record.has_work or (record.replaces_work and not record.key),
    )
    return fresh.with_edits(()).with_choices(usual_choices(record.recipe), USUAL)


def usual_choices(recipe: Recipe) -> dict[str, Any]:
    """Return what a new photograph takes over from others: their models, and not their camera."""
    names = (*MODEL_FIELDS, "threshold", "best")
    return {name: value for name in names if (value := recipe.choices[name]) != DEFAULTS[name]}
