"""The photographs and labels that `kinds.py` trains on."""

import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import IO

import numpy as np
import torch
from kinds_variety import other_cameras
from kinds_vote import Lesson, lesson
from scipy.spatial import KDTree
from scipy.special import expit, logit

import retinal_vessels as rv
from retinal_vessels.anatomy.kinds.links import find_links
from retinal_vessels.anatomy.kinds.network import run_network
from retinal_vessels.anatomy.kinds.pieces import MapReader, cut_pieces
from retinal_vessels.anatomy.kinds.vote import vote
from retinal_vessels.anatomy.model import AnatomyModel
from retinal_vessels.arrays import Bytes, Floats
from retinal_vessels.io.trees import ARTERY, BOTH, VEIN
from retinal_vessels.progress import silent
from retinal_vessels.training.kinds.targets import (
    STORED_DIAMETER,
    kinds_image,
    targets_from_labels,
    targets_from_weights,
)
from retinal_vessels.training.patches import TrainingImage
from retinal_vessels.tree.tracing import trace_segments

VESSEL_MODEL = "7a472f9:src/retinal_vessels/methods/network/default.rvm"
SURE = (0.7, 0.95)  # a model's label counts for nothing below the first, and fully from the second
CPU = torch.device("cpu")


@dataclass(frozen=True)
class Eye:
    """A photograph at the scale of a training image, and its vessel probability from 0 to 255."""

    pixels: Bytes
    fov: Bytes
    vessels: Bytes

    @property
    def photograph(self) -> rv.Photograph:
        settings = rv.PhotographSettings(diameter=STORED_DIAMETER, vessels="dark")
        return rv.Photograph(self.pixels, fov=self.fov > 0, settings=settings)


def unlabelled_files(data: Path) -> list[Path]:
    visits = groupby(sorted((data / "GRAPE").iterdir()), lambda path: path.stem.rsplit("_", 1)[0])
    return [
        *(next(paths) for _, paths in visits),
        *sorted((data / "CHASE_DB1").glob("*.jpg")),
        *sorted((data / "FIVES" / "Original").iterdir()),
        *sorted((data / "IDRiD" / "centres" / "images").iterdir())[1::6],
        *sorted((data / "PALM" / "images").glob("N*"))[::8],
    ]


def kept(path: Path, compute: Callable[[], Bytes]) -> Bytes:
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        np.save(path, compute())
    return np.load(path, mmap_mode="c")


def vessel_model(work: Path) -> rv.Model:
    """Return the first release's vessel network, which later ones must not replace here."""
    path = work / "vessels.rvm"
    path.write_bytes(
        subprocess.check_output(["git", "show", VESSEL_MODEL], cwd=Path(__file__).parent)
    )
    return rv.load_model(path)


def seen(pixels: Bytes, fov: Bytes, vessels: rv.Model) -> Bytes:
    """Return the five planes of an `Eye`."""
    probability = vessels.predict(Eye(pixels, fov, fov).photograph, silent) * (fov > 0)
    return np.dstack([pixels, fov, np.rint(255 * probability).astype(np.uint8)])


def eye_of(planes: Bytes) -> Eye:
    return Eye(planes[..., :3], planes[..., 3], planes[..., 4])


def expert_planes(data: Path, work: Path) -> Iterator[Bytes]:
    """Yield colour, FOV and targets for each photograph of HRF, as (h, w, 7)."""
    for path in sorted((data / "HRF" / "images").iterdir()):

        def prepare(path: Path = path) -> Bytes:
            working = rv.Photograph(path).working(STORED_DIAMETER)
            lit = rv.read_image(data / "HRF-AV" / f"{path.stem}_AVmanual.png") > 127
            kinds = lit @ np.uint8([ARTERY, BOTH, VEIN])
            return np.dstack([working.pixels, working.fov, *targets_from_labels(working, kinds)])

        yield kept(work / "experts" / f"{path.stem}.npy", prepare)


def unlabelled_eyes(data: Path, work: Path, vessels: rv.Model) -> Iterator[Eye]:
    for path in unlabelled_files(data):

        def prepare(path: Path = path) -> Bytes:
            working = rv.Photograph(path).working(STORED_DIAMETER)
            return seen(working.pixels, working.fov.view(np.uint8), vessels)

        yield eye_of(kept(work / "eyes" / f"{path.stem}.npy", prepare))


def targets_of(planes: Bytes) -> Bytes:
    return np.moveaxis(planes[..., 4:], 2, 0)


def vote_lessons(
    experts: list[Bytes], model: AnatomyModel, diameter: int, vessels: rv.Model, work: Path
) -> Iterator[Lesson]:
    """Show the network HRF through other cameras, so that the vote learns from real mistakes.

    One view has the expert's mask. The other has the vessel network's, at three thresholds.
    """
    for number, upright in enumerate(experts):
        for view, planes in enumerate((upright, np.rot90(upright))):
            rng = np.random.default_rng([number, view])
            pixels, fov, targets = altered(planes, rng), planes[..., 3], targets_of(planes)
            values = run_network(Eye(pixels, fov, fov).photograph.working(diameter), model).values
            masks = [targets[2] > 100]
            if view:
                path = work / "altered" / f"{number}.npy"
                eye = eye_of(kept(path, partial(seen, pixels, fov, vessels)))
                masks = [eye.vessels > threshold for threshold in (90, 128, 190)]
            yield from (lesson(values, mask, fov > 0, targets, rng) for mask in 3 * masks)


def altered(planes: Bytes, rng: np.random.Generator) -> Bytes:
    height, width = planes.shape[:2]
    square = torch.zeros(1, 4, *[max(height, width)] * 2)
    square[0, :, :height, :width] = torch.tensor(planes[..., :4].copy()).permute(2, 0, 1)
    colour = other_cameras(square[:, :3] / 255, square[:, 3:], rng)[0, :, :height, :width]
    return (255 * colour).round().byte().permute(1, 2, 0).contiguous().numpy()


def two_view_logits(eye: Eye, model: AnatomyModel, diameter: int) -> Floats:
    """Return the artery map's logits, as the mean of two views of the photograph."""
    mirrored = Eye(*(x.swapaxes(0, 1).copy() for x in (eye.pixels, eye.fov, eye.vessels)))
    first, second = (
        run_network(x.photograph.working(diameter), model).values for x in (eye, mirrored)
    )
    return logit((np.array([first, second.T]) + 0.5) / 256).mean(axis=0)


def model_labels(eye: Eye, model: AnatomyModel, diameter: int) -> Bytes:
    return voted_labels(eye, two_view_logits(eye, model, diameter), model)


def voted_labels(eye: Eye, logits: Floats, model: AnatomyModel) -> Bytes:
    """Return a training image's targets, from an artery map's logits and the vote."""
    values = np.rint(255 * expit(logits)).astype(np.uint8)
    mask = eye.vessels > 127
    pieces = cut_pieces(trace_segments(mask, eye.fov > 0), MapReader(values, mask.shape))
    belief, pair = vote(find_links(pieces), model.parts)
    left, right = (pieces.mean(side) for side in pieces.sides.T)
    opposed = (left * right < 0) & (np.abs(left - right) > 1.5)
    belief[opposed | (pair > -1.5)] = 0  # perhaps two vessels that touch

    points = KDTree(pieces.lines.points, balanced_tree=False)
    nearest = pieces.lines.owner[points.query(np.argwhere(mask))[1]]
    artery, vein = np.zeros((2, *mask.shape), np.float32)
    artery[mask], vein[mask] = (
        np.interp(expit(x), SURE, (0, 1))[nearest] for x in (belief, -belief)
    )
    return targets_from_weights(artery, vein, eye.vessels * mask / np.float32(255))


def model_labelled_images(
    eyes: Iterator[Eye], model: AnatomyModel, diameter: int, folder: Path, scratch: IO[bytes]
) -> Iterator[TrainingImage]:
    for number, eye in enumerate(eyes):
        targets = kept(folder / f"{number}.npy", partial(model_labels, eye, model, diameter))
        if source := kinds_image(eye.pixels, eye.fov > 0, targets, scratch, CPU):
            yield source
