"""The disc, the fovea and the laterality, on photographs that trained nothing."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from runpy import run_path
from statistics import median

import numpy as np
from common import SIZES, Row, data, photograph, seconds

import retinal_vessels as rv
from retinal_vessels.anatomy.kinds.api import artery_map, label_kinds
from retinal_vessels.anatomy.landmarks.api import Landmarks, find_landmarks, laterality_of
from retinal_vessels.arrays import Mask
from retinal_vessels.evaluation.anatomy import score_anatomy
from retinal_vessels.io.anatomy_labels import open_anatomy
from retinal_vessels.io.datasets import Case

is_held_out = run_path(str(Path(__file__).parents[1] / "recipes/landmark_split.py"))["is_held_out"]


def in_grey(eye: rv.Photograph) -> Landmarks:
    return find_landmarks(rv.Photograph(eye.pixels[..., 1], fov=eye.fov))


def through_stop(eye: rv.Photograph, centre: tuple[float, ...], radius: float) -> Landmarks:
    """Find the landmarks as a camera with a smaller field would show them."""
    rows, columns = np.ogrid[: eye.fov.shape[0], : eye.fov.shape[1]]
    fov = eye.fov & (np.hypot(rows - centre[0], columns - centre[1]) < radius)
    return find_landmarks(rv.Photograph(eye.pixels * fov[..., None], fov=fov))


def held_out(name: str) -> list[Case]:
    return [case for case in open_anatomy(data() / name) if is_held_out(case.image_file)]


def discs() -> Iterator[Row]:
    for name, cases, find in (
        ("DRIONS-DB", open_anatomy(data() / "DRIONS-DB"), find_landmarks),
        ("DRIONS-DB, green channel alone", open_anatomy(data() / "DRIONS-DB"), in_grey),
        ("IDRiD, held out", held_out("IDRiD/discs"), find_landmarks),
        ("PALM, held out", held_out("PALM"), find_landmarks),
        ("AV-WIDE, ultra-wide field", open_anatomy(data() / "AV-WIDE"), find_landmarks),
    ):
        table = score_anatomy(cases, find, lambda _: None).per_image
        yield {
            "Disc": name,
            "Found": f"{table['disc_found'].sum():.0f} of {len(table)}",
            "Mean Dice": f"{table['disc_dice'].mean():.3f}",
            "Worst Dice": f"{table['disc_dice'].min():.3f}",
        }


def foveas() -> Iterator[Row]:
    for name, find in (("Colour", find_landmarks), ("Green channel alone", in_grey)):
        scores = score_anatomy(held_out("IDRiD/centres"), find, lambda _: None)
        errors = scores.per_image["fovea_error"]
        yield {
            "Fovea in IDRiD, held out": name,
            "Found": f"{errors.count()} of {len(errors)}",
            "Mean error": f"{errors.mean():.2%}",
            "Median": f"{errors.median():.2%}",
            "Worst": f"{errors.max():.1%}",
        }


def laterality() -> Iterator[Row]:
    sets: dict[str, tuple[list[Path], Callable[[str], bool]]] = {
        "CHASE_DB1": (sorted(data().glob("CHASE_DB1/*.jpg")), lambda name: name.endswith("R")),
        "GRAPE, held out": (
            [case.image_file for case in held_out("GRAPE")],
            lambda name: "_OD_" in name,
        ),
    }
    for name, (files, is_right) in sets.items():
        row: Row = {"Laterality told correctly": name}
        eyes = [(rv.Photograph(file), "right" if is_right(file.stem) else "left") for file in files]
        for column, find in (("Colour", find_landmarks), ("Green channel alone", in_grey)):
            row[column] = (
                f"{sum(find(eye).laterality == side for eye, side in eyes)} of {len(eyes)}"
            )
        yield row


def absences() -> Iterator[Row]:
    """Cut IDRiD's held-out photographs down to the macula, and down to the disc."""
    macula, disc, sides = [], [], []
    for case in held_out("IDRiD/centres"):
        eye = rv.Photograph(case.image_file)
        reach = 0.7 * float(np.hypot(*np.subtract(case.disc_centre, case.fovea)))
        macula.append(through_stop(eye, case.fovea, reach))
        disc.append(through_stop(eye, case.disc_centre, reach))
        sides.append(disc[-1].laterality == laterality_of(case.disc_centre, case.fovea))
    others = [find_landmarks(rv.Photograph(file)) for file in sorted(data().glob("not_retina/*"))]
    for name, found, right in (
        ("The macula alone", macula, ""),
        ("The disc alone", disc, f", of which {sum(sides)} correct"),
        ("Outer eyes and OCT scans", others, ""),
    ):
        yield {
            "Picture": name,
            "Number": len(found),
            "Given a disc": sum(each.disc is not None for each in found),
            "Given a fovea": sum(each.fovea is not None for each in found),
            "Given a laterality": f"{sum(bool(each.laterality) for each in found)}{right}",
        }


def anatomy_times() -> Iterator[Row]:
    """Time the disc, the fovea and the kinds of a photograph that has just been segmented."""
    row: Row = {"Seconds": "Disc, fovea, arteries and veins"}
    for size in SIZES:
        times = []
        for _ in range(4):
            picture = rv.Photograph(photograph(size)[0])
            times.append(seconds(partial(_find_anatomy, picture, rv.segment(picture).mask), 1))
        row[size] = f"{median(times[1:]):.2f}"
    yield row


def _find_anatomy(picture: rv.Photograph, vessels: Mask) -> None:
    find_landmarks(picture)
    label_kinds(artery_map(picture).values, vessels)
