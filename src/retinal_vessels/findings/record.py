"""All that is known about one photograph."""

import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

from retinal_vessels.anatomy.landmarks.result import laterality_of
from retinal_vessels.errors import require_choice
from retinal_vessels.findings.details import contradiction
from retinal_vessels.findings.edits import ACCEPTED as ACCEPTED
from retinal_vessels.findings.edits import (
    DETAILS,
    DISCS,
    FIRST,
    NAMES,
    REVIEW,
    REVIEW_STATES,
    SHARED,
    SHEET,
    Edit,
    is_conflict,
    standing,
)
from retinal_vessels.findings.edits import EXCLUDED as EXCLUDED
from retinal_vessels.findings.edits import UNSEEN as UNSEEN
from retinal_vessels.findings.origin import Origin
from retinal_vessels.findings.patterns import details_in_path
from retinal_vessels.findings.recipe import DEFAULTS, MEASURING, MODEL_FIELDS, Choices, Recipe
from retinal_vessels.findings.steps import CORRECTABLE, FINDINGS
from retinal_vessels.findings.values import JSON, Value
from retinal_vessels.quality.flaws import EVERYTHING, Flaw
from retinal_vessels.quality.grade import REJECT, Quality

REJECTED = "Rejected for its quality"
MIX_UP = "Possible mix-up"
NOT_FINISHED = "Not finished. Run the batch again."


class Finding(NamedTuple):
    """A step writes only `predicted`, and a person only `correction`, which wins.

    `maker` is the model that predicted, and `reason` says why it gave nothing, or gives a caveat.
    """

    predicted: Value | None = None
    correction: Value | None = None
    maker: str = ""
    reason: str = ""

    @property
    def value(self) -> Value | None:
        return self.correction or self.predicted


class Run(NamedTuple):
    """The version of a step that ran, and a digest of its model, settings and inputs.

    `fitted` is the fingerprint of the shipped files that it used. Earlier releases kept none.
    """

    version: int
    inputs: str
    fitted: str = ""


class ResultFile(NamedTuple):
    """The digest of the value that a file holds, and the file's own digest and stamp.

    `earlier` has the digests of the last values that it held, with spaces between them.
    """

    value: str
    digest: str
    stamp: str
    earlier: str = ""


_NOTHING = Finding()
_NO_VERDICT = {"state": UNSEEN, "note": "", "mask": ""}


@dataclass(frozen=True)
class Record:
    """A photograph's findings, under its name in the table, `file`. It never changes.

    Attributes
    ----------
    key, edits, reading
        What the log calls its photograph, all that people have done to that, and the reading in
        which it is seen. Its corrections, verdict, settings and what is `told` follow from those.
    told
        The values of its edits that give `details`, by their kind.
    mix_up
        Why it may not show the eye that its details say. Only a study's index knows that.
    stem, files
        The start of its result files' paths, and what each of those is known to hold.
    accepted_mask
        The digest of the predicted vessels when a person last vouched for the eye.
    error
        Why the last run stopped. The next one tries again.
    unusable_edit
        Why a file that another program changed cannot be taken as a correction.
    replaces_work
        Its file held another photograph before, on which somebody had worked.
    """

    file: str
    origin: Origin = field(default_factory=Origin)
    recipe: Recipe = field(default_factory=Recipe)
    findings: Mapping[str, Finding] = field(default_factory=dict)
    runs: Mapping[str, Run] = field(default_factory=dict)
    review: str = UNSEEN
    note: str = ""
    accepted_mask: str = ""
    error: str = ""
    stem: str = ""
    files: Mapping[str, ResultFile] = field(default_factory=dict)
    unusable_edit: str = ""
    replaces_work: bool = False
    key: str = ""
    edits: tuple[Edit, ...] = ()
    reading: str = FIRST
    told: Mapping[str, Any] = field(default_factory=dict)
    mix_up: str = field(default="", compare=False)
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __getitem__(self, name: str) -> Finding:
        return self.findings.get(name, _NOTHING)

    def get(self, name: str) -> Any:
        """Return a finding's value, decoded, or None."""
        value = self[name].value
        return value.get() if value else None

    def all_values(self) -> Iterator[tuple[str, Value]]:
        """Yield every value that the record holds, with the name of its finding."""
        for name, finding in self.findings.items():
            yield from ((name, value) for value in finding[:2] if value)

    @property
    def corrections(self) -> dict[str, Value]:
        return {name: found.correction for name, found in self.findings.items() if found.correction}

    @property
    def corrected(self) -> list[str]:
        """The findings in which a person has overruled the analysis."""
        return [n for n in CORRECTABLE if self[n].correction and not FINDINGS[n].drawn]

    @property
    def details(self) -> dict[str, Any]:
        """Its person, eye, visit and scale, and the user's own columns. None is an empty cell."""
        details: dict[str, Any] = {}
        for kind, told in self.told.items():
            if kind == NAMES:
                path = self.origin.place.whole if self.origin.place else self.file
                told = details_in_path(told["pattern"], tuple(told["dates"]), path)
            details |= {n: details.get(n) if value is None else value for n, value in told.items()}
        return details

    @property
    def has_work(self) -> bool:
        """Whether a correction or a verdict stands, in any reading."""
        readings = {edit.reading for edit in self.edits} - {SHARED}
        return any(self._work_in(reading) for reading in readings)

    @property
    def drafts(self) -> list[Edit]:
        return [edit for edit in self.edits if not edit.id]

    @property
    def conflicts(self) -> dict[str, list[Edit]]:
        """The findings on which people disagree, each with the edit that counts first."""
        rivals = standing(self.edits, self.reading)
        return {name: edits for name, edits in rivals.items() if is_conflict(edits)}

    @property
    def signature(self) -> dict[str, str]:
        """Who gave the verdict and when, or else who made the last correction."""
        work = [e for e in self._work_in(self.reading) if e.finding != "strokes"]
        last = max(work, key=lambda edit: (edit.finding == REVIEW, edit.time), default=None)
        if last is None or not last.id:
            return {"grader": "", "reviewed_at": ""}
        return {"grader": last.grader, "reviewed_at": last.time and f"{last.time[:19]}Z"}

    @property
    def is_overruled(self) -> bool:
        """Whether a person wants the numbers, whatever the analysis thinks of the photograph."""
        return self.review == ACCEPTED or self.recipe.overrule

    @property
    def refusal(self) -> str:
        """Why the photograph cannot be read for vessels, unless a person has overruled that."""
        if self.is_overruled or self["vessels"].correction:
            return ""
        return (self.get("remarks") or {}).get("problem", "")

    @property
    def quality(self) -> Quality | None:
        """The grade, once it is known. What is refused is also rejected."""
        if not (saved := self.get("quality")):
            return None
        quality = Quality.from_dict(saved)
        return Quality(REJECT, 0.0, quality.reasons or ("unreadable",)) if self.refusal else quality

    @property
    def rejection(self) -> str:
        """Why its quality keeps the measurements empty, unless a person has overruled that."""
        quality = self.quality
        if self.is_overruled or quality is None or quality.grade != REJECT:
            return ""
        return (
            f"{REJECTED} ({', '.join(quality.reasons)}), so its measurements stay "
            "empty. To have them, accept it in review, or overrule the grade."
        )

    @property
    def flaws(self) -> list[Flaw]:
        """What keeps some of its measurements empty, unless a person has overruled that."""
        quality = self.quality
        if self.is_overruled or quality is None:
            return []
        return [flaw for flaw in quality.flaws if flaw.spoils not in ("", EVERYTHING)]

    @property
    def side_seen(self) -> str:
        """The laterality that corrected landmarks show, or else the one that was predicted."""
        disc, fovea = self.get("disc"), self.get("fovea")
        corrected = [name for name in ("disc", "fovea") if self[name].correction]
        if corrected and disc and fovea:
            return laterality_of(disc[:2], fovea)
        is_deleted = any(self[name].predicted and not self.get(name) for name in corrected)
        return "" if is_deleted else self.get("laterality") or ""

    @property
    def side_conflict(self) -> str:
        told = self.origin.laterality
        if not told or self.side_seen in ("", told):
            return ""
        return (
            f"The file's laterality is {told}, but the disc and fovea are those of a "
            f"{self.side_seen} eye. The label is wrong, or the picture is mirrored."
        )

    @property
    def failure(self) -> str:
        unfinished = "" if self["vessels"].value else NOT_FINISHED
        return self.error or self.unusable_edit or self.refusal or unfinished

    @property
    def status(self) -> str:
        return "failed" if self.failure else "ok"

    @property
    def message(self) -> str:
        """Why the photograph failed, or why its results should be looked at."""
        conflicts = [_conflict_message(name, edits) for name, edits in self.conflicts.items()]
        if self.failure:
            return " ".join([self.failure, *conflicts])
        remarks = self.get("remarks") or {}
        messages = [self.mix_up, *conflicts, remarks.get("problem", ""), remarks.get("doubt", "")]
        messages += self._on_quality(said=" ".join(messages))
        messages += [self.side_conflict, self["measurements"].reason]
        messages.append(contradiction(self.told.get(SHEET, {}), self.told.get(DISCS, {})))
        if self._has_changed_since_accepted():
            messages.append("It has been segmented anew since it was accepted.")
        if self.replaces_work and self.review == UNSEEN:
            messages.append(
                "The file now holds another photograph. The work on the earlier one is kept, and "
                "returns with it."
            )
        return " ".join(filter(None, messages))

    def with_finding(self, name: str, **changes: Any) -> "Record":
        return replace(self, findings={**self.findings, name: self[name]._replace(**changes)})

    def with_edits(self, edits: Iterable[Edit]) -> "Record":
        """Return the record with the corrections, verdict and settings that these edits make."""
        edits = tuple(edits)
        present = {name: rivals[0] for name, rivals in standing(edits, self.reading).items()}
        findings = {
            name: found._replace(correction=None) if found.correction else found
            for name, found in self.findings.items()
            if name != "kinds_basis" and (found.predicted or found.maker)
        }
        for name, edit in present.items():
            if name in FINDINGS and edit.value:
                findings[name] = findings.get(name, _NOTHING)._replace(correction=edit.value)
                if edit.basis:
                    findings["kinds_basis"] = Finding(correction=edit.basis)
        told = {kind: present[kind].get() for kind in DETAILS if kind in present}
        verdict = (REVIEW in present and present[REVIEW].get()) or _NO_VERDICT
        settings = tuple((n, e.value) for n, e in present.items() if n in DEFAULTS and e.value)
        models = tuple(getattr(self.recipe, name) for name in MODEL_FIELDS)
        return replace(
            self,
            edits=edits,
            findings=findings,
            recipe=_recipe(models, settings, self.recipe.measure is not None),
            review=verdict["state"],
            note=verdict["note"],
            accepted_mask=verdict["mask"],
            told={kind: value for kind, value in told.items() if value},
        )

    def edited(self, name: str, value: Value | None, **fields: Any) -> "Record":
        """Return the record with a draft of an edit, which a study signs and logs when it saves."""
        if name == "kinds" and value:
            fields.setdefault("basis", self["vessels"].value)
        reading = self.reading if name in FINDINGS or name == REVIEW else SHARED
        others = (edit for edit in self.edits if edit.id or edit.finding != name)
        return self.with_edits([*others, Edit(name, value, reading, **fields)])

    def reviewed(self, state: str, note: str | None = None) -> "Record":
        """Return the record with a review state, and with a new note unless that is None."""
        require_choice("review state", state, REVIEW_STATES)
        predicted = self["vessels"].predicted
        verdict = {
            "state": state,
            "note": self.note if note is None else str(note),
            "mask": predicted.digest if predicted and state == ACCEPTED else "",
        }
        says_something = state != UNSEEN or verdict["note"]
        return self.edited(REVIEW, Value.of(JSON, verdict) if says_something else None)

    def with_choices(self, choices: Choices, source: str = "") -> "Record":
        """Return the record with other settings. Those that the log has already are not logged."""
        if not choices:
            return self
        kept = [edit for edit in self.edits if edit.id or edit.finding not in choices]
        drafts = [
            Edit(name, None if value is None else Value.of(JSON, value), SHARED, source=source)
            for name, value in choices.items()
            if name != MEASURING
        ]
        measuring = choices.get(MEASURING) and not self.recipe.measure
        record = replace(self, recipe=self.recipe.changed({MEASURING: True})) if measuring else self
        return record.with_edits([*kept, *drafts])

    def compact(self) -> "Record":
        """Return an equal record that takes little memory. Only its history needs the store."""
        findings = {
            name: found._replace(
                predicted=found.predicted and found.predicted.compact(),
                correction=found.correction and found.correction.compact(),
            )
            for name, found in self.findings.items()
        }
        origin = replace(self.origin, pixels=self.origin.pixels and self.origin.pixels.compact())
        return replace(self, origin=origin, findings=findings)

    def _on_quality(self, said: str) -> list[str]:
        if (quality := self.quality) is None:
            return []
        messages = [flaw.message for flaw in quality.flaws if flaw.message not in said]
        if self.flaws and not self.rejection:
            messages.append("The numbers that depend on this stay empty unless you accept the eye.")
        if quality.grade == REJECT:
            caveat = f"Its quality is poor ({', '.join(quality.reasons)}): numbers may be far off."
            messages.append(self.rejection or caveat)
        return messages

    def _has_changed_since_accepted(self) -> bool:
        vessels = self["vessels"]
        if self.review != ACCEPTED or vessels.correction or not vessels.predicted:
            return False
        return self.accepted_mask not in ("", vessels.predicted.digest)

    def _work_in(self, reading: str) -> list[Edit]:
        present = (rivals[0] for rivals in standing(self.edits, reading).values())
        return [e for e in present if e.value and (e.finding in FINDINGS or e.finding == REVIEW)]


@lru_cache(1024)
def _recipe(
    models: tuple[str, ...], settings: tuple[tuple[str, Value], ...], measuring: bool
) -> Recipe:
    """Return the defaults with the edited `settings`. Built-in `models` need no edit."""
    edited = {name: value.get() for name, value in settings}
    named = dict(zip(MODEL_FIELDS, models, strict=True))
    return Recipe().changed({**named, MEASURING: measuring, **edited})


def _conflict_message(name: str, edits: list[Edit]) -> str:
    graders = " and ".join(dict.fromkeys(edit.grader for edit in edits))
    return (
        f"Conflict: separate edits by {graders} disagree on the {name.replace('_', ' ')}. That of "
        f"{edits[0].grader} counts, and the history has all. Set it again to settle this."
    )
