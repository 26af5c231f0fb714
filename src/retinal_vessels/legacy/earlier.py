"""What an earlier release stored, in today's terms."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from retinal_vessels.findings.edits import MODEL, OUTPUTS, Edit
from retinal_vessels.findings.recipe import MODEL_FIELDS, Recipe
from retinal_vessels.findings.record import Record
from retinal_vessels.findings.values import JSON, Value

_BUILT_IN_METHODS = ("network", "disc", "kinds")
_THEIR_DEFAULTS = (("spur_length", 0.5), ("hole_width", 0.5), ("gap", 3))


@dataclass(frozen=True)
class Earlier:
    """`edits` are those of photographs that have left, and are known once `records` is read."""

    records: Iterable[Record] = ()
    edits: dict[str, list[Edit]] = field(default_factory=dict)
    models: dict[str, bytes] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)


def chosen(measure: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out the settings for measuring that were only those releases' defaults."""
    return {name: value for name, value in measure.items() if (name, value) not in _THEIR_DEFAULTS}


def with_settings_as_drafts(record: Record, own_models: Collection[str] = ()) -> Record:
    """Make a draft of each setting that is not at its default. A built-in network is a default."""
    choices = record.recipe.differences(Recipe())
    for name in set(MODEL_FIELDS).intersection(choices):
        if choices[name].partition(" ")[0] in _BUILT_IN_METHODS and choices[name] not in own_models:
            del choices[name]
    return record.with_choices(choices)


def with_outputs(record: Record, digests: Iterable[str]) -> Record:
    """Note the values that came from no person, since their files bear no mark that says so."""
    if not (outputs := sorted(set(digests))):
        return record
    return replace(record, edits=(*record.edits, Edit(OUTPUTS, Value.of(JSON, outputs), MODEL)))


def sealed(records: Iterable[Record]) -> Iterator[Record]:
    """Give each record a key, and make its drafts edits of an unknown grader at an unknown time.

    Two copies of a study get the same edits for the same work, so they can still be joined.
    """
    holders: Counter[str] = Counter()
    for record in records:
        content = record.origin.digest or record.origin.file_digest[:32]
        if content := content or (record.id if record.has_work else ""):
            holders[content] += 1
            key = content if holders[content] == 1 else f"{content}-{holders[content]}"
            record = replace(record, key=key).with_edits(edit.sealed() for edit in record.edits)
        yield record
