"""ROC and precision-recall curves, from score histograms that add up over photographs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from retinal_vessels.arrays import AnyArray, Floats

if TYPE_CHECKING:
    import pandas as pd

# Bins are even in log-odds, so that scores crowded against 0 or 1 are still told apart.
_LOG_ODDS = np.concatenate([np.linspace(-100, -12, 2000), np.linspace(-12, 17, 30_000)])
_EDGES = np.unique(np.concatenate([[0, 1], 1 / (1 + np.exp(-_LOG_ODDS))]).astype(np.float32))


@dataclass(frozen=True, eq=False)
class Curves:
    """How many vessel and background pixels reach each threshold, from the highest down."""

    hits: NDArray[np.int64]
    false_alarms: NDArray[np.int64]

    @classmethod
    def from_scores(cls, vessel: Floats, background: Floats) -> "Curves":
        """Count each class's probabilities. Both arrays are sorted in place."""
        counts = []
        for scores in (vessel, background):
            scores.sort()
            counts.append(np.append(0, len(scores) - np.searchsorted(scores, _EDGES)[::-1]))
        return cls(*counts)

    def __add__(self, other: "Curves") -> "Curves":
        return Curves(self.hits + other.hits, self.false_alarms + other.false_alarms)

    @property
    def thresholds(self) -> Floats:
        return np.append(np.float32(np.inf), _EDGES[::-1])

    def roc(self) -> tuple[AnyArray, AnyArray]:
        """Return the false positive rate and the sensitivity at each threshold."""
        return _share(self.false_alarms, self.false_alarms[-1]), _share(self.hits, self.hits[-1])

    def precision_recall(self) -> tuple[AnyArray, AnyArray]:
        """Return the recall and the precision at each threshold."""
        found = self.hits + self.false_alarms
        return _share(self.hits, self.hits[-1]), np.where(found, _share(self.hits, found), 1)

    def table(self) -> "pd.DataFrame":
        """Return both curves at about a thousand thresholds."""
        import pandas as pd

        (rate, sensitivity), (_, precision) = self.roc(), self.precision_recall()
        columns = {"false_positive_rate": rate, "sensitivity": sensitivity, "precision": precision}
        table = pd.DataFrame({"threshold": self.thresholds, **columns})
        return table[~pd.DataFrame({"x": rate, "y": sensitivity}).mul(500).round().duplicated()]

    def auc(self) -> float:
        rate, sensitivity = self.roc()
        return float(np.trapezoid(sensitivity, rate))

    def average_precision(self) -> float:
        recall, precision = self.precision_recall()
        return float(np.diff(recall) @ precision[1:])


def _share(part: AnyArray, whole: AnyArray) -> AnyArray:
    with np.errstate(invalid="ignore"):
        return part / whole
