"""ROC and precision-recall curves, from score histograms that add up over photographs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from retinal_vessels.arrays import AnyArray, Floats

if TYPE_CHECKING:
    import pandas as pd

# Bins are even in log-odds, so that scores crowded against 0 or 1 are still told apart.
_LEAST, _MOST, _BINS_PER_UNIT = -90, 17, 512
_LOG_ODDS = np.arange(_LEAST * _BINS_PER_UNIT, _MOST * _BINS_PER_UNIT + 1) / _BINS_PER_UNIT
_EDGES = np.append(0, 1 / (1 + np.exp(-_LOG_ODDS[1:]))).astype(np.float32)
_BLOCK = 2**18  # scores that stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Curves:
    """How many vessel and background pixels reach each threshold, from the highest down."""

    hits: NDArray[np.int64]
    false_alarms: NDArray[np.int64]

    @classmethod
    def from_scores(cls, vessel: Floats, background: Floats) -> "Curves":
        return cls(_reaching(vessel), _reaching(background))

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


def _reaching(scores: Floats) -> NDArray[np.int64]:
    """Count the scores that reach each threshold. That is quicker than sorting them."""
    counts = np.zeros(len(_EDGES), np.int64)
    for start in range(0, len(scores), _BLOCK):
        part = scores[start : start + _BLOCK].astype(np.float32, copy=False)
        with np.errstate(divide="ignore"):
            log_odds = np.log(part / (1 - part).clip(0)).clip(_LEAST, _MOST)
        bins = np.floor(log_odds * _BINS_PER_UNIT) - _LEAST * _BINS_PER_UNIT
        counts += np.bincount(bins.astype(np.intp), minlength=len(counts))
    return np.append(0, counts[::-1].cumsum())


def _share(part: AnyArray, whole: AnyArray) -> AnyArray:
    with np.errstate(invalid="ignore"):
        return part / whole
