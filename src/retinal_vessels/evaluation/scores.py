"""Scoring one vessel map against an expert's."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial, reduce
from operator import add
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from retinal_vessels.arrays import Bytes, Floats, Mask
from retinal_vessels.errors import InputError, require_size
from retinal_vessels.evaluation.centrelines import CentrelineCounts, count_centrelines
from retinal_vessels.evaluation.curves import Curves
from retinal_vessels.io.files import Source
from retinal_vessels.io.labels import as_mask, load_mask, load_vessels
from retinal_vessels.settings import Settings, setting
from retinal_vessels.threads import parallel_map
from retinal_vessels.vessels.segmentation import THRESHOLD, Segmentation

SCORES = (
    *("dice", "auc", "sensitivity", "specificity", "accuracy", "precision", "mcc"),
    *("average_precision", "cldice", "centreline_sensitivity", "centreline_specificity"),
)
HIT, MISS, FALSE_ALARM = 1, 2, 3
_BAND = 600  # rows that one thread counts at a time


@dataclass(frozen=True, kw_only=True)
class EvaluationSettings(Settings):
    tolerance: float = setting(
        2.0, "How far, in pixels, a centreline may lie from the expert's and still count.", (0, 100)
    )


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """The scores named in `SCORES`. One that is undefined is NaN, and `reasons` says why.

    `curves` is None for a mask without probabilities. Centrelines are thinned on first use.
    """

    tp: int
    fp: int
    fn: int
    tn: int
    curves: Curves | None
    centrelines: Callable[[], CentrelineCounts]
    protocol: str

    @property
    def dice(self) -> float:
        return _ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    @property
    def sensitivity(self) -> float:
        return _ratio(self.tp, self.tp + self.fn)

    @property
    def specificity(self) -> float:
        return _ratio(self.tn, self.tn + self.fp)

    @property
    def accuracy(self) -> float:
        return _ratio(self.tp + self.tn, self.pixels)

    @property
    def precision(self) -> float:
        return _ratio(self.tp, self.tp + self.fp)

    @property
    def mcc(self) -> float:
        tp, fp, fn, tn = self.tp, self.fp, self.fn, self.tn
        return _ratio(tp * tn - fp * fn, math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))

    @property
    def auc(self) -> float:
        return self.curves.auc() if self.curves else math.nan

    @property
    def average_precision(self) -> float:
        """The area under the precision-recall curve."""
        return self.curves.average_precision() if self.curves else math.nan

    @property
    def cldice(self) -> float:
        lines = self.centrelines()
        precision = _ratio(lines.found_in_true_mask, lines.found)
        recall = _ratio(lines.true_in_found_mask, lines.true)
        return 2 * precision * recall / (precision + recall) if precision + recall else 0.0

    @property
    def centreline_sensitivity(self) -> float:
        return _ratio(self.centrelines().true_near_found, self.centrelines().true)

    @property
    def centreline_specificity(self) -> float:
        lines = self.centrelines()
        return 1 - _ratio(lines.found_far_from_true, self.pixels - lines.true)

    @property
    def pixels(self) -> int:
        return self.tp + self.fp + self.fn + self.tn

    @property
    def reasons(self) -> dict[str, str]:
        """Why each undefined score is undefined."""
        causes = {
            "no pixel lies in the field of view": self.pixels,
            "the reference has no vessel": self.tp + self.fn,
            "the reference has no background": self.tn + self.fp,
            "the result has no vessel": self.tp + self.fp,
            "the result has no background": self.tn + self.fn,
        }
        cause = " and ".join(text for text, count in causes.items() if count == 0)
        unranked = () if self.curves else ("auc", "average_precision")
        return {
            name: "the result is a mask with no probabilities" if name in unranked else cause
            for name in SCORES
            if math.isnan(getattr(self, name))
        }

    def to_dict(self) -> dict[str, Any]:
        """Return one row of a table: the scores, the reasons and the protocol."""
        reasons = "; ".join(f"{name}: {reason}" for name, reason in self.reasons.items())
        scores = {name: getattr(self, name) for name in SCORES}
        return {**scores, "undefined": reasons, "protocol": self.protocol}

    def __add__(self, other: "Scores") -> "Scores":
        """Pool the pixels of two results."""
        curves = self.curves + other.curves if self.curves and other.curves else None
        lines = self.centrelines() + other.centrelines()
        counts = self.tp + other.tp, self.fp + other.fp, self.fn + other.fn, self.tn + other.tn
        return Scores(*counts, curves, lambda: lines, self.protocol)

    def __repr__(self) -> str:
        return f"Scores({', '.join(f'{name}={getattr(self, name):.4f}' for name in SCORES[:4])})"


def evaluate(
    result: Segmentation | ArrayLike,
    truth: ArrayLike | Source,
    fov: ArrayLike | Source | None = None,
    *,
    settings: EvaluationSettings | None = None,
) -> Scores:
    """Score a `Segmentation`, a mask or a float probability map against a complete mask.

    Only pixels inside `fov` count. It defaults to the segmentation's own, and for an array to the
    whole frame.
    """
    tolerance = (settings or EvaluationSettings()).tolerance
    probability, mask, reference, inside, region = _align(result, truth, fov)
    tp, found, vessels, pixels = (
        int(np.count_nonzero(where)) for where in (mask & reference, mask, reference, inside)
    )
    curves = None if probability is None else _curves(probability, reference, inside)
    protocol = (
        f"pixels in {region}, at the photograph's own size; centrelines within {tolerance:g} px"
    )
    lines = cache(partial(count_centrelines, mask, reference, tolerance))
    fp, fn = found - tp, vessels - tp
    return Scores(tp, fp, fn, pixels - tp - fp - fn, curves, lines, protocol)


def error_map(
    result: Segmentation | ArrayLike, truth: ArrayLike | Source, fov: ArrayLike | None = None
) -> Bytes:
    """Return (H, W) of `HIT`, `MISS`, `FALSE_ALARM`, and 0 for everything else."""
    _, mask, reference, _, _ = _align(result, truth, fov)
    codes = np.array([0, FALSE_ALARM, MISS, HIT], np.uint8)
    return codes[mask + np.uint8(2) * reference]


def _curves(probability: Floats, reference: Mask, inside: Mask) -> Curves:
    def of_band(top: int) -> Curves:
        rows = slice(top, top + _BAND)
        scores, vessel = probability[rows], reference[rows]
        return Curves.from_scores(scores[vessel], scores[inside[rows] & ~vessel])

    return reduce(add, parallel_map(of_band, range(0, len(inside), _BAND)))


def _align(
    result: Segmentation | ArrayLike, truth: ArrayLike | Source, fov: ArrayLike | Source | None
) -> tuple[Floats | None, Mask, Mask, Mask, str]:
    probability: Floats | None
    if isinstance(result, Segmentation):
        probability, mask = result.probability, result.mask
        inside, region = result.fov, "the result's own FOV"
    else:
        values = np.asarray(result)
        probability = values.astype(np.float32, copy=False) if values.dtype.kind == "f" else None
        if probability is not None and not 0 <= probability.min() <= probability.max() <= 1:
            raise InputError("Probabilities must lie from 0 to 1. Scale them, or give a mask.")
        mask = as_mask(values, "The result") if probability is None else probability >= THRESHOLD
        inside, region = np.ones(mask.shape, bool), "the whole frame (no FOV was given)"
    reference = load_vessels(truth, "The reference")
    require_size("the reference", reference, mask.shape)
    if fov is not None:
        inside, region = load_mask(fov, "The FOV"), "the given FOV mask"
        require_size("the FOV mask", inside, mask.shape)
    return probability, mask & inside, reference & inside, inside, region


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan
