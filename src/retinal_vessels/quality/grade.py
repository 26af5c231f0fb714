"""A photograph's grade."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from retinal_vessels.quality.flaws import FLAWS, Flaw

GOOD, USABLE, REJECT = GRADES = "good", "usable", "reject"


@dataclass(frozen=True)
class Quality:
    """How far an eye's measurements can be trusted.

    Attributes
    ----------
    grade
        ``good``, ``usable`` or ``reject``.
    score
        From 0 to 1, falling as the error that can be expected grows. At 0.5 that is 15%.
    reasons
        What lowers the score, the worst first, such as ``blur`` or ``wide field``. A good eye has
        none.
    """

    grade: str
    score: float
    reasons: tuple[str, ...] = ()

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        return cls(saved["grade"], saved["score"], tuple(saved["reasons"]))

    @property
    def flaws(self) -> list[Flaw]:
        return [FLAWS[reason] for reason in self.reasons if reason in FLAWS]

    def columns(self) -> dict[str, Any]:
        """Return its part of a study's row."""
        return {
            "quality": self.grade,
            "quality_score": self.score,
            "quality_reasons": ", ".join(self.reasons),
        }
