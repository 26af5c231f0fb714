"""What the Train widget shows of the strokes, and of what a model has learnt from them."""

from typing import Any

import numpy as np

from retinal_vessels.arrays import Floats
from retinal_vessels.findings.values import Value
from retinal_vessels.io.labels import BACKGROUND, VESSEL
from retinal_vessels.plugin.controls import Fold, Text, fill, new_table
from retinal_vessels.plugin.features import describe
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.vessels.model import Model

METHOD_NAMES = {"svm": "SVM", "gmm": "GMM", "refine": "Refined network"}
_LONGEST_BAR = 8  # characters


def describe_model(model: Model[Any]) -> str:
    """Name a model by its method, its features, and what it learnt from."""
    text = METHOD_NAMES.get(model.method, model.method)
    if features := getattr(model.settings, "features", None):
        text += f" on {describe(features)}"
    if layers := model.card.get("layers"):
        text += f" and {', '.join(layers)}"
    if count := model.card.get("photographs"):
        text += f", from {count} photograph{'s' * (count != 1)}"
    return text


class PaintedCounts:
    """`text` counts the painted pixels of each class, on this photograph and on all."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self._job = stage, stage.side_job()
        self.text = Text()
        self._counts: dict[str, tuple[int, int]] = {}  # by the digest of the strokes
        self._counting: list[Value] = []

    def refresh(self) -> None:
        stage = self._stage
        everywhere = [entry.strokes for entry in stage.session.project().entries if entry.strokes]
        if uncounted := [strokes for strokes in everywhere if strokes.digest not in self._counts]:
            if uncounted != self._counting and not stage.job.busy:  # the result comes first
                self._counting = uncounted
                self._job.start(
                    lambda _: {one.digest: _count(one) for one in uncounted}, self._take, quiet=True
                )
            return
        self._counts = {strokes.digest: self._counts[strokes.digest] for strokes in everywhere}
        here = stage.eye.record["strokes"].value if stage.eye else None
        counts = self._counts.get(here.digest, (0, 0)) if here else (0, 0)
        text = "{:,} vessel, {:,} background pixels".format(*counts)
        if len(everywhere) > bool(here):
            totals = np.sum([self._counts[strokes.digest] for strokes in everywhere], axis=0)
            text += "; {:,} and {:,} in all".format(*totals)
        self.text.value = text

    def _take(self, counts: dict[str, tuple[int, int]]) -> None:
        self._counts, self._counting = self._counts | counts, []
        self.refresh()


class Learnt:
    """While its `fold` is open, `table` ranks the model's features. A click shows one."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self._job = stage, stage.side_job()
        self.table = new_table("How much the result depends on each feature. Click one to see it.")
        self._note = Text()
        self.fold = Fold("What it learnt", self._note)
        self._ranked: tuple[object, object] = None, None
        self._order: list[int] = []
        self.table.native.currentCellChanged.connect(lambda line, *_: self.show_feature(line))

    def refresh(self) -> None:
        stage = self._stage
        model: Any = stage.session.training.model
        target = stage.link.target
        if (
            not self.fold.is_open
            or stage.job.busy
            or self._ranked == (model, target and target.key)
        ):
            return
        self._ranked, self._order = (model, target and target.key), []
        fill(self.table, [], [])
        if not (target and hasattr(model, "importances")):
            self._note.value = "Train or load an SVM or a GMM to see which features matter."
            return
        self._note.value = "The features that matter here. Click one to see it."
        photograph = stage.session.eye(stage.link.current()[1]).photograph

        def finish(shares: Floats) -> None:
            self._order = np.argsort(-shares, kind="stable").tolist()
            bars = np.rint(_LONGEST_BAR * shares / (shares.max() or 1)).astype(int)
            names = model.feature_names
            rows = [(names[i], f"{shares[i]:.0%}", "█" * bars[i]) for i in self._order]
            fill(self.table, ["feature", "share", ""], rows)

        self._job.start(lambda _: model.importances(photograph), finish, quiet=True)

    def show_feature(self, line: int) -> None:
        """Show the feature in this line of the table as a layer."""
        if not 0 <= line < len(self._order):
            return
        model: Any = self._ranked[0]
        target, eye_id = self._stage.link.current()
        photograph, index = self._stage.session.eye(eye_id).photograph, self._order[line]

        def work(_: object) -> tuple[Floats, Floats]:
            image = model.feature_image(photograph, index)
            return image, np.quantile(image[::5, ::5][photograph.fov[::5, ::5]], [0.01, 0.995])

        def finish(found: tuple[Floats, Floats]) -> None:
            image, (low, high) = found
            if target.is_open:
                target.group.hide("vessels")  # which the next result shows again
                layer = target.group.show("feature", image, target.plane, contrast_limits=(0, 1))
                layer.contrast_limits_range = layer.contrast_limits = low, high + 1e-6
                self._stage.job.say(f"The layer shows: {model.feature_names[index]}.")

        self._job.start(work, finish)


def _count(strokes: Value) -> tuple[int, int]:
    labels = strokes.get()
    counts = np.bincount(labels[labels.view(bool)], minlength=BACKGROUND + 1)
    return int(counts[VESSEL]), int(counts[BACKGROUND])
