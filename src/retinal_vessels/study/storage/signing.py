"""Turning a record's drafts into edits, signed and filed under its photograph's content."""

import getpass
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count

from retinal_vessels.analysis.corrections import as_correction
from retinal_vessels.analysis.models import default_for, name_of
from retinal_vessels.analysis.row import require_possible_scale
from retinal_vessels.analysis.running import is_stale
from retinal_vessels.errors import InputError
from retinal_vessels.findings.edits import (
    FILE,
    SHARED,
    TABLE,
    UNKNOWN,
    USUAL,
    Edit,
    is_conflict,
    is_repeated,
    standing,
)
from retinal_vessels.findings.recipe import DEFAULTS, MODEL_FIELDS
from retinal_vessels.findings.record import Record
from retinal_vessels.study.storage.store import Store


def login_name() -> str:
    with suppress(KeyError, OSError):  # a container may run a user who has no name
        return getpass.getuser()
    return UNKNOWN


def keys_for(record: Record, store: Store) -> Iterator[str]:
    """Yield the key of a photograph's content, and then those for further files that hold it.

    One that cannot be decoded goes by its file's bytes, as do those of release 0.1.0. Until a
    photograph has been read, it has no key unless it needs one for a person's work.
    """
    of_file = record.origin.file_digest[:32]
    content = of_file if of_file and store.edits(of_file) else record.origin.digest
    if not content and record.has_work:
        content = of_file or record.id
    if content:
        yield content
        yield from (f"{content}-{number}" for number in count(2))


def signed(record: Record, store: Store, grader: str) -> Record:
    """Add a record's edits to the store, and return it with all that the store has for it.

    A draft that says nothing new is dropped. One that cannot be right is too, and fails the row.
    """
    if not record.key:
        return record
    store.add_edits(record.key, (edit for edit in record.edits if edit.id))
    edits, waiting = store.edits(record.key), []
    for draft in record.drafts:
        rivals = standing(edits, record.reading).get(draft.finding, [])
        if is_repeated(draft, edits) or _is_known(draft, rivals):
            continue
        if draft.finding == "pixel_size" and is_stale("measure", record) and not record.error:
            waiting.append(draft)  # for the measurements that show whether it can be right
        elif refusal := _refusal(draft, record):
            record = replace(record, error=refusal)
        else:
            edit = draft._replace(
                grader=UNKNOWN if draft.source == FILE else grader,
                time=datetime.now(UTC).isoformat(timespec="microseconds"),
                after=tuple(rival.id for rival in rivals),
            ).sealed()
            store.add_edits(record.key, [edit])
            edits.append(edit)
    return record.with_edits([*edits, *waiting])


def _is_known(draft: Edit, rivals: list[Edit]) -> bool:
    """Say whether a setting is as it is asked to be. A correction or a verdict is always news."""
    if draft.reading != SHARED or is_conflict(rivals):
        return draft.source == USUAL
    if rivals:
        return draft.source == USUAL or draft.value == rivals[0].value
    name = draft.finding
    return draft.get() in (
        None,
        name_of(default_for(name)) if name in MODEL_FIELDS else DEFAULTS.get(name),
    )


def _refusal(draft: Edit, record: Record) -> str:
    """Check what was given before the photograph was known."""
    try:
        if draft.finding == "pixel_size":
            require_possible_scale(record)
        elif draft.source == TABLE and draft.finding == "disc" and record.origin.shape:
            as_correction("disc", draft.get(), record.origin.shape)
    except InputError as error:
        return str(error)
    return ""
