"""How well the retina is found, told from other pictures, scaled and graded."""

import sys
from collections.abc import Iterable, Iterator
from functools import partial, reduce
from io import BytesIO
from operator import add
from pathlib import Path

import numpy as np
import pandas as pd
from common import TIMED_SIZES, Row, cases, centreline_f1, data, photograph, seconds
from PIL import Image

import retinal_vessels as rv
from retinal_vessels.anatomy.landmarks.api import find_landmarks
from retinal_vessels.arrays import Bytes, bounding_box
from retinal_vessels.evaluation.centrelines import count_centrelines
from retinal_vessels.photograph.fov import find_fov
from retinal_vessels.quality.grade import GRADES, REJECT

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
sys.path.append(str(Path(__file__).parents[1] / "recipes"))
from pages import LAYOUTS
from phantoms import dice
from quality_trials import TOLERANCES, trials

GRADED = {
    "DRIVE": "DRIVE/*/images/*",
    "STARE": "STARE/stare-images/*",
    "CHASE_DB1": "CHASE_DB1/*.jpg",
    "HRF": "HRF/images/*",
    "RIDB": "RIDB/*",
}
_ALSO_GRADED = {"FIVES": "FIVES/Original/*", "GAVE": "GAVE/images/*", "PAIRS": "PAIRS/*"}


def pages(step: int = 4) -> Iterator[Row]:
    """Set every `step`th photograph of two sets that trained nothing into each layout.

    Every other one is saved as JPEG, page and plain photograph alike.
    """
    photographs = [case.image for case in (cases("DRIVE/test") + cases("STARE"))[::step]]
    plain = [rv.segment(_saved(image, index)) for index, image in enumerate(photographs)]
    for layout in LAYOUTS:
        overlaps, errors, leaks = [], [], 0
        for index, (original, alone) in enumerate(zip(photographs, plain, strict=True)):
            page = layout(original)
            image = _saved(page.image, index)
            found = rv.segment(image)
            overlaps.append(dice(found.fov, page.placed(alone.fov)))
            errors.append(abs(found.mask[found.fov].mean() / alone.mask[alone.fov].mean() - 1))
            leaks += (found.fov & page.text).any()
        yield {
            "Layout": layout.__name__.replace("_", " "),
            "FOV Dice, median (worst)": f"{np.median(overlaps):.4f} ({min(overlaps):.4f})",
            "Density error, median (worst)": f"{np.median(errors):.1%} ({max(errors):.1%})",
            "Text in the FOV": f"{leaks} of {len(photographs)}",
        }


def refusals() -> Iterator[Row]:
    for name, patterns in {
        "Outer eyes and OCT scans": ["not_retina/*"],
        "Awkward retinas": ["hard/*", "unlabelled/*"],
        "Sets that it did not learn from": [
            *(GRADED[name] for name in ("DRIVE", "STARE", "RIDB")),
            *("GAVE/images/*", "DRIONS-DB/images/*", "AV-WIDE/images/*", "FIVES/Original/*"),
        ],
        "Sets that it learnt from in part": [
            *(GRADED[name] for name in ("CHASE_DB1", "HRF")),
            *("GRAPE/*", "PALM/images/*", "IDRiD/centres/images/*"),
        ],
    }.items():
        files = [file for pattern in patterns for file in data().glob(pattern)]
        refused = sum(not rv.Photograph(file).scene.is_retina for file in files)
        yield {"Pictures": name, "Taken for no retina": f"{refused} of {len(files)}"}


def wide_fields() -> Iterator[Row]:
    for name, from_eye in (("From the eye", True), ("The FOV's width", False)):
        scores, lines = [], []
        for case in cases("AV-WIDE"):
            width = rv.Photograph(case.image).fov_width
            settings = rv.PhotographSettings(diameter=None if from_eye else width)
            result = rv.segment(case.image, settings=settings)
            scores.append(rv.evaluate(result, case.labels))
            lines.append(count_centrelines(result.mask, case.labels, width / 270))
        yield {
            "Scale": name,
            "Dice": f"{reduce(add, scores).dice:.3f}",
            "Centreline F1": f"{centreline_f1(lines)[2]:.3f}",
        }


def locating_times() -> Iterator[Row]:
    def both(image: np.ndarray) -> None:
        eye = rv.Photograph(image)
        assert eye.fov.any() and eye.diameter

    row = {"Seconds": "Both networks, and choosing the FOV and the scale"}
    for size in TIMED_SIZES:
        image = photograph(size)[0]
        added = seconds(partial(both, image), 9) - seconds(partial(find_fov, image), 9)
        row[size] = f"{added:.3f}"
    yield row


def grades() -> Iterator[Row]:
    for name, pattern in (GRADED | _ALSO_GRADED).items():
        files = sorted(data().glob(pattern))
        yield _grades_of(name, map(rv.read_image, files))
        if name == "HRF":
            yield _grades_of("HRF, cut to 30°", map(_narrow_field, files))


def _grades_of(name: str, images: Iterable[Bytes]) -> Row:
    rows, passed = [], 0
    for image in images:
        rows.append(rv.analyse(image, warn=False).row())
        dimmed = np.rint(np.float32(0.4) * image).astype(np.uint8)
        passed += rv.analyse(dimmed, warn=False).quality.grade != REJECT
    table = pd.DataFrame(rows)
    return {
        "Set": name,
        **{f"`{grade}`": (table["quality"] == grade).sum() for grade in GRADES},
        "With a message": (table["message"] != "").sum(),
        "With an AVR": table["avr"].count(),
        "Not rejected at 40% brightness": f"{passed} of {len(table)}",
    }


def _narrow_field(file: Path) -> Bytes:
    """Cut a round field of 30° from one of 45°, as nearly centred on the disc as it can be."""
    whole = rv.Photograph(file)
    box = bounding_box(whole.fov)
    middle = np.array([(side.start + side.stop) / 2 for side in box])
    radius = min(round(whole.fov_width / 3), len(whole.fov) // 2)
    leeway = whole.fov_width / 2 - radius
    x = round(np.clip(find_landmarks(whole).disc[1], middle[1] - leeway, middle[1] + leeway))
    top = len(whole.fov) // 2 - radius
    square = whole.pixels[top : top + 2 * radius, x - radius : x + radius]
    down, across = np.ogrid[-radius:radius, -radius:radius]
    return square * (np.hypot(down, across) < radius)[..., None]


def awkward() -> Iterator[Row]:
    for folder in ("odd", "hard"):
        rows = pd.DataFrame(rv.analyse(f, warn=False).row() for f in data().glob(f"{folder}/*"))
        passed = rows[rows["quality"] != REJECT]
        silent = passed.loc[passed["message"] == "", "file"]
        yield {
            "Folder": folder,
            "Refused or rejected": len(rows) - len(passed),
            "With a message": len(passed) - len(silent),
            "Without one": ", ".join(sorted(silent)) or "none",
        }


def degraded() -> Iterator[Row]:
    """Degrade photographs of two sets that the grade did not learn from."""
    files = [*sorted(data().glob("GAVE/images/*"))[::2], *sorted(data().glob("RIDB/IM000003_*"))]
    rows = [(trial.eye.quality.grade, *np.abs(trial.changes)) for trial in trials(files)]
    table = pd.DataFrame(rows, columns=["grade", *TOLERANCES])
    for grade in GRADES:
        changes = table.loc[table["grade"] == grade, list(TOLERANCES)]
        within = changes <= list(TOLERANCES.values())
        yield {
            "Grade": f"`{grade}`",
            "Copies": len(changes),
            **{
                f"`{name}` within {limit:.0%}": f"{within[name].mean():.0%}"
                for name, limit in TOLERANCES.items()
            },
            "All three": f"{within.all(axis=1).mean():.0%}",
            "Any off by over 20%": f"{(changes > 0.2).any(axis=1).mean():.0%}",
        }


def _saved(image: np.ndarray, index: int) -> np.ndarray:
    if index % 2 == 0:
        return image
    Image.fromarray(image).save(stream := BytesIO(), "JPEG", quality=90)
    return np.array(Image.open(stream))
