"""Repeating both papers' experiments on any labelled data set."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from retinal_vessels.errors import InputError
from retinal_vessels.evaluation import plots
from retinal_vessels.evaluation.centreline_curve import centreline_curve
from retinal_vessels.evaluation.datasets import DatasetScores, evaluate_dataset
from retinal_vessels.evaluation.validation import FOLDS, combinations, search_grid, validate
from retinal_vessels.io.datasets import Case, Dataset
from retinal_vessels.io.tables import write_table
from retinal_vessels.progress import Progress, between, silent
from retinal_vessels.vessels.examples import as_examples
from retinal_vessels.vessels.registry import PRESETS, find_method
from retinal_vessels.vessels.supervised.samples import draw_samples, join

_PAPER_C = {"linear": 5.3, "polynomial": 8.1, "rbf": 7.0}
_PUBLISHED_AUC = {
    "Chaudhuri et al.": 0.787,
    "Zana and Klein": 0.898,
    "Jiang and Mojon": 0.911,
    "Niemeijer et al.": 0.929,
    "Soares et al.": 0.961,
    "Osareh and Shadgar": 0.965,
}
_CENTRELINE = ["centreline_sensitivity", "centreline_specificity", "dice"]
_VALIDATION_PIXELS = 30_000


def split_for_testing(dataset: Dataset) -> tuple[list[Case], list[Case]]:
    """Return the data set's own split, or else its halves with neighbouring eyes kept together."""
    training, test = dataset.splits()
    if test:
        return training, test
    if len(training) < 2:
        raise InputError(
            "The experiments need two labelled photographs: one to train, one to test."
        )
    half = 2 * (len(training) // 4) or 1
    return training[:half], training[half:]


def repeat_papers(
    training: Sequence[Case], test: Sequence[Case], folder: Path, progress: Progress = silent
) -> dict[str, pd.DataFrame]:
    """Write the papers' tables and figures for both presets, and return the tables by name."""
    kernels, scores = [], {}
    for index, preset in enumerate(PRESETS[::-1]):
        step = between(progress, 0.42 * index, 0.42 * (index + 1))
        table, models = _train(training, preset, folder, between(step, 0, 0.7))
        kernels.append(table)
        for name, model in models.items():
            scores[name] = evaluate_dataset(test, model, progress=between(step, 0.7, 1))
    supervised = dict(scores)
    curves = []
    for name, model in (("FCM, paper", "fcm-paper"), ("FCM, tuned", "fcm")):
        scores[name] = evaluate_dataset(test, model, progress=between(progress, 0.84, 1))
        curves.append(centreline_curve(test[:5], model).assign(method=name))
    if all(case.second_file for case in test):
        scores["Second observer"] = evaluate_dataset(test, lambda c: np.asarray(c.second_labels))

    def pooled(results: dict[str, DatasetScores]) -> pd.DataFrame:
        return pd.DataFrame({"method": name, **s.pooled.to_dict()} for name, s in results.items())

    published = [
        {"method": name, "auc": auc, "protocol": "on DRIVE, as given by Osareh and Shadgar"}
        for name, auc in _PUBLISHED_AUC.items()
    ]
    optimum = ["method", "sensitivity", "specificity", "accuracy", "auc", "dice", "protocol"]
    tables = {
        "table1_svm_kernels": pd.concat(kernels, ignore_index=True),
        "table2_classifiers": pooled(supervised)[optimum],
        "table3_comparison": pd.concat(
            [pd.DataFrame(published), pooled(scores)[["method", "auc", "protocol"]].dropna()]
        ),
        "centrelines": _centreline_table({n: s for n, s in scores.items() if n not in supervised}),
    }
    for name, table in tables.items():
        write_table(folder / f"{name}.csv", table)
    write_table(folder / "centreline_curves.csv", pd.concat(curves))
    with plots.saved_figure(folder / "roc.png", scores["FCM, tuned"].pooled.protocol) as axes:
        plots.plot_roc(axes, {name: result.pooled for name, result in scores.items()})
    return tables


def _train(
    training: Sequence[Case], preset: str, folder: Path, progress: Progress
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return Table 1 and the two models, and write the figures that belong to training."""
    svm: Any = find_method("svm").preset(preset)
    samples = draw_samples(as_examples(training), svm, between(progress, 0, 0.1))
    fewer = [part.thinned(_VALIDATION_PIXELS // len(samples), 0, svm.seed) for part in samples]
    rows = [
        {"margin": margin, "kernel": kernel, "c": _PAPER_C[kernel] if preset == "paper" else svm.c}
        for margin, kernel in product(("hard", "soft"), _PAPER_C)
    ]
    table = validate(fewer, "svm", svm, rows, FOLDS, between(progress, 0.1, 0.45))
    table.insert(0, "preset", preset)
    table["c"] = table["c"].where(table["margin"] == "soft")

    rows = combinations(search_grid(svm))
    search = validate(fewer, "svm", svm, rows, FOLDS, between(progress, 0.45, 0.8))
    write_table(folder / f"search_{preset}.csv", search)
    write_search(search, folder / f"search_{preset}.png")

    models = {}
    for name in ("gmm", "svm"):
        method: Any = find_method(name)
        step = between(progress, 0.8, 1)
        model = method.model.fit_sample(join(samples), method.preset(preset), step)
        models[f"{name.upper()}, {preset}"] = model
    write_curves(models[f"GMM, {preset}"], folder, f"_{preset}")
    return table, models


def write_search(table: pd.DataFrame, path: Path) -> None:
    with plots.saved_figure(path, table["protocol"][0]) as axes:
        plots.plot_search(axes, table)


def write_curves(model: Any, folder: Path, suffix: str = "") -> None:
    """Write a GMM's or SVM's PCA variance curve, and a GMM's MDL curves, as CSV and PNG."""
    explained = model.projection.explained
    variance = pd.DataFrame({"component": np.arange(len(explained)) + 1, "variance": explained})
    write_table(folder / f"pca{suffix}.csv", variance)
    with plots.saved_figure(folder / f"pca{suffix}.png") as axes:
        plots.plot_variance(axes, explained, model.settings.components)
    if model.method == "gmm":
        write_table(folder / f"mdl{suffix}.csv", model.mdl())
        with plots.saved_figure(folder / f"mdl{suffix}.png") as axes:
            plots.plot_mdl(axes, model.mdl())


def _centreline_table(results: dict[str, DatasetScores]) -> pd.DataFrame:
    rows: list[dict[Any, Any]] = [
        {
            "method": "Bhuiyan et al.",
            "image": "mean of five",
            **dict(zip(_CENTRELINE, (0.8437, 0.9961), strict=False)),
            "protocol": "as published, on five DRIVE photographs that are not named",
        }
    ]
    for name, result in results.items():
        table = result.per_image.set_index("image")[_CENTRELINE]
        means = {"mean of the first five": table[:5].mean()} if len(table) >= 5 else {}
        means["mean of all"] = table.mean()
        rows += [
            {"method": name, "image": image, **values.to_dict(), "protocol": result.pooled.protocol}
            for image, values in (*means.items(), *table.iterrows())
        ]
    return pd.DataFrame(rows)
