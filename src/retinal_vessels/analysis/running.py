"""Telling which steps are stale, and running them."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.models import Models, name_of
from retinal_vessels.findings.declaration import Remark, Step
from retinal_vessels.findings.edits import FIRST
from retinal_vessels.findings.record import Record, Run
from retinal_vessels.findings.steps import FINDINGS, STEPS
from retinal_vessels.findings.values import Value, digest_of
from retinal_vessels.progress import Progress, silent
from retinal_vessels.quality.features import find_features
from retinal_vessels.threads import parallel_map

AGAIN = 0  # in place of a step's version: what it gave holds, but it is to be run again
_SEGMENTING = ("fov", "vessels")
_DESPITE_REFUSAL = (*_SEGMENTING, "scale", "quality")  # the others are then not worth running
_INDEPENDENT = [name for name, step in STEPS.items() if step.measuring and step.needs == ("fov",)]


def inputs_of(step: Step, record: Record) -> str:
    """Return a digest of a step's model, its settings and the values that it needs."""
    texts, findings = record.recipe.texts, record.findings
    parts = [texts[name] for name in (*step.settings, step.model) if name]
    for name in step.needs:
        if name in findings and (value := findings[name].value):
            parts.append(name + value.digest)
    return digest_of(" ".join(parts).encode())[:16]


def is_stale(
    name: str, record: Record, *, has_photograph: bool = True, models: Models | None = None
) -> bool:
    """Say whether a step has work to do, given the findings of the steps before it.

    A newer version of a step does not replace a mask whose model is not among `models`.
    """
    step, run = STEPS[name], record.runs.get(name)
    if step.measuring and not record.recipe.measure:
        return False
    is_given = run is None and name in _SEGMENTING and record[name].correction
    is_wanted = name == "vessels" and record.stem  # a results folder has the model's answer too
    if is_given and not is_wanted:
        return False
    inputs_changed = run is None or run.inputs != inputs_of(step, record)
    if not has_photograph:
        # A newer version is no reason: it would do worse without the photograph than the old did.
        stale = inputs_changed and step.without_photograph and bool(record["vessels"].value)
    elif inputs_changed or run is None or run.version == AGAIN:
        stale = True
    elif run.version == step.version and run.fitted in ("", step.fingerprint):
        stale = False
    else:
        stale = not (name in _SEGMENTING and models and _is_irreplaceable(record, models))
    return stale and (name in _DESPITE_REFUSAL or not record.refusal)


def is_outdated(name: str, record: Record, *, has_photograph: bool) -> bool:
    """Say whether a step is stale because the record has changed, and not because a release has."""
    step, run = STEPS[name], record.runs.get(name)
    changed = run.inputs != inputs_of(step, record) if run else step.describes
    return changed and is_stale(name, record, has_photograph=has_photograph)


def has_stale_steps(
    record: Record, models: Models | None = None, *, has_photograph: bool = True
) -> bool:
    steps = steps_for(record)
    return any(is_stale(n, record, has_photograph=has_photograph, models=models) for n in steps)


def steps_for(record: Record) -> list[str]:
    """Return the steps that a study runs. Only its first reading has pictures."""
    return [name for name in STEPS if name != "overlay" or record.reading == FIRST]


def without_outdated(record: Record) -> Record:
    """Drop the numbers and pictures that describe findings which have changed since."""
    for name, step in STEPS.items():
        run = record.runs.get(name)
        if step.describes and run and run.inputs != inputs_of(step, record):
            findings = {n: found for n, found in record.findings.items() if n not in step.gives}
            runs = {n: other for n, other in record.runs.items() if n != name}
            record = replace(record, findings=findings, runs=runs)
    return record


def with_found(record: Record, *others: Record, stand_ins: bool = False) -> Record:
    """Take from `others` of the same photograph whatever they found from the record's inputs.

    With `stand_ins`, what they found from other inputs is better than nothing until a step runs.
    """
    for name, step in STEPS.items():
        for other in others:
            run, own = other.runs.get(name), record.runs.get(name)
            stands_in = stand_ins and own is None
            if run is None or not (stands_in or run.inputs == inputs_of(step, record)):
                continue
            if own and own.inputs == run.inputs and own.version > run.version:
                continue
            found = {n: other[n]._replace(correction=record[n].correction) for n in step.gives}
            findings = {**record.findings, **found}
            record = replace(record, findings=findings, runs={**record.runs, name: run})
    return without_outdated(record)


def to_run_again(record: Record, steps: Collection[str]) -> Record:
    """Make some steps stale. What they gave stays until they have run."""
    runs = {n: run._replace(version=AGAIN) if n in steps else run for n, run in record.runs.items()}
    return replace(record, runs=runs)


def with_predictions(record: Record, name: str, found: dict[str, Any]) -> Record:
    """Return a record that holds what a step has found. Corrections stay as they are."""
    step = STEPS[name]
    maker = getattr(record.recipe, step.model) if step.model else f"{name} {step.version}"
    run = Run(step.version, inputs_of(step, record), step.fingerprint)
    for finding in step.gives:
        given = found[finding]
        reason, value = given if isinstance(given, Remark) else ("", given)
        predicted = None if value is None else Value.of(FINDINGS[finding].codec, value)
        record = record.with_finding(finding, predicted=predicted, maker=maker, reason=reason)
    return without_outdated(replace(record, runs={**record.runs, name: run}))


def run_steps(
    eye: Analysis,
    steps: Collection[str] = tuple(STEPS),
    progress: Progress = silent,
    *,
    side_by_side: bool = False,
) -> Iterator[Analysis]:
    """Run those of `steps` that are stale, and yield the eye after each.

    Running the anatomy's networks `side_by_side` is quicker, and takes more memory.
    """

    def is_due(name: str) -> bool:
        return name in steps and is_stale(
            name, eye.record, has_photograph=eye.original is not None, models=eye.models
        )

    for index, name in enumerate(STEPS):
        if not is_due(name):
            continue
        progress(index / len(STEPS), f"Finding the {name.replace('_', ' ')}")
        if side_by_side and name in _INDEPENDENT:
            results = _run_side_by_side(eye, list(filter(is_due, _INDEPENDENT)))
        else:
            results = [_run_step(eye, name)]
        for result in results:
            eye = _with_result(eye, result)
        yield eye


def up_to_date(
    eye: Analysis,
    steps: Collection[str] = tuple(STEPS),
    progress: Progress = silent,
    *,
    side_by_side: bool = False,
) -> Analysis:
    """Return the eye once those of `steps` that are stale have run."""
    for later in run_steps(eye, steps, progress, side_by_side=side_by_side):
        eye = later
    return eye


def _is_irreplaceable(record: Record, models: Models) -> bool:
    """Say whether the record has a mask that only a model which is not at hand could make again."""
    has_mask = record["vessels"].predicted and not record.refusal
    return bool(has_mask and not models.get(record.recipe.model))


class _StepResult(NamedTuple):
    step: str
    model: Any
    found: dict[str, Any]


def _run_step(eye: Analysis, name: str) -> _StepResult:
    step = STEPS[name]
    named_model = step.model and eye.models.get(getattr(eye.recipe, step.model))
    model = named_model or step.built_in()
    return _StepResult(name, model, step.find(eye, model))


def _run_side_by_side(eye: Analysis, names: list[str]) -> list[_StepResult]:
    """Give each step a thread, and meanwhile prepare what the later steps will ask for.

    Small networks gain little from a second thread, and tracing gains nothing.
    """
    from retinal_vessels.measurement.calibre.widths import luminance

    photograph = eye.photograph
    tasks: list[Callable[[], Any]] = [
        eye.segments,
        *(partial(_run_step, eye, name) for name in reversed(names)),
        partial(find_features, photograph, photograph.diameter),
        partial(luminance, photograph),
    ]
    results = parallel_map(lambda task: task(), tasks)
    return [result for result in reversed(results) if isinstance(result, _StepResult)]


def _with_result(eye: Analysis, result: _StepResult) -> Analysis:
    record = eye.record
    if field := STEPS[result.step].model:
        used: dict[str, Any] = {field: name_of(result.model)}
        record = replace(record, recipe=replace(record.recipe, **used))
    record = with_predictions(record, result.step, result.found)
    return eye.with_record(record if eye.original else to_run_again(record, [result.step]))
