"""Cross-validation of the GMM and the SVM, and the search for their settings."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix, roc_auc_score
from sklearn.model_selection import GroupKFold, StratifiedKFold

from retinal_vessels.errors import InputError, require_choice
from retinal_vessels.io.datasets import Case
from retinal_vessels.progress import Progress, between, silent, tracked
from retinal_vessels.vessels.examples import Example, as_examples
from retinal_vessels.vessels.registry import DEFAULT_METHOD, DEFAULT_PRESET, find_method
from retinal_vessels.vessels.segmentation import THRESHOLD
from retinal_vessels.vessels.settings import GmmSettings, SupervisedSettings, SvmSettings
from retinal_vessels.vessels.supervised.mixtures import ROWS_PER_DIMENSION
from retinal_vessels.vessels.supervised.samples import Sample, draw_samples, join

FOLDS = 5
_MDL_POINTS = 6
Grid = Mapping[str, Sequence[Any]]


def cross_validate(
    examples: Iterable[Example | Case],
    method: str = DEFAULT_METHOD,
    *,
    preset: str = DEFAULT_PRESET,
    grid: Grid | None = None,
    folds: int = FOLDS,
    progress: Progress = silent,
    **changes: Any,
) -> pd.DataFrame:
    """Return a row of cross-validated scores for each combination of the settings in `grid`.

    Folds are split by photograph when there are several. `changes` alter the preset, as in `train`.
    """
    require_choice("method to cross-validate", method, ("svm", "gmm"))
    settings: Any = find_method(method).preset(preset, **changes)
    candidates = combinations(grid or {})
    if any(settings.changed(**row).sampling != settings.sampling for row in candidates):
        raise InputError("A search cannot vary how pixels are drawn. Run once for each value.")
    samples = draw_samples(as_examples(examples), settings, between(progress, 0, 0.2))
    return validate(samples, method, settings, candidates, folds, between(progress, 0.2, 1))


def mdl_curve(
    examples: Iterable[Example | Case], settings: GmmSettings, progress: Progress = silent
) -> pd.DataFrame:
    """Return each class's description length for every number of components that its pixels allow.

    Every pixel counts in full here. In training, those of strokes count for too little to search.
    """
    search = settings.changed(stroke_weight=1, search="every")
    sample = join(draw_samples(as_examples(examples), search, between(progress, 0, 0.2)))
    fewest = np.bincount(sample.vessel).min()
    # A component needs rows in proportion to its dimensions, so few strokes get fewer of those.
    dimensions = int(np.clip(fewest // (ROWS_PER_DIMENSION * _MDL_POINTS), 1, search.components))
    model: Any = find_method("gmm").model
    fitting = between(progress, 0.2, 1)
    return model.fit_sample(sample, search.changed(components=dimensions), fitting).mdl()


def search_grid(settings: SupervisedSettings) -> Grid:
    """Return values around the present ones, of C and the kernel's parameters or of PCA's size."""
    if not isinstance(settings, SvmSettings):
        return {"components": [max(1, round(settings.components * k)) for k in (0.5, 1, 1.5)]}
    grid = {"c": [settings.c * k for k in (0.1, 1, 10)]} if settings.margin == "soft" else {}
    if settings.kernel == "rbf":
        grid["sigma"] = [settings.sigma * k for k in (0.5, 1, 2)]
    elif settings.kernel == "polynomial":
        grid["poly_offset"] = [settings.poly_offset * k for k in (1, 5, 25)]
    return {name: [round(value, 6) for value in values] for name, values in grid.items()}


def combinations(grid: Grid) -> list[dict[str, Any]]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def best_settings(table: pd.DataFrame) -> dict[str, Any]:
    """Return the searched settings of the row with the highest AUC."""
    row = table.loc[[table["auc"].idxmax()], :"sensitivity"].iloc[:, :-1]
    return {str(name): values[0] for name, values in row.to_dict("list").items()}


def validate(
    samples: Sequence[Sample],
    method: str,
    settings: SupervisedSettings,
    candidates: Sequence[Mapping[str, Any]],
    folds: int,
    progress: Progress,
) -> pd.DataFrame:
    """Score each candidate's changes on the same folds of pixels that are already drawn."""
    sample = join(samples)
    splits, protocol = _split(sample, [len(part) for part in samples], folds)
    model: Any = find_method(method).model
    rows = []
    for index, candidate in enumerate(candidates):
        step = between(progress, index / len(candidates), (index + 1) / len(candidates))
        probability = np.zeros(len(sample), np.float32)
        for training, held in tracked(splits, step, "Cross-validating"):
            fitted = model.fit_sample(sample.take(training), settings.changed(**candidate))
            probability[held] = fitted.classify(sample.features[held])
        tn, fp, fn, tp = confusion_matrix(
            sample.vessel, probability >= THRESHOLD, sample_weight=sample.pixels
        ).ravel()
        scores = {
            "sensitivity": tp / (tp + fn),
            "specificity": tn / (tn + fp),
            "accuracy": (tp + tn) / (tp + tn + fp + fn),
            "auc": roc_auc_score(sample.vessel, probability, sample_weight=sample.pixels),
        }
        rows.append({**candidate, **scores, "protocol": protocol})
    return pd.DataFrame(rows)


def _split(sample: Sample, sizes: list[int], folds: int) -> tuple[list[Any], str]:
    if folds < 2 or min(np.bincount(sample.vessel, minlength=2)) < folds:
        raise InputError(
            "Cross-validation needs two folds or more, and a pixel of each class a fold."
        )
    photographs = np.count_nonzero(sizes)
    if photographs > 1:
        groups = np.repeat(np.arange(len(sizes)), sizes)
        splits = list(GroupKFold(min(folds, photographs)).split(sample.vessel, groups=groups))
        by = "photograph"
    else:
        splits = list(StratifiedKFold(folds).split(sample.vessel, sample.vessel))
        by = "pixel within one photograph, which flatters the scores"
    if any(sample.vessel[rows].all() or not sample.vessel[rows].any() for rows, _ in splits):
        raise InputError(
            "A fold would lack a class. Paint both classes on two photographs or more."
        )
    return splits, (
        f"{len(splits)} folds split by {by}; {len(sample)} labelled FOV pixels, weighted to the "
        "classes' true shares"
    )
