"""ROC and precision-recall curves, from score histograms that add up over photographs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from retinal_vessels.arrays import AnyArray, Floats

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

    def auc(self) -> float:
        rate, sensitivity = self.roc()
        return float(np.trapezoid(sensitivity, rate))

    def average_precision(self) -> float:
        recall, precision = self.precision_recall()
        return float(np.diff(recall) @ precision[1:])

    def best_dice(self) -> tuple[float, float]:
        """Return the threshold with the highest Dice, and that Dice."""
        dice = 2 * self.hits / np.maximum(self.hits + self.false_alarms + self.hits[-1], 1)
        return float(self.thresholds[dice.argmax()]), float(dice.max())


def _share(part: AnyArray, whole: AnyArray) -> AnyArray:
    with np.errstate(invalid="ignore"):
        return part / whole
