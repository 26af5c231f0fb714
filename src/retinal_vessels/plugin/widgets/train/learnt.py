"""What the Train widget shows of the strokes, and of what a model has learnt from them."""

from typing import Any

import numpy as np

from retinal_vessels.findings.values import Value
from retinal_vessels.io.labels import BACKGROUND, VESSEL
from retinal_vessels.plugin.controls.fields import Text
from retinal_vessels.plugin.controls.layout import Fold
from retinal_vessels.plugin.controls.table import TextTable
from retinal_vessels.plugin.stage.features import describe
from retinal_vessels.plugin.stage.jobs import background, job
from retinal_vessels.plugin.stage.stage import Part, Stage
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


class PaintedCounts(Part):
    """`text` counts the painted pixels of each class, on this photograph and on all."""

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage)
        self.text, self._counted = Text(), object()
        self._counts: dict[Value, tuple[int, int]] = {}

    @job
    async def follow(self) -> None:
        eye, entries = self.stage.eye, self.link.session.project().entries
        here = eye.record["strokes"].value if eye else None
        everywhere = [entry.strokes for entry in entries if entry.strokes]
        if self._counted == (here, everywhere) or self.stage.job.busy:  # the result comes first
            return
        self._counted, known = (here, everywhere), self._counts
        self._counts = counts = await background(
            lambda: {strokes: known.get(strokes) or _count(strokes) for strokes in everywhere}
        )
        painted = counts.get(here, (0, 0)) if here else (0, 0)
        self.text.value = "{:,} vessel, {:,} background pixels".format(*painted)
        if len(everywhere) > bool(here):
            totals = np.sum([counts[strokes] for strokes in everywhere], axis=0)
            self.text.value += "; {:,} and {:,} in all".format(*totals)


class Learnt(Part):
    """While its `fold` is open, `table` ranks the model's features. A click shows one."""

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage)
        self.table = TextTable(
            "How much the result depends on each feature. Click one to see it.", self.show_feature
        )
        self._note = Text()
        self.fold = Fold("What it learnt", self._note)
        self._ranked: tuple[Any, object] = None, None  # the model, and the photograph
        self._order: list[int] = []

    @job
    async def follow(self) -> None:
        model: Any = self.link.session.training.model
        target = self.link.target
        due = model, target and target.key
        if not self.fold.is_open or self.stage.job.busy or self._ranked == due:
            return
        self._ranked = due
        self.job.drop()
        self.table.fill()
        if not (target and hasattr(model, "importances")):
            self._note.value = "Train or load an SVM or a GMM to see which features matter."
            return
        self._note.value = "The features that matter here. Click one to see it."
        shares = await background(model.importances, self.link.current()[1].photograph)
        self._order = np.argsort(-shares, kind="stable").tolist()
        bars = np.rint(_LONGEST_BAR * shares / (shares.max() or 1)).astype(int)
        rows = [(model.feature_names[i], f"{shares[i]:.0%}", "█" * bars[i]) for i in self._order]
        self.table.fill(["feature", "share", ""], rows)

    @job
    async def show_feature(self, line: int) -> None:
        """Show the feature in this line of the table as a layer."""
        (target, eye), model, index = self.link.current(), self._ranked[0], self._order[line]
        image = await background(model.feature_image, eye.photograph, index)
        low, high = np.quantile(image[::9, ::9][eye.fov[::9, ::9]], [0.01, 0.995])
        if target.is_open:
            target.group.hide("vessels")  # which the next result shows again
            target.show("feature", image, (low, high))
            self.status.say(f"The layer shows: {model.feature_names[index]}.")


def _count(strokes: Value) -> tuple[int, int]:
    labels = strokes.get()
    return int(np.count_nonzero(labels == VESSEL)), int(np.count_nonzero(labels == BACKGROUND))
