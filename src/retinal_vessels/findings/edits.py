"""What a person did to a photograph. Edits are only ever added, and the present is their sum."""

import json
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from retinal_vessels.errors import InputError
from retinal_vessels.findings.steps import FINDINGS
from retinal_vessels.findings.values import JSON, MASK, Codec, Value, digest_of

LOG_FORMAT = 1
UNSEEN, ACCEPTED, EXCLUDED = REVIEW_STATES = "unseen", "accepted", "excluded"
FIRST, MODEL = "first", "model"  # the reading that the folder's files show, and the one of nobody
SHARED = "all"  # the reading of a setting, which holds in every other
UNKNOWN = "unknown"  # the grader of an earlier release's work, and of an edited result file
REVIEW = "review"
NAMES, DISCS, SHEET = DETAILS = "names", "disc table", "sheet"  # each overrules those before it
OUTPUTS = "outputs"  # digests of the values that an earlier release had from models and tables
TABLE, FILE, USUAL = "table", "file", "usual"  # the last is taken over from other photographs


class Edit(NamedTuple):
    """A correction, a verdict or a setting. A `value` of None takes the last one back.

    Attributes
    ----------
    basis
        The vessels on which arteries and veins were corrected.
    source
        Where the value came from, if a person did not give it for this photograph alone.
    after
        The ids of the edits that this one replaces, first the one that counted.
    id
        A digest of all the rest. An edit without one is a draft, which is not in the log yet.
    """

    finding: str
    value: Value | None
    reading: str
    basis: Value | None = None
    source: str = ""
    undoes: str = ""
    grader: str = UNKNOWN
    time: str = ""
    after: tuple[str, ...] = ()
    id: str = ""

    def get(self) -> Any:
        return self.value.get() if self.value else None

    @property
    def meaning(self) -> object:
        """What two edits must share to agree."""
        if self.finding == REVIEW and (verdict := self.get()):
            return verdict["state"], verdict["note"]
        return self.value

    @property
    def images(self) -> dict[str, Value]:
        """Its values that are not JSON, by digest."""
        return {v.digest: v for v in (self.value, self.basis) if v and v.codec != JSON}

    def sealed(self) -> "Edit":
        """Return the edit with its id."""
        described = json.dumps(edit_to_json(self._replace(id=""))).encode()
        contents = (image.content for image in self.images.values())
        return self._replace(id=digest_of(b"".join([described, *contents]))[:16])

    def compact(self) -> "Edit":
        value, basis = (one and one.compact() for one in (self.value, self.basis))
        return self._replace(value=value, basis=basis)


def standing(edits: Iterable[Edit], reading: str) -> dict[str, list[Edit]]:
    """Return, for each finding, the edits that no other has replaced. The first of them counts.

    There are several only if they were made without knowing of each other. Then the latest counts,
    except that nobody takes back an exclusion that they have not seen.
    """
    own = [edit for edit in edits if edit.reading in (reading, SHARED)]
    replaced = {earlier for edit in own for earlier in edit.after}
    found = defaultdict(list)
    for edit in own:
        if edit.id not in replaced:
            found[edit.finding].append(edit)
    for rivals in found.values():
        if len(rivals) > 1:
            rivals.sort(key=_rank, reverse=True)
    return found


def is_conflict(rivals: Sequence[Edit]) -> bool:
    """Say whether the standing edits of one finding disagree."""
    return any(rivals[0].id and other.meaning != rivals[0].meaning for other in rivals[1:])


def is_repeated(draft: Edit, edits: Sequence[Edit]) -> bool:
    """Say whether a table gave this value the last time too, and so must not undo later work."""
    if draft.source != TABLE or not draft.value:
        return False
    if same := [edit for edit in edits if (edit.finding, edit.source) == (draft.finding, TABLE)]:
        return same[-1].value == draft.value
    return is_output(draft.value.digest, edits)


def is_output(digest: str, edits: Iterable[Edit]) -> bool:
    return any(edit.finding == OUTPUTS and digest in edit.get() for edit in edits)


def edit_to_json(edit: Edit) -> dict[str, Any]:
    """Describe an edit, without its empty fields. Images go by their digests."""
    fields = {name: value for name, value in edit._asdict().items() if value}
    if edit.value:
        fields["value"] = edit.get() if edit.value.codec == JSON else edit.value.digest
    if edit.basis:
        fields["basis"] = edit.basis.digest
    return fields


def edit_from_json(saved: Mapping[str, Any], fetch: Callable[[str], bytes]) -> Edit:
    fields: dict[str, Any] = {**saved, "value": None, "after": tuple(saved.get("after", ()))}
    if (value := saved.get("value")) is not None:
        codec = _codec(saved["finding"])
        fields["value"] = Value.of(JSON, value) if codec == JSON else Value(codec, value, fetch)
    if "basis" in saved:
        fields["basis"] = Value(MASK, saved["basis"], fetch)
    return Edit(**fields)


def edit_to_line(photograph: str, edit: Edit) -> bytes:
    """Return the line of a log that says all about an edit."""
    images = {digest: b64encode(image.content).decode() for digest, image in edit.images.items()}
    line = {"format": LOG_FORMAT, "images": images, "photograph": photograph, **edit_to_json(edit)}
    return json.dumps(line).encode() + b"\n"


def edit_from_line(line: bytes) -> tuple[str, Edit] | None:
    """Return the photograph's key and the edit, or None if the line is damaged."""
    try:
        saved = json.loads(line)
        if saved.pop("format") > LOG_FORMAT:
            raise InputError(
                "These edits were made with a newer version of napari-retinal-vessels. "
                "Upgrade to open them."
            )
        photograph = str(saved.pop("photograph"))
        images = {digest: b64decode(text) for digest, text in saved.pop("images").items()}
        edit = edit_from_json(saved, images.__getitem__)
        return (photograph, edit) if edit.sealed().id == edit.id else None
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError):
        return None


def _codec(finding: str) -> Codec:
    return FINDINGS[finding].codec if finding in FINDINGS else JSON


def _rank(edit: Edit) -> tuple[bool, bool, str, str]:
    excludes = edit.finding == REVIEW and bool(edit.value) and edit.get()["state"] == EXCLUDED
    return not edit.id, excludes, edit.time, edit.id
