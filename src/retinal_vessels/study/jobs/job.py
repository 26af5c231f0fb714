"""The work on one photograph. It is the same wherever it runs, and writes nothing."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from retinal_vessels.analysis.corrections import identified, without_photograph
from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.models import AnyModel, Models, name_of
from retinal_vessels.analysis.running import run_steps, steps_for, with_found
from retinal_vessels.errors import InputError
from retinal_vessels.findings.origin import Origin, file_digest
from retinal_vessels.findings.recipe import MODEL_FIELDS, Choices
from retinal_vessels.findings.record import Record
from retinal_vessels.progress import Cancelled, Progress, silent
from retinal_vessels.threads import limited_threads, parallel_map

_warm_models: dict[str, AnyModel] = {}  # a worker keeps its networks' sessions open


def run_job(record: Record, models: list[AnyModel], threads: int) -> Record:
    """Run a record's stale steps, and encode what they find."""
    for name in _warm_models.keys() - set(map(name_of, models)):
        _warm_models.pop(name, None)
    at_hand = Models(_warm_models.setdefault(name_of(model), model) for model in models)
    # A file that has never been read is tried even so, to fail with the reason.
    has_gone = not record.origin.is_present and record["vessels"].value
    eye = Analysis(record, None if has_gone else record.origin.photograph(), at_hand)
    with limited_threads(threads):
        record = analysed(eye, steps_for(record), side_by_side=threads > 1).record
        unencoded = [value for _, value in record.all_values() if value.at_hand]
        parallel_map(lambda value: value.content, unencoded)
    return record.compact()


def analysed(
    eye: Analysis,
    steps: Collection[str],
    *,
    progress: Progress = silent,
    side_by_side: bool = False,
) -> Analysis:
    """Run the stale steps. What goes wrong is noted in the record, which keeps what was found."""
    eye = eye.with_record(replace(eye.record, error=""))
    try:
        eye = identified(eye)
        for later in run_steps(eye, steps, progress, side_by_side=side_by_side):
            eye = later
    except Cancelled:
        raise
    except Exception as error:  # noqa: BLE001 (it must cost this photograph only)
        eye = eye.with_record(_failed(eye.record, error))
    return eye


def models_used(before: Record, after: Record) -> Choices:
    """Return the built-in models that a job has run, where none or a lost one was named."""
    changed = after.recipe.differences(before.recipe)
    return {name: changed[name] for name in MODEL_FIELDS if name in changed}


def merged(record: Record, found: Record, choices: Choices | None = None) -> Record:
    """Give a record what a job has `found` with some `choices`, as far as that still holds."""
    seen, known = found.origin, record.origin
    if _is_up_to_date(seen, known):
        if seen.is_another(known):
            record = without_photograph(record)
        origin = replace(seen, pixels=known.pixels or seen.pixels, labels=known.labels)
        record = replace(record, origin=origin)
    elif seen.is_another(known):
        return record
    record = with_found(record.with_choices(choices or {}), found, stand_ins=True)
    return replace(record, error=found.error)


def _is_up_to_date(seen: Origin, known: Origin) -> bool:
    """Say whether a job has seen the file that a record is about, as that is now."""
    if not (seen.place and known.place):
        return bool(seen.digest or not known.digest) and seen.place == known.place
    paths = known.place.path, known.place.elsewhere
    same_file = seen.place.path in paths and seen.place.member == known.place.member
    says_more = seen.digest or seen.stamp != known.stamp
    return bool(same_file and says_more and seen.stamp) and seen.stamp == seen.present_stamp


def message_of(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer workers."
    return f"Unexpected {type(error).__name__}: {error}"


def _failed(record: Record, error: Exception) -> Record:
    with suppress(InputError):  # a file that cannot be decoded is still known by its bytes
        if (place := record.origin.place) and place.stamp != record.origin.stamp:
            stamp, digest = place.stamp, file_digest(place.source)
            if record.origin.file_digest not in ("", digest):
                record = without_photograph(record)
            record = replace(record, origin=replace(record.origin, stamp=stamp, file_digest=digest))
    return replace(record, error=message_of(error))
