"""Scoring a model, or ready-made predictions, over a labelled data set."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from retinal_vessels.arrays import AnyArray
from retinal_vessels.errors import InputError, require_size
from retinal_vessels.evaluation.scores import SCORES, EvaluationSettings, Scores, evaluate
from retinal_vessels.io.datasets import Case
from retinal_vessels.io.labels import read_mask, read_vessels
from retinal_vessels.io.listing import list_images
from retinal_vessels.io.namesakes import Namesakes
from retinal_vessels.io.photographs import image_stem
from retinal_vessels.io.results import read_probability
from retinal_vessels.io.tables import write_table
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.progress import Progress, silent, tracked
from retinal_vessels.vessels.api import ModelLike, segment
from retinal_vessels.vessels.registry import DEFAULT_MODEL, load_model
from retinal_vessels.vessels.segmentation import Segmentation

Predictor = Callable[[Case], Segmentation | AnyArray]


@dataclass(frozen=True)
class DatasetScores:
    """The scores of all pixels together, and a table with a row for each photograph."""

    pooled: Scores
    per_image: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        """Return two rows: all pixels pooled, and the mean over photographs."""
        means: Any = self.per_image[list(SCORES)].mean().to_dict()
        common = {"photographs": len(self.per_image), "reference": "first observer"}
        pooled = {"scope": "pooled", **self.pooled.to_dict(), **common}
        return pd.DataFrame([pooled, pooled | means | {"scope": "mean", "undefined": ""}])

    def save(self, folder: Path) -> None:
        """Write the tables, and the curves if there are probabilities."""
        from retinal_vessels.evaluation import plots

        write_table(folder / "summary.csv", self.summary())
        write_table(folder / "per_image.csv", self.per_image)
        if curves := self.pooled.curves:
            write_table(folder / "curves.csv", curves.table().assign(protocol=self.pooled.protocol))
            for name, plot in (("roc", plots.plot_roc), ("pr", plots.plot_precision_recall)):
                with plots.saved_figure(folder / f"{name}.png", self.pooled.protocol) as axes:
                    plot(axes, {"pooled": self.pooled})


def evaluate_dataset(
    cases: Sequence[Case],
    model: ModelLike | Predictor = DEFAULT_MODEL,
    *,
    settings: EvaluationSettings | None = None,
    progress: Progress = silent,
) -> DatasetScores:
    """Score a model, or a function from a case to its result, against the first observer.

    A model finds the FOV for itself, as it does for users. Pixels are counted inside the data set's
    own FOV masks, and without those inside the FOV that is found.
    """
    predict = model if callable(model) else _segmenter(model)
    labelled = [case for case in cases if case.labels_file]
    pooled, rows = None, []
    for case in tracked(labelled, progress, "Scoring"):
        try:
            truth = np.asarray(case.labels)
            if truth.dtype != bool:
                raise InputError("Its labels are blank or only strokes. Give a complete mask.")
            result, fov = predict(case), case.fov
            if not isinstance(result, Segmentation):
                require_size("the prediction", result, truth.shape)
            if fov is None and not isinstance(result, Segmentation):
                fov = Photograph(case.image_file).fov
            scores = evaluate(result, truth, fov, settings=settings)
        except InputError as error:
            raise InputError(f"{case.name}: {error}") from None
        pooled = scores if pooled is None else pooled + scores
        rows.append({"image": case.name, "folder": case.folder, **scores.to_dict()})
    if pooled is None:
        raise InputError("No photograph has labels to score against.")
    return DatasetScores(pooled, pd.DataFrame(rows))


def saved_predictions(folder: str | os.PathLike[str]) -> Predictor:
    """Read results from ``segment``'s files, or from masks or grey maps named like the cases."""
    files: dict[str, Namesakes] = defaultdict(Namesakes)
    for path, source in list_images(Path(folder)):
        stem = (image_stem(path.name) or "").lower()
        base, _, kind = stem.rpartition("_")
        if kind not in ("probability", "overlay", "fov", "kinds"):
            base, kind = stem.removesuffix("_vessels"), "vessels"
        files[kind].add(base, path, source)

    def predict(case: Case) -> Segmentation | AnyArray:
        mask, grey = files["vessels"].of(case), files["probability"].of(case)
        if mask and grey:
            fov = files["fov"].of(case)
            inside = read_mask(fov) if fov else Photograph(case.image_file).fov
            return Segmentation(read_probability(grey), read_mask(mask), inside)
        if not (only := mask or grey):
            raise InputError(f"{folder} has no prediction for it. Name one {case.name}.png.")
        values = read_probability(only)
        two_levels = ((values == values.min()) | (values == values.max())).all()
        lossy = str(only).lower().endswith((".jpg", ".jpeg"))
        ringing = lossy and np.count_nonzero(abs(values - 0.5) < 0.25) < values.size / 1000
        return read_vessels(only) if two_levels or ringing else values

    return predict


def _segmenter(model: ModelLike) -> Predictor:
    loaded = load_model(model)
    return lambda case: segment(case.image_file, loaded, warn=False)
