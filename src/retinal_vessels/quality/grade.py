"""A photograph's grade."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

GOOD, USABLE, REJECT = GRADES = "good", "usable", "reject"


@dataclass(frozen=True)
class Quality:
    """How well a photograph can be measured.

    Attributes
    ----------
    grade
        ``good``, ``usable`` or ``reject``.
    score
        From 0 to 1: the chance that CRAE and CRVE are within 5%, and the median calibre within 10%,
        of what a good photograph of the same eye would give.
    reasons
        What lowers the score, the worst first: ``blur``, ``dark``, ``glare``, ``too small`` or
        ``part hidden``. A good photograph has none.
    """

    grade: str
    score: float
    reasons: tuple[str, ...] = ()

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        return cls(saved["grade"], saved["score"], tuple(saved["reasons"]))

    def columns(self) -> dict[str, Any]:
        """Return its part of a study's row."""
        return {
            "quality": self.grade,
            "quality_score": self.score,
            "quality_reasons": ", ".join(self.reasons),
        }
