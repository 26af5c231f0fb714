"""All that is known about one photograph."""

import math
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from retinal_vessels.errors import require_choice
from retinal_vessels.findings.origin import Origin
from retinal_vessels.findings.recipe import Recipe
from retinal_vessels.findings.table import FINDINGS
from retinal_vessels.findings.values import Value
from retinal_vessels.quality.grade import REJECT, Quality

UNSEEN, ACCEPTED, EXCLUDED = REVIEW_STATES = "unseen", "accepted", "excluded"
REJECTED = "Rejected for its quality"
NOT_FINISHED = "Not finished. Run the batch again."
_SCALE_COLUMNS = ("unit", "pixel_size", "scale_source")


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
    """The version of a step that ran, and a digest of its model, settings and inputs."""

    version: int
    inputs: str


class ResultFile(NamedTuple):
    """The digest of the value that a file holds, and the file's own digest and stamp."""

    value: str
    digest: str
    stamp: str


_NOTHING = Finding()


@dataclass(frozen=True)
class Record:
    """A photograph's findings, under its name in the table, `file`. It never changes.

    Attributes
    ----------
    stem, files
        The start of its result files' paths, and what each of those is known to hold.
    accepted_mask
        The digest of the predicted vessels when a person last vouched for the eye.
    error
        Why the last run stopped. The next one tries again.
    unusable_edit
        Why a file that another program changed cannot be taken as a correction.
    imported
        The digest of each correction that last came from a table or an export. Running that again
        does not undo what a person has changed since.
    shelved, shelved_verdicts
        The corrections and reviews of photographs that the file held before, by digest.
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
    imported: Mapping[str, str] = field(default_factory=dict)
    shelved: Mapping[str, Mapping[str, Value]] = field(default_factory=dict)
    shelved_verdicts: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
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
        for corrections in self.shelved.values():
            yield from corrections.items()

    @property
    def corrections(self) -> dict[str, Value]:
        return {name: found.correction for name, found in self.findings.items() if found.correction}

    @property
    def corrected(self) -> list[str]:
        """The findings in which a person has overruled the analysis."""
        return [name for name in FINDINGS if self[name].correction and not FINDINGS[name].drawn]

    @property
    def has_work(self) -> bool:
        """Whether a person has put anything into this record."""
        kept = self.corrections or self.note or self.shelved or self.shelved_verdicts
        return bool(kept) or self.review != UNSEEN

    @property
    def verdict(self) -> dict[str, Any]:
        """The fields that a review sets."""
        return {"review": self.review, "note": self.note, "accepted_mask": self.accepted_mask}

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
    def failure(self) -> str:
        unfinished = "" if self["vessels"].value else NOT_FINISHED
        return self.error or self.unusable_edit or self.refusal or unfinished

    @property
    def status(self) -> str:
        return "failed" if self.failure else "ok"

    @property
    def message(self) -> str:
        """Why the photograph failed, or why its results should be looked at."""
        if self.failure:
            return self.failure
        remarks, quality = self.get("remarks") or {}, self.quality
        messages = [remarks.get("problem"), remarks.get("doubt")]
        if quality and quality.grade == REJECT:
            caveat = f"Its quality is poor ({', '.join(quality.reasons)}): numbers may be far off."
            messages.append(self.rejection or caveat)
        messages.append(self["measurements"].reason)
        predicted = self["vessels"].predicted
        vouched = self.review == ACCEPTED and self.accepted_mask and not self["vessels"].correction
        if vouched and predicted and predicted.digest != self.accepted_mask:
            messages.append("It has been segmented anew since it was accepted.")
        if (self.shelved or self.shelved_verdicts) and self.review == UNSEEN:
            messages.append(
                "The file now holds another photograph. The work on the earlier one is kept, and "
                "returns with it."
            )
        return " ".join(filter(None, messages))

    @property
    def values(self) -> dict[str, Any]:
        """The numbers of its row: size, share of vessel, and any measurements."""
        if self.failure:
            return {}
        height, width = self.origin.shape or (None, None)
        sizes = {"height": height, "width": width, "vessel_share": self.get("vessel_share")}
        measurements, rejection = self.get("measurements") or {}, self.rejection
        if measurements and rejection:
            measurements = without_numbers(measurements, rejection)
        return sizes | measurements

    def with_finding(self, name: str, **changes: Any) -> "Record":
        return replace(self, findings={**self.findings, name: self[name]._replace(**changes)})

    def reviewed(self, state: str, note: str | None = None) -> "Record":
        """Return the record with a review state, and with a new note unless that is None."""
        require_choice("review state", state, REVIEW_STATES)
        predicted = self["vessels"].predicted
        return replace(
            self,
            review=state,
            note=self.note if note is None else str(note),
            accepted_mask=predicted.digest if predicted and state == ACCEPTED else "",
        )

    def compact(self) -> "Record":
        """Return an equal record that takes little memory, and needs no store."""
        findings = {
            name: found._replace(
                predicted=found.predicted and found.predicted.compact(),
                correction=found.correction and found.correction.compact(),
            )
            for name, found in self.findings.items()
        }
        shelved = {
            key: {name: value.compact() for name, value in corrections.items()}
            for key, corrections in self.shelved.items()
        }
        origin = replace(self.origin, pixels=self.origin.pixels and self.origin.pixels.compact())
        return replace(self, origin=origin, findings=findings, shelved=shelved)


def without_numbers(measurements: Mapping[str, Any], reason: str) -> dict[str, Any]:
    """Return the same columns, empty but for the scale and the `reason`."""
    empty = {name: "" if isinstance(v, str) else math.nan for name, v in measurements.items()}
    scale = {name: measurements[name] for name in _SCALE_COLUMNS if name in measurements}
    return {**empty, **scale, "reason": reason}
