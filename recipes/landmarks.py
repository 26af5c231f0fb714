"""Make the built-in model for the disc and the fovea.

    python recipes/landmarks.py DATA WORK_FOLDER -o default.rvm

The first round learns from the published labels. Its networks then label what those sets lack, and
three more sets. The second round goes on with all of that, and with simulated pictures that show no
retina. On one thread the result repeats. A run resumes from the checkpoints in WORK_FOLDER.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from landmark_split import is_held_out
from landmark_variety import Locating, Outlining
from not_retinas import not_a_retina
from scipy import ndimage

from retinal_vessels.anatomy.examples import AnatomyExample
from retinal_vessels.anatomy.landmarks.crops import LOCATOR, OUTLINER, Crop, covers
from retinal_vessels.anatomy.landmarks.disc import outline_near
from retinal_vessels.anatomy.landmarks.heat_maps import locate
from retinal_vessels.anatomy.landmarks.predictor import Predictor
from retinal_vessels.anatomy.landmarks.result import laterality_of
from retinal_vessels.anatomy.model import AnatomyModel
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.threads import limited_threads
from retinal_vessels.training.landmarks import network as architecture
from retinal_vessels.training.landmarks.eyes import Eye, read_eye
from retinal_vessels.training.landmarks.fine_tuning import graphs
from retinal_vessels.training.trainer import Schedule, seeded, train

FIRST = {
    LOCATOR: Schedule(steps=1400, learning_rate=6e-3, seed=1),
    OUTLINER: Schedule(steps=1200, learning_rate=6e-3, seed=2),
}
FIRST_SHARES = {
    LOCATOR: {"IDRiD centres": 0.58, "IDRiD discs": 0.07, "PALM": 0.35},
    OUTLINER: {"IDRiD discs": 0.25, "PALM": 0.75},
}
SECOND = {
    LOCATOR: Schedule(steps=2400, learning_rate=4e-3, seed=3),
    OUTLINER: Schedule(steps=2100, learning_rate=4e-3, seed=4),
}
SECOND_SHARES = {
    LOCATOR: {
        "IDRiD centres": 0.43,
        "PALM": 0.27,
        "GRAPE": 0.15,
        "HRF and FIVES": 0.08,
        "simulated": 0.07,
    },
    OUTLINER: {
        "IDRiD discs": 0.2,
        "PALM": 0.45,
        "IDRiD centres": 0.12,
        "GRAPE": 0.1,
        "HRF and FIVES": 0.05,
        "simulated": 0.08,
    },
}
SIMULATED = 300
SAME_EYE = 0.6  # the correlation of vessel patterns from which two photographs count as one

Sets = dict[str, list[Eye]]
Networks = dict[str, torch.nn.Module]


def published(data: Path) -> dict[str, list[AnatomyExample]]:
    """Return each set with its publisher's labels."""
    centres = pd.read_csv(data / "IDRiD/centres/centres.csv").itertuples()

    def outlined(folder: Path, laterality: str = "") -> list[AnatomyExample]:
        return [
            AnatomyExample(file, folder / "disc" / f"{file.stem}.png", laterality=laterality)
            for file in sorted(folder.glob("images/*"))
        ]

    return {
        "IDRiD centres": [
            AnatomyExample(
                data / "IDRiD/centres/images" / row.file,
                fovea=(row.fovea_y, row.fovea_x),
                disc_centre=(row.disc_y, row.disc_x),
            )
            for row in centres
        ],
        "IDRiD discs": outlined(data / "IDRiD/discs"),
        "PALM": outlined(data / "PALM", "left"),  # all but a very few
        "GRAPE": [
            AnatomyExample(file, laterality="right" if "_OD_" in file.name else "left")
            for file in sorted(data.glob("GRAPE/*"))
        ],
    }


def read_sets(data: Path) -> Sets:
    """Read what may be trained on. IDRiD has some photographs twice, so those are matched."""
    sets: Sets = {}
    held = []
    for name, examples in published(data).items():
        sets[name] = [read_eye(each) for each in examples if not is_held_out(each.image)]
        if name.startswith("IDRiD"):
            held += [_pattern(read_eye(each)) for each in examples if is_held_out(each.image)]
    patterns = np.array(held)
    for name in ("IDRiD centres", "IDRiD discs"):
        sets[name] = [eye for eye in sets[name] if (patterns @ _pattern(eye)).max() < SAME_EYE]
    others = [*sorted(data.glob("HRF/images/*")), *sorted(data.glob("FIVES/Original/*"))]
    return sets | {"HRF and FIVES": [read_eye(AnatomyExample(file)) for file in others]}


def _pattern(eye: Eye) -> np.ndarray:
    green = eye.pixels[::4, ::4, 1].astype(np.float32)
    detail = ndimage.gaussian_filter(green, 0.7) - ndimage.gaussian_filter(green, 2)
    detail = (detail * ndimage.minimum_filter(eye.fov[::4, ::4], 15)).ravel()
    return detail / np.linalg.norm(detail)


def mixed(sets: Sets, shares: dict[str, float]) -> tuple[list[Eye], list[float]]:
    """Return the eyes of some sets, and weights that give each set its share of the training."""
    eyes = [eye for name in shares for eye in sets[name]]
    return eyes, [share / len(sets[name]) for name, share in shares.items() for _ in sets[name]]


def first_round(sets: Sets, work: Path) -> Networks:
    with seeded(0):
        locator, outliner = architecture.locator(), architecture.outliner()
    task = Outlining(outliner, *mixed(sets, FIRST_SHARES[OUTLINER]))
    train(task, FIRST[OUTLINER], checkpoint=work / "outliner-1.checkpoint")
    task = Locating(locator, *mixed(sets, FIRST_SHARES[LOCATOR]))
    train(task, FIRST[LOCATOR], checkpoint=work / "locator-1.checkpoint")
    return {LOCATOR: locator, OUTLINER: outliner}


def model_labelled(eye: Eye, model: AnatomyModel) -> Eye:
    """Fill in the labels that an eye lacks, where the model is sure and agrees with the others."""
    predictor = Predictor(Photograph(eye.pixels, fov=eye.fov), model)
    wide = locate(predictor, Crop.whole(eye.fov))
    ((centre, radius, chance),) = wide.discs(1, 0)
    rough = outline_near(predictor, centre, radius, (1,)) if eye.disc_mask is None else None
    outline = rough and outline_near(predictor, *rough.circle(), (0.92, 1.08))
    if outline and outline.sureness > 2 and chance > 0.6:
        mask, (y, x, radius) = outline.draw(eye.fov)
        if eye.disc is None or np.hypot(*(eye.disc - (y, x))) < 0.3 * radius:
            eye = replace(eye, disc_mask=mask, disc=np.array([y, x]), radius=radius)
    if eye.fovea is None and eye.disc is not None:
        fovea, chances = wide.peak(wide.fovea)
        side = {"left": 1, "right": -1, "": 0}[laterality_of(eye.disc, fovea)]
        fits = 4 < np.hypot(*(fovea - eye.disc)) / eye.radius < 7.5 and eye.side in (0, side)
        if chances.sum() > 0.85 and side and fits:
            eye = replace(eye, fovea=fovea, side=side)
    if eye.disc is not None:
        far = np.linalg.norm(wide.places - eye.disc, axis=2) > 3 * eye.radius
        decoy, _ = wide.peak(wide.disc * far / wide.disc[far].max())
        if covers(eye.fov, decoy):
            eye = replace(eye, decoy=decoy)
    return eye


def second_round(sets: Sets, networks: Networks, work: Path) -> None:
    first = AnatomyModel("disc", graphs(networks))
    sets = {name: [model_labelled(eye, first) for eye in eyes] for name, eyes in sets.items()}
    sets["simulated"] = [not_a_retina(seed) for seed in range(SIMULATED)]
    outlined = {
        name: [eye for eye in eyes if eye.disc_mask is not None] for name, eyes in sets.items()
    }
    task = Outlining(networks[OUTLINER], *mixed(outlined, SECOND_SHARES[OUTLINER]))
    train(task, SECOND[OUTLINER], checkpoint=work / "outliner-2.checkpoint")
    task = Locating(networks[LOCATOR], *mixed(sets, SECOND_SHARES[LOCATOR]))
    train(task, SECOND[LOCATOR], checkpoint=work / "locator-2.checkpoint")


def pack(networks: Networks, sets: Sets) -> AnatomyModel:
    card = {
        "recipe": "landmarks",
        "data": {name: len(eyes) for name, eyes in sets.items()},
        "steps": {name: FIRST[name].steps + SECOND[name].steps for name in networks},
    }
    return AnatomyModel("disc", graphs(networks), card)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--output", "-o", type=Path, required=True)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    with limited_threads(1):
        sets = read_sets(arguments.data)
        networks = first_round(sets, arguments.work)
        second_round(sets, networks, arguments.work)
    pack(networks, sets).save(arguments.output)


if __name__ == "__main__":
    main()
