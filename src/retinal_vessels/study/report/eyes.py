"""What the report says of each eye: its place in the flow, its scale, and why a cell is empty."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.findings.columns import describe
from retinal_vessels.findings.record import EXCLUDED, NOT_FINISHED, REJECTED
from retinal_vessels.study.ranking import MAIN_MEASURES
from retinal_vessels.study.storage.rows import Table

UNFINISHED, FAILED, LOW_QUALITY, INCLUDED = "unfinished", "failed", "rejected", "included"
STATES = (UNFINISHED, FAILED, EXCLUDED, LOW_QUALITY, INCLUDED)  # an eye has the first that fits
_NAMES_OF_A_REASON = re.compile(r"(?:^|; )((?:\w+, )*\w+): ")
_MOST_GROUPS, _MOST_GROUPINGS, _MOST_REASONS = 8, 3, 12


class Eyes:
    """A finished table, and what follows from it."""

    def __init__(self, table: Table) -> None:
        self.table = table
        messages = table.texts("message")
        self.analysed = table.texts("status") == "ok"
        rejections = [message for message in set(messages) if REJECTED in message]
        conditions = (
            messages == NOT_FINISHED,
            ~self.analysed,
            table.texts("review") == EXCLUDED,
            _among(messages, rejections),
        )
        self.states = np.array(STATES, object)[np.select(conditions, range(4), 4)]
        self.included = self.states == INCLUDED

    @cached_property
    def measures(self) -> dict[str, str]:
        """The main measures of the table, with their labels."""
        known = {n: label for n, label in MAIN_MEASURES.items() if n in self.table.columns}
        return {n: text for n, text in known.items() if n != "vessel_share" or len(known) == 1}

    @cached_property
    def scales(self) -> AnyArray:
        """For each eye, the size of its pixels in words, or nothing if that is not known."""
        pairs = list(
            zip(self.table.numbers("pixel_size").tolist(), self.table.texts("unit"), strict=True)
        )
        words = {
            (size, unit): "pixels" if unit == "px" else f"{size:.4g} {unit}/px"
            for size, unit in set(pairs)
            if unit and not math.isnan(size)
        }
        return np.array([words.get(pair, "") for pair in pairs], object)

    @cached_property
    def gaps(self) -> dict[str, dict[str, str]]:
        """For each text in the column ``reason``, what it says of each main measure."""
        gaps = {}
        for reason in set(self.table.texts("reason")):
            _, *parts = _NAMES_OF_A_REASON.split(reason)
            pairs = zip(parts[::2], parts[1::2], strict=True)
            whys = {name: why for names, why in pairs for name in names.split(", ")}
            gaps[reason] = {name: whys[name] for name in self.measures if name in whys}
        return gaps

    @cached_property
    def groupings(self) -> dict[str, AnyArray]:
        """The user's own columns that put the eyes into a few groups, with each eye's group."""
        groupings: dict[str, AnyArray] = {}
        own = [name for name in self.table.columns if not describe(name)]
        for name in sorted(own, key=lambda name: "group" not in name.lower()):
            cells = self.table.columns[name]
            if cells.dtype != object:
                cells = np.array(["" if v != v else f"{v:g}" for v in cells.tolist()], object)
            if 2 <= len(set(cells) - {""}) <= _MOST_GROUPS and len(groupings) < _MOST_GROUPINGS:
                groupings[name] = cells
        return groupings

    def why_empty(self, measure: str) -> list[tuple[str, int]]:
        """Count the reasons for which included eyes have no value of a measure."""
        empty = self.included & np.isnan(self.table.numbers(measure))
        reasons = self.table.texts("reason")[empty]
        return commonest(self.gaps[reason].get(measure, "not measured") for reason in reasons)

    def causes(self, state: str) -> list[tuple[str, int]]:
        """Count why eyes are in a state."""
        rows, texts = self.states == state, self.table.texts
        if state == FAILED:
            pairs = zip(texts("file")[rows], texts("message")[rows], strict=True)
            return commonest(text.replace(f.rpartition("/")[2], "the file") for f, text in pairs)
        if state == EXCLUDED:
            return commonest(note or "no reason given" for note in texts("note")[rows])
        return commonest(texts("quality_reasons")[rows]) if state == LOW_QUALITY else []


def commonest(texts: Iterable[str]) -> list[tuple[str, int]]:
    counts = Counter(texts)
    first = counts.most_common(_MOST_REASONS)
    others = counts.total() - sum(count for _, count in first)
    return [*first, ("others", others)] if others else first


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _among(texts: AnyArray, some: Iterable[str]) -> AnyArray:
    wanted = set(some)
    return np.fromiter((text in wanted for text in texts), bool, len(texts))
