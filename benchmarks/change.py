"""Whether `compare` finds the same eye, and the change that is there and no other."""

import sys
from collections.abc import Iterator
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import SIZES, Row, data, photograph, seconds
from repeatability import blurred, narrowed
from skimage.transform import SimilarityTransform, rescale, warp

import retinal_vessels as rv
from retinal_vessels.analysis.corrections import as_correction
from retinal_vessels.arrays import AnyArray, Bytes

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from visits import visit

CHANGES = ["artery_change", "vein_change", "ratio_change"]
EQUIVALENTS = ["crae", "crve", "avr"]
OTHER_PEOPLE = 500


@cache
def eyes_of(name: str) -> dict[str, list[Path]]:
    """Return a set's files by eye, in the order in which they were taken."""
    eyes: dict[str, list[Path]] = {}
    for file in sorted((data() / name).iterdir()):
        eye = file.stem.partition("_")[2] if name == "RIDB" else file.stem.rpartition("_")[0]
        eyes.setdefault(eye, []).append(file)
    return eyes


def measured(*images: Path | Bytes) -> list[rv.Analysis]:
    """Analyse photographs, and leave out those that are refused or rejected."""
    eyes = [rv.analyse(image, warn=False) for image in images]
    return [eye for eye in eyes if not (eye.record.refusal or eye.record.rejection)]


@cache
def comparisons(name: str) -> pd.DataFrame:
    """Compare each later photograph of an eye with its first."""
    rows = []
    for files in eyes_of(name).values():
        eyes = measured(*files) if len(files) > 1 else []
        for later in eyes[1:]:
            before, after = (pd.Series(eye.row())[EQUIVALENTS] for eye in (eyes[0], later))
            subtracted = 100 * (after.astype(float) / before.astype(float) - 1)
            rows.append({**rv.compare(eyes[0], later).row(), **subtracted})
    return pd.DataFrame(rows)


def change_retest() -> Iterator[Row]:
    for name in ("PAIRS", "RIDB"):
        table = comparisons(name)
        for change, equivalent in zip(
            [*CHANGES, "tortuosity_change"], [*EQUIVALENTS, ""], strict=True
        ):
            values, errors = table[change].dropna(), table[f"{change}_error"].dropna()
            yield {
                "Set": name,
                "Measure": f"`{change}`",
                "Pairs": f"{len(values)} of {len(table)}",
                "Root mean square": f"{root_mean_square(values):.2f}%",
                "Within 1.96 errors of zero": f"{(values.abs() < 1.96 * errors).mean():.0%}",
                "By subtracting CRAE, CRVE or AVR": (
                    f"{root_mean_square(table[equivalent]):.1f}%" if equivalent else ""
                ),
            }


def change_narrowing() -> Iterator[Row]:
    rows, blurred_rows = [], []
    for files in eyes_of("PAIRS").values():
        if len(eyes := measured(*files)) == 2:
            second = eyes[1].photograph
            narrow = narrowed(second.pixels, eyes[1].kinds, 0.95)
            rows.append(rv.compare(eyes[0], narrow).row())
            blurred_rows.append(rv.compare(eyes[0], blurred(narrow, second.fov_width)).row())
    for change, values in pd.DataFrame(rows)[CHANGES].items():
        soft = pd.DataFrame(blurred_rows)[change]
        yield {
            "Measure": f"`{change}`",
            "Pairs": values.count(),
            "Mean": f"{values.mean():+.2f}%",
            "Standard deviation": f"{values.std():.1f}%",
            "Also blurred by FOV/700": f"{soft.mean():+.2f} ± {soft.std():.1f}% ({soft.count()})",
        }


def change_simulated() -> Iterator[Row]:
    firsts = [simulated(seed=seed) for seed in range(6)]
    for kind in ("arteries", "veins"):
        later = (simulated(seed=seed, blur=1.3, turn=4, **{kind: 0.9}) for seed in range(6))
        table = pd.DataFrame([rv.compare(*two).row() for two in zip(firsts, later, strict=True)])
        yield {
            "Change": f"{kind.capitalize()} 10% narrower",
            "Eyes": len(table),
            **{f"`{n}`": f"{table[n].mean():+.1f} ± {table[n].std():.1f}%" for n in CHANGES},
        }


def simulated(**changes: Any) -> rv.Analysis:
    """Analyse a drawn eye. It is given its true kinds, which the network was not trained on."""
    image, kinds, _ = visit(**changes)
    eye = rv.analyse(image, overrule=True)
    true_kinds = as_correction("kinds", kinds, kinds.shape)
    return eye.with_record(eye.record.with_finding("kinds", correction=true_kinds))


def change_copies() -> Iterator[Row]:
    files = [
        files[0]
        for name, step in (("PAIRS", 5), ("GRAPE", 8), ("RIDB", 3))
        for files in list(eyes_of(name).values())[::step]
    ]
    rows: dict[str, list[Row]] = {title: [] for title in COPIES}
    for eye in (eye for file in files for eye in measured(file)):
        points = eye.measurements.points[["y", "x"]].to_numpy()
        for title, make in COPIES.items():
            pixels, places = make(eye, points)
            for copy in measured(pixels):
                change = rv.compare(eye, copy)
                y, x = np.rint(places).astype(int).clip(0, np.array(copy.fov.shape) - 1).T
                shown = copy.fov[y, x] & (np.abs(places - np.c_[y, x]).max(axis=1) < 1)
                misses = np.hypot(*(change.transform(points) - places)[shown].T)
                rows[title].append({**change.row(), "miss": misses.mean(), "worst": misses.max()})
    for title, found in rows.items():
        table = pd.DataFrame(found)
        changes = table[CHANGES].abs()
        yield {
            "Copy": title,
            "Same eye": f"{table['same_eye'].sum()} of {len(table)}",
            "Median change": f"{changes.stack().median():.2f}%",
            "Largest change": f"{changes.max().max():.2f}%",
            "Mean miss": f"{table['miss'].mean():.2f} px",
            "Largest miss": f"{table['worst'].max():.2f} px",
        }


def change_identity() -> Iterator[Row]:
    tables = {f"One eye, {name}": comparisons(name) for name in ("PAIRS", "RIDB", "GRAPE")}
    right_eyes, fellows = [], []
    for eyes in map(eyes_of, ("GRAPE", "PAIRS")):
        for name in (name for name in eyes if name.endswith("OD")):
            right = measured(eyes[name][0])
            right_eyes += right if name in list(eyes)[:36] else []
            if right and (left := eyes.get(name.replace("OD", "OS"))):
                mirrored = measured(rv.read_image(left[0])[:, ::-1])
                fellows += [rv.compare(right[0], eye).row() for eye in mirrored]
    others = list(combinations(right_eyes, 2))[:OTHER_PEOPLE]
    tables["Two people's right eyes"] = pd.DataFrame([rv.compare(*two).row() for two in others])
    tables["The mirrored fellow eye"] = pd.DataFrame(fellows)
    for title, table in tables.items():
        yield {
            "Pairs": title,
            "Taken for the same eye": f"{table['same_eye'].sum()} of {len(table)}",
            "`match`": f"{table['match'].min():.2f} to {table['match'].max():.2f}",
        }


def change_times() -> Iterator[Row]:
    large = photograph(SIZES[2])[0]
    for pair in (next(iter(eyes_of("PAIRS").values())), (large, large[::-1, ::-1])):
        first, second = measured(*pair)
        yield {
            "Photographs": "x".join(map(str, first.fov.shape[::-1])),
            "`compare` of two analysed eyes": f"{seconds(lambda: rv.compare(first, second)):.2f} s",  # noqa: B023
        }


def root_mean_square(values: pd.Series) -> float:
    return float(np.sqrt((values**2).mean()))


def turned(pixels: Bytes, points: AnyArray, degrees: float) -> tuple[Bytes, AnyArray]:
    centre = (np.array(pixels.shape[1::-1]) - 1) / 2
    turn = SimilarityTransform(translation=-centre) + SimilarityTransform(
        rotation=np.radians(degrees), translation=centre
    )
    picture = warp(pixels, turn.inverse, order=3, preserve_range=True)
    return np.rint(picture).astype(np.uint8), turn(points[:, ::-1])[:, ::-1]


def resized(pixels: Bytes, points: AnyArray, factor: float) -> tuple[Bytes, AnyArray]:
    picture = rescale(pixels, factor, channel_axis=2, preserve_range=True)
    factors = np.divide(picture.shape[:2], pixels.shape[:2])
    return np.rint(picture).astype(np.uint8), (points + 0.5) * factors - 0.5


def smaller_copy(eye: rv.Analysis, points: AnyArray) -> tuple[Bytes, AnyArray]:
    soft = blurred(eye.photograph.pixels, eye.photograph.fov_width)
    return turned(*resized(soft, points, 0.7), 5)


def narrow_field(eye: rv.Analysis, points: AnyArray, *, temporal: bool) -> tuple[Bytes, AnyArray]:
    """Cut out a round 30° field, at the disc's side of the photograph or away from it."""
    centre, radius = np.argwhere(eye.fov).mean(axis=0), eye.photograph.fov_width / 3
    towards_disc = np.sign(eye.disc.x - centre[1]) if eye.disc else 1
    centre[1] += radius / 2 * (-towards_disc if temporal else towards_disc)
    top, left = np.rint(centre - radius).astype(int).clip(0)
    y, x = np.ogrid[: eye.fov.shape[0], : eye.fov.shape[1]]
    pixels = eye.photograph.pixels * (np.hypot(y - centre[0], x - centre[1]) < radius)[..., None]
    cut = pixels[top : top + round(2 * radius), left : left + round(2 * radius)]
    return resized(cut, points - (top, left), 1.5)


COPIES = {
    "Blurred by FOV/700, shrunk to 70%, turned by 5°": smaller_copy,
    "Turned by 140°": lambda eye, points: turned(eye.photograph.pixels, points, 140),
    "A 30° field with the disc, enlarged": lambda *given: narrow_field(*given, temporal=False),
    "A 30° field away from the disc, enlarged": lambda *given: narrow_field(*given, temporal=True),
}
