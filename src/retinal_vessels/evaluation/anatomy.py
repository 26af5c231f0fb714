"""Scoring the disc, the fovea, and arteries and veins against a data set's labels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from retinal_vessels.anatomy.kinds.api import artery_map, label_kinds
from retinal_vessels.anatomy.landmarks.api import (
    Landmarks,
    circle_of,
    find_landmarks,
    laterality_of,
)
from retinal_vessels.anatomy.model import AnatomyModelLike, load_anatomy_model
from retinal_vessels.arrays import Bytes, Mask
from retinal_vessels.errors import InputError, require_size
from retinal_vessels.io.anatomy_labels import load_disc
from retinal_vessels.io.datasets import Case
from retinal_vessels.io.labels import read_kinds
from retinal_vessels.io.tables import write_table
from retinal_vessels.io.trees import ARTERY, VEIN
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.progress import Progress, silent, tracked
from retinal_vessels.tree.tracing import trace_segments
from retinal_vessels.vessels.api import ModelLike, segment
from retinal_vessels.vessels.registry import DEFAULT_MODEL, load_model

TOLERANCE = 1 / 270  # of the FOV's width, which is 2 pixels on DRIVE
PROTOCOL = (
    "a missed disc has Dice 0; errors are distances over the FOV's width, for what was found; "
    "kinds are pooled along the labels' centrelines, within 1/270 of the FOV's width"
)
_MEANS = ("disc_found", "disc_dice", "disc_error", "fovea_found", "fovea_error", "laterality")

FindLandmarks = Callable[[Photograph], Landmarks]
FindKinds = Callable[[Photograph], Bytes | None]


class KindCounts(NamedTuple):
    """The labels' centreline pixels, those that were given a kind, and those given their own."""

    pixels: int
    covered: int
    right: int


@dataclass(frozen=True)
class AnatomyScores:
    """A table with a row for each photograph. A cell is empty where there is no such label."""

    per_image: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        """Return each score's value, and the number of photographs that it rests on."""
        table, rows = self.per_image, []
        for name in (name for name in _MEANS if name in table):
            rows.append((name, table[name].mean(), table[name].count()))
            if name == "disc_dice":
                rows.append(("worst_disc_dice", table[name].min(), table[name].count()))
        if "kinds_pixels" in table:
            pixels, covered, right = (table[f"kinds_{name}"].sum() for name in KindCounts._fields)
            count = table["kinds_pixels"].count()
            rows.append(("kinds_accuracy", right / covered if covered else math.nan, count))
            rows.append(("kinds_coverage", covered / pixels if pixels else math.nan, count))
        return pd.DataFrame(rows, columns=["score", "value", "photographs"]).assign(
            protocol=PROTOCOL
        )

    def save(self, folder: Path) -> None:
        write_table(folder / "anatomy_summary.csv", self.summary())
        write_table(folder / "anatomy_per_image.csv", self.per_image)


def evaluate_anatomy(
    cases: Sequence[Case],
    *,
    model: ModelLike = DEFAULT_MODEL,
    disc_model: AnatomyModelLike = DEFAULT_MODEL,
    kinds_model: AnatomyModelLike = DEFAULT_MODEL,
    progress: Progress = silent,
) -> AnatomyScores:
    """Score the disc, the fovea, and arteries and veins, for the cases that have such labels.

    Take the cases from `open_anatomy`. Kinds are given to the vessels that `model` finds.
    """
    model, kinds_model = load_model(model), load_anatomy_model(kinds_model, "kinds")
    landmarks = partial(find_landmarks, model=load_anatomy_model(disc_model, "disc"))

    def kinds(photograph: Photograph) -> Bytes | None:
        if (values := artery_map(photograph, kinds_model).values) is None:
            return None
        mask = segment(photograph, model, warn=False).mask
        return label_kinds(values, mask, trace_segments(mask, photograph.fov))

    return score_anatomy(cases, landmarks, kinds, progress)


def score_anatomy(
    cases: Sequence[Case],
    landmarks: FindLandmarks,
    kinds: FindKinds,
    progress: Progress = silent,
) -> AnatomyScores:
    """Score what the two functions find, for the cases that have such labels."""
    labelled = [case for case in cases if case.has_landmarks or case.kinds_file]
    if not labelled:
        raise InputError(
            "No photograph has labels of its disc, its fovea, or its arteries and veins."
        )
    rows = []
    for case in tracked(labelled, progress, "Scoring anatomy"):
        row: dict[str, Any] = {"image": case.name, "folder": case.folder}
        photograph = Photograph(case.image_file)
        try:
            if case.has_landmarks:
                row |= _score_landmarks(landmarks(photograph), case, photograph)
            if case.kinds_file:
                truth = read_kinds(case.kinds_file)
                require_size("the artery-vein labels", truth, photograph.fov.shape)
                counts = score_kinds(kinds(photograph), truth, photograph.diameter)
                row |= {f"kinds_{name}": count for name, count in counts._asdict().items()}
        except InputError as error:
            raise InputError(f"{case.name}: {error}") from None
        rows.append(row)
    return AnatomyScores(pd.DataFrame(rows))


def score_kinds(kinds: Bytes | None, truth: Bytes, diameter: float) -> KindCounts:
    """Give each centreline pixel of the true arteries and veins the nearest kind within reach.

    Crossings count on neither side. `diameter` is the FOV's width.
    """
    from scipy.spatial import KDTree
    from skimage.morphology import skeletonize

    points = np.argwhere(skeletonize(truth == ARTERY) | skeletonize(truth == VEIN))
    if kinds is None:
        return KindCounts(len(points), 0, 0)
    require_size("the predicted arteries and veins", kinds, truth.shape)
    marked = np.argwhere((kinds == ARTERY) | (kinds == VEIN))
    reach = TOLERANCE * diameter + 1e-9
    distances, nearest = KDTree(marked).query(points, distance_upper_bound=reach)
    covered = np.isfinite(distances)
    given = kinds[tuple(marked[np.asarray(nearest)[covered]].T)]
    right = given == truth[tuple(points[covered].T)]
    return KindCounts(len(points), len(right), int(right.sum()))


def disc_dice(found: Mask | None, truth: Mask) -> float:
    """Return the overlap of two discs: 0 for a miss, and 1 for finding none where there is none."""
    if found is None or not found.any():
        return float(not truth.any())
    require_size("the predicted disc", found, truth.shape)
    total = np.count_nonzero(found) + np.count_nonzero(truth)
    return 2 * np.count_nonzero(found & truth) / total


def _score_landmarks(found: Landmarks, case: Case, photograph: Photograph) -> dict[str, float]:
    scores, disc = {}, case.disc_centre
    if case.disc_file:
        truth = load_disc(case.disc_file, photograph.fov.shape, "the disc mask")
        scores["disc_dice"] = disc_dice(found.disc_mask, truth)
        disc = disc or (circle_of(truth)[:2] if truth.any() else None)
    for name, given, true in (("disc", found.disc, disc), ("fovea", found.fovea, case.fovea)):
        if true:
            _require_near(name, true, photograph.fov.shape)
            scores[f"{name}_found"] = float(given is not None)
        if true and given:
            scores[f"{name}_error"] = math.dist(given[:2], true) / photograph.diameter
    if side := laterality_of(disc, case.fovea):
        scores["laterality"] = float(found.laterality == side)
    return scores


def _require_near(name: str, point: tuple[float, float], shape: tuple[int, ...]) -> None:
    if not all(-0.1 * side < at < 1.1 * side for at, side in zip(point, shape, strict=True)):
        raise InputError(
            f"The labelled {name}, at x={point[1]:g} and y={point[0]:g}, lies outside the "
            f"photograph, which is {shape[1]}x{shape[0]}. Give it in this photograph's pixels."
        )
