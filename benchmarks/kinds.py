"""Arteries and veins on the sets that train nothing, their effect on AVR, and their cost."""

from collections.abc import Callable, Iterator
from functools import cache
from io import BytesIO

import numpy as np
from common import Row, data
from measurements import icc
from PIL import Image

import retinal_vessels as rv
from retinal_vessels.anatomy.kinds.api import artery_map, label_kinds
from retinal_vessels.anatomy.landmarks.api import find_landmarks
from retinal_vessels.arrays import Bytes, Mask, bounding_box
from retinal_vessels.evaluation.anatomy import score_kinds
from retinal_vessels.io.labels import read_kinds
from retinal_vessels.io.trees import ARTERY, VEIN
from retinal_vessels.photograph.resample import resize
from retinal_vessels.tree.tracing import trace_segments

SETS = {"GAVE": ("GAVE/images", "GAVE/av"), "RITE test": ("DRIVE/test/images", "RITE")}
NARROW = 30 / 45  # of an ordinary field's width
Labeller = Callable[[rv.Photograph, Mask, Bytes], Bytes | None]


@cache
def _eyes(name: str) -> list[tuple[rv.Photograph, Mask, Bytes]]:
    """Return each photograph, our vessels and the expert's kinds."""
    images, labels = (data() / folder for folder in SETS[name])
    eyes = []
    for path in sorted(images.iterdir()):
        picture, truth = rv.Photograph(path), read_kinds(labels / f"{path.stem}.png")
        eyes.append((picture.bare(), rv.segment(picture, warn=False).mask, truth))
    return eyes


def _kinds(picture: rv.Photograph, mask: Mask) -> Bytes | None:
    values = artery_map(picture).values
    segments = trace_segments(mask & picture.fov, picture.fov)
    return None if values is None else label_kinds(values, mask, segments)


def _without_vote(picture: rv.Photograph, mask: Mask, _: Bytes) -> Bytes:
    return mask * np.where(resize(artery_map(picture).values, mask.shape) > 127, ARTERY, VEIN)


def _as_jpeg(picture: rv.Photograph) -> rv.Photograph:
    Image.fromarray(picture.pixels).save(file := BytesIO(), "JPEG", quality=75)
    return rv.Photograph(np.array(Image.open(file)), fov=picture.fov)


def _green(picture: rv.Photograph) -> rv.Photograph:
    return rv.Photograph(picture.pixels[..., 1], fov=picture.fov)


def kinds() -> Iterator[Row]:
    labellers: dict[str, Labeller] = {
        "Our vessels": lambda picture, mask, _: _kinds(picture, mask),
        "The network alone, without the vote": _without_vote,
        "The expert's vessels": lambda picture, _, truth: _kinds(picture, truth > 0),
        "Saved as JPEG at quality 75": lambda picture, mask, _: _kinds(_as_jpeg(picture), mask),
        "The green channel alone": lambda picture, mask, _: _kinds(_green(picture), mask),
    }
    for title, label in labellers.items():
        row = {"Accuracy at coverage": title}
        for name in SETS:
            counts = [score_kinds(label(*eye), eye[2], eye[0].diameter) for eye in _eyes(name)]
            pixels, covered, right = np.sum(counts, axis=0)
            row[name] = f"{right / max(covered, 1):.3f} at {covered / pixels:.3f}"
        yield row


def kinds_narrow() -> Iterator[Row]:
    """GAVE, cut down to what a camera of 30° shows when it is aimed at the disc."""
    counts = []
    for picture, _, truth in _eyes("GAVE"):
        y, x, _ = find_landmarks(picture).disc
        rows, columns = np.indices(truth.shape)
        field = picture.fov & (np.hypot(rows - y, columns - x) < NARROW * picture.diameter / 2)
        box = bounding_box(field)
        narrow = rv.Photograph((picture.pixels * field[..., None])[box])
        found = _kinds(narrow, rv.segment(narrow, warn=False).mask)
        counts.append(score_kinds(found, (truth * field)[box], picture.diameter))
    pixels, covered, right = np.sum(counts, axis=0)
    yield {
        "Set": "GAVE, cut to 30° round the disc",
        "Accuracy at coverage": f"{right / covered:.3f} at {covered / pixels:.3f}",
    }


def kinds_avr() -> Iterator[Row]:
    ratios = []
    for picture, mask, truth in _eyes("GAVE"):
        found, values = find_landmarks(picture), artery_map(picture).values
        options = {"photograph": picture, "disc": found.disc, "fovea": found.fovea}
        ratios.append(
            [
                rv.measure(vessels, kinds=labels, **options).summary["avr"]
                for vessels in (mask, truth > 0)
                for labels in (label_kinds(values, vessels), truth)
            ]
        )
    for title, columns in (
        ("Both on our vessels", [0, 1]),
        ("Both on the expert's vessels", [2, 3]),
        ("Each on its own vessels", [0, 3]),
    ):
        pairs = np.array(ratios)[:, columns]
        pairs = pairs[np.isfinite(pairs).all(axis=1)]
        yield {
            "AVR on GAVE, our kinds against the expert's": title,
            "Eyes": f"{len(pairs)} of {len(ratios)}",
            "ICC": f"{icc(pairs):.2f}",
            "Mean difference": f"{(pairs[:, 0] - pairs[:, 1]).mean():+.3f}",
        }
