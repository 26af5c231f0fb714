"""The photographs of one eye, drawn in one frame so that a viewer can flick between them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from PIL import Image

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.arrays import AnyArray, Bytes
from retinal_vessels.change.api import compare
from retinal_vessels.change.result import Change
from retinal_vessels.progress import Progress
from retinal_vessels.study.visits.changes import Row, change_rows, comparisons_of
from retinal_vessels.study.visits.eyes import Eye, Shot

_MESH = 24  # cells a side, within each of which the map is taken as bilinear


class Fit(NamedTuple):
    """Puts a photograph into the middle of a frame of another size."""

    scale: float
    corner: AnyArray

    @classmethod
    def of(cls, shape: tuple[int, ...], frame: tuple[int, int]) -> "Fit":
        scale = min(np.divide(frame, shape[:2]))
        return cls(scale, (frame - scale * np.array(shape[:2]) + scale - 1) / 2)

    def into_frame(self, points: AnyArray) -> AnyArray:
        return points * self.scale + self.corner

    def from_frame(self, points: AnyArray) -> AnyArray:
        return (points - self.corner) / self.scale


class View(NamedTuple):
    """One photograph in the frame. It has a `change` if it could be aligned with the reference."""

    shot: Shot
    pixels: Bytes
    change: Change | None
    remark: str


@dataclass(frozen=True)
class AlignedVisits:
    """`fit` places the reference in the frame, and `rows` are the eye's rows of ``changes.csv``."""

    eye: Eye
    views: list[View]
    fit: Fit
    rows: list[Row]


def align(
    eye: Eye, load: Callable[[str], Analysis], frame: tuple[int, int], progress: Progress
) -> AlignedVisits:
    """Draw each photograph over the eye's reference. One that does not match is drawn as it is."""
    load, changes = lru_cache(2)(load), dict[tuple[str, str], Change]()
    known: dict[str, Row] = {}
    while (found := comparisons_of(eye, known)).wanted:
        for done, pair in enumerate(found.wanted):
            progress(done / len(found.wanted) / 2, f"Comparing {pair.second.file}")
            change = compare(load(pair.first.id), load(pair.second.id))
            changes[pair.first.file, pair.second.file], known[pair.key] = change, change.row()
    reference = (found.matching or eye.shots)[0]
    fit, views = Fit.of(load(reference.id).fov.shape, frame), []
    for done, shot in enumerate(eye.shots):
        progress((1 + done / len(eye.shots)) / 2, f"Aligning {shot.file}")
        photograph = load(shot.id)
        if photograph.original is None or photograph.record.error:
            continue
        pixels, matched = photograph.photograph.pixels, None
        place: Callable[[AnyArray], AnyArray] = Fit.of(pixels.shape, frame).from_frame
        if shot.file in found.rows:
            matched = changes[reference.file, shot.file]
            place = _through(fit, matched)
        remark = shot.unusable or found.mix_ups.get(shot.file) or (matched and matched.reason)
        views.append(View(shot, _resampled(pixels, place, frame), matched, remark or ""))
    return AlignedVisits(eye, views, fit, change_rows(found))


def _through(fit: Fit, change: Change) -> Callable[[AnyArray], AnyArray]:
    return lambda points: change.transform(fit.from_frame(points))


def _resampled(
    pixels: Bytes, place: Callable[[AnyArray], AnyArray], frame: tuple[int, int]
) -> Bytes:
    """Fill the frame from where `place` says that its y, x points lie in the photograph."""
    rows, columns = (np.unique(np.linspace(0, side, _MESH + 1).astype(int)) for side in frame)
    mesh = []
    for (top, bottom), (left, right) in product(pairwise(rows), pairwise(columns)):
        corners = np.array([(top, left), (bottom, left), (bottom, right), (top, right)])
        sources = place(corners - 0.5) + 0.5  # Pillow counts from a pixel's corner
        mesh.append(((left, top, right, bottom), sources[:, ::-1].ravel()))
    picture = Image.fromarray(pixels).convert("RGB")
    moved = picture.transform(frame[::-1], Image.Transform.MESH, mesh, Image.Resampling.BICUBIC)
    return np.asarray(moved)
