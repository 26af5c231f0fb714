"""Figures, drawn on matplotlib axes so that files and widgets share them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from retinal_vessels.arrays import Floats
from retinal_vessels.evaluation.scores import Scores
from retinal_vessels.io.files import atomic_write

if TYPE_CHECKING:
    import pandas as pd

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#999999")


@contextmanager
def saved_figure(path: Path, caption: str = "") -> Iterator[Axes]:
    """Yield axes to draw on, and then write them as a PNG."""
    figure = Figure(figsize=(5.5, 4.5), dpi=130, layout="constrained")
    figure.supxlabel(caption, fontsize=6)
    yield figure.subplots()
    with atomic_write(path) as stream:
        figure.savefig(stream, format="png")


def plot_roc(axes: Axes, results: Mapping[str, Scores]) -> None:
    """Draw each result's ROC curve, if it has one, and its mask as a point."""
    for (name, scores), colour in zip(results.items(), cycle(_COLOURS), strict=False):
        if scores.curves:
            axes.plot(*scores.curves.roc(), color=colour)
        label = f"{name}: AUC {scores.auc:.4f}" if scores.curves else name
        axes.plot(1 - scores.specificity, scores.sensitivity, "o", color=colour, label=label)
    _finish(axes, "1 - specificity", "Sensitivity")


def plot_precision_recall(axes: Axes, results: Mapping[str, Scores]) -> None:
    for (name, scores), colour in zip(results.items(), cycle(_COLOURS), strict=False):
        if scores.curves:
            label = f"{name}: area {scores.average_precision:.4f}"
            axes.plot(*scores.curves.precision_recall(), color=colour, label=label)
    _finish(axes, "Recall", "Precision")


def plot_mdl(axes: Axes, mdl: "pd.DataFrame") -> None:
    """Draw each class's description length, over its least, against the number of components."""
    for (name, rows), colour in zip(mdl.groupby("class"), _COLOURS, strict=False):
        axes.plot(
            rows["components"], rows["mdl"] - rows["mdl"].min(), "o-", color=colour, label=name
        )
    _finish(axes, "Gaussian components", "Description length above the least")


def plot_variance(axes: Axes, explained: Floats, kept: int) -> None:
    axes.plot(np.arange(len(explained)) + 1, explained.cumsum(), ".-", color=_COLOURS[0])
    axes.axvline(min(kept, len(explained)), color=_COLOURS[1], label="kept")
    _finish(axes, "Principal components", "Share of the variance")


def plot_search(axes: Axes, table: "pd.DataFrame") -> None:
    """Draw cross-validated AUC against the first setting, a line for each value of the others."""
    first, *others = table.columns[: list(table.columns).index("sensitivity")]
    names = [", ".join(f"{n} {table[n][row]}" for n in others) or "AUC" for row in table.index]
    lines = table.assign(line=names).groupby("line", sort=False)
    for (name, rows), colour in zip(lines, cycle(_COLOURS), strict=False):
        axes.plot(rows[first].astype(str), rows["auc"], "o-", color=colour, label=name)
    _finish(axes, first, "Cross-validated AUC")


def _finish(axes: Axes, x: str, y: str) -> None:
    axes.set(xlabel=x, ylabel=y)
    axes.grid(alpha=0.25)
    for text in axes.legend(fontsize="small", frameon=False).get_texts():
        text.set_parse_math(False)  # names are the user's
