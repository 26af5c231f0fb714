"""Centreline sensitivity against specificity, as the threshold moves."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from retinal_vessels.evaluation.scores import evaluate
from retinal_vessels.io.datasets import Case
from retinal_vessels.vessels.api import ModelLike, segment

_THRESHOLDS = np.arange(0.7, 0.09, -0.025).round(3)
_SCORES = ["centreline_sensitivity", "centreline_specificity"]


def centreline_curve(cases: Sequence[Case], model: ModelLike) -> pd.DataFrame:
    """Return a row for each threshold, from the highest, with the mean scores of the cases."""
    rows = []
    for case in cases:
        result, truth, fov = segment(case.image_file, model, warn=False), case.labels, case.fov
        for threshold in _THRESHOLDS:
            scores = evaluate(result.at_threshold(threshold), np.asarray(truth), fov)
            rows.append([threshold, *(getattr(scores, name) for name in _SCORES)])
    table = pd.DataFrame(rows, columns=["threshold", *_SCORES])
    return table.groupby("threshold", as_index=False, sort=False).mean()
