"""Which photographs of an eye to compare, and what the comparisons say of its visits.

Every photograph is compared with one reference, the best of the first visit. That gives the change
and finds mix-ups, at one comparison a photograph. If the reference is itself the odd one out, the
rest are compared with the next.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from statistics import fmean
from typing import Any, NamedTuple

from retinal_vessels.change.names import MEASURES, NUMBERS, VERSION
from retinal_vessels.findings.record import MIX_UP
from retinal_vessels.study.visits.eyes import Eye, Shot, Visit

Row = dict[str, Any]
COLUMNS = (
    *("person", "eye", "visit", "date", "first_visit", "days", *NUMBERS),
    *("arteries", "veins", "same_eye", "match", "photographs", "files", "first_files", "reason"),
)
NOT_COMPARED = "not compared since its last change: run segment again"
_NO_ORDER = "the order of this eye's visits is not clear: number them, or give their dates"
_OTHER_EYE = (
    f"{MIX_UP}: its vessels do not match those in the other photographs of this eye. "
    "Check its person and eye, or exclude it."
)
_MOST_REFERENCES = 3
_NO_CHANGE = (
    dict.fromkeys(COLUMNS) | dict.fromkeys(NUMBERS, math.nan) | {"files": "", "first_files": ""}
)


class Pair(NamedTuple):
    first: Shot
    second: Shot

    @property
    def key(self) -> str:
        """Changes whenever the comparison would."""
        return f"{VERSION} {self.first.findings} {self.second.findings}"


@dataclass(frozen=True)
class Comparisons:
    """What is known of one eye. Until nothing is `wanted`, the rest is not final.

    `matching` has the photographs that show the eye, the reference first. `mix_ups` has a message
    for each of the others, and `rows` each one's comparison with the reference, by their names.
    """

    eye: Eye
    wanted: list[Pair] = field(default_factory=list)
    matching: list[Shot] = field(default_factory=list)
    mix_ups: dict[str, str] = field(default_factory=dict)
    rows: dict[str, Row] = field(default_factory=dict)


def comparisons_of(eye: Eye, known: Mapping[str, Row]) -> Comparisons:
    """Sort an eye's photographs into groups that match, from the `known` rows by `Pair.key`."""
    usable = [shot for shot in eye.shots if not shot.unusable]
    mix_ups = {shot.file: _wrong_side(shot) for shot in usable if shot.contradicts_side}
    candidates = rest = [shot for shot in usable if not shot.contradicts_side and eye.side]
    groups: list[list[Shot]] = []
    while rest and len(rest) >= max(map(len, groups), default=0) and len(groups) < _MOST_REFERENCES:
        pairs = [Pair(rest[0], shot) for shot in rest[1:]]
        if wanted := [pair for pair in pairs if pair.key not in known]:
            return Comparisons(eye, wanted, mix_ups=mix_ups)
        groups.append([rest[0], *(pair.second for pair in pairs if known[pair.key]["same_eye"])])
        rest = [pair.second for pair in pairs if not known[pair.key]["same_eye"]]
    groups.sort(key=len, reverse=True)
    # Between two groups of one size, nothing says which of them is this eye.
    tied = len(groups) > 1 and len(groups[0]) == len(groups[1])
    matching = groups[0] if groups and not tied else []
    names = {shot.file for shot in matching}
    mix_ups |= {shot.file: _OTHER_EYE for shot in candidates if shot.file not in names}
    rows = {shot.file: known[Pair(matching[0], shot).key] for shot in matching[1:]}
    return Comparisons(eye, [], matching, mix_ups, rows)


def change_rows(found: Comparisons) -> list[Row]:
    """Return a row for each visit after the first one that has a photograph to compare with."""
    eye, visits = found.eye, [visit for visit in found.eye.visits if visit.name]
    names = {shot.file for shot in found.matching}
    start = next((n for n, v in enumerate(visits) if any(s.file in names for s in v.shots)), 0)
    rows = []
    for visit in visits[start + 1 :]:
        row: Row = _NO_CHANGE | _change(found, visits[start], visit)
        row |= {"person": eye.person, "eye": eye.side, "visit": visit.name, "date": visit.date}
        row |= {"first_visit": visits[start].name, "days": _days(visits[start], visit)}
        if start:
            moved = f"since visit {visits[start].name}, as no earlier photograph can be compared"
            row["reason"] = "; ".join(filter(None, [moved, row["reason"]]))
        rows.append(row)
    return rows


def _wrong_side(shot: Shot) -> str:
    return (
        f"{MIX_UP}: it is listed as a {shot.eye} eye, and shows a {shot.laterality} one. "
        "Check its eye, and its disc and fovea, or exclude it."
    )


def _days(first: Visit, later: Visit) -> int | None:
    if not (first.date and later.date):
        return None
    return (date.fromisoformat(later.date) - date.fromisoformat(first.date)).days


def _change(found: Comparisons, first: Visit, later: Visit) -> Row:
    own, earlier = (
        {shot.file: found.rows[shot.file] for shot in visit.shots if shot.file in found.rows}
        for visit in (later, first)
    )
    left_out = [
        f"{shot.file}: {why}"
        for shot in later.shots
        if (why := shot.unusable or found.mix_ups.get(shot.file))
    ]
    if not own or not found.eye.ordered:
        mixed_up = any(shot.file in found.mix_ups for shot in later.shots)
        reason = "; ".join(left_out) or _why_no_change(found)
        return {"photographs": 0, "same_eye": False if mixed_up else None, "reason": reason}
    rows = list(own.values())
    numbers = {}
    for name in MEASURES:
        column = f"{name}_change"
        numbers[column], numbers[f"{column}_error"] = _pooled(rows, list(earlier.values()), column)
    return {
        **numbers,
        **{name: max(row[name] for row in rows) for name in ("arteries", "veins", "match")},
        "same_eye": True,
        "photographs": len(rows),
        "files": ", ".join(own),
        "first_files": ", ".join([found.matching[0].file, *earlier]),
        "reason": "; ".join(
            filter(None, [*dict.fromkeys(row["reason"] for row in rows), *left_out])
        ),
    }


def _why_no_change(found: Comparisons) -> str:
    if not found.eye.side:
        return "the photographs do not show which eye this is: give it in the sheet"
    return NOT_COMPARED if found.wanted else _NO_ORDER


def _pooled(later: Sequence[Row], earlier: Sequence[Row], column: str) -> tuple[float, float]:
    """Return the mean of a later visit's photographs over the mean of the first's, and its error.

    Each row is against the reference, and each photograph bears half of its pair's variance.
    """
    after, before = (
        [
            (math.log1p(row[column] / 100), (row[f"{column}_error"] / (100 + row[column])) ** 2 / 2)
            for row in rows
            if not math.isnan(row[column])
        ]
        for rows in (later, earlier)
    )
    if not after:
        return math.nan, math.nan
    before.append((0, min(variance for _, variance in after + before)))  # the reference itself
    change = fmean(value for value, _ in after) - fmean(value for value, _ in before)
    variance = sum(fmean(v for _, v in shots) / len(shots) for shots in (after, before))
    return 100 * math.expm1(change), 100 * math.exp(change) * math.sqrt(variance)
