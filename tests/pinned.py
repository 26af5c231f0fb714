"""The numbers of a few eyes, which may change only together with `measure_version`.

Run this file, with RETINAL_VESSELS_DATA set, to pin them again after raising that version. The
eyes start from saved findings, since 8-bit networks round differently on different processors.
"""

import json
import math
import os
import sys
from pathlib import Path

import numpy as np
from skimage import data as samples

import retinal_vessels as rv
from retinal_vessels.anatomy.kinds.api import label_kinds
from retinal_vessels.measurement.settings import ALGORITHM_VERSION

FOLDER = Path(__file__).parent / "reference"
NUMBERS = FOLDER / "numbers.json"
TOLERANCE = 2e-3


def sample(_=None):
    with np.load(FOLDER / "sample.npz") as found:
        mask, fov, values = found["vessels"], found["fov"], found["artery_map"]
        landmarks = {"disc": tuple(found["disc"]), "fovea": tuple(found["fovea"])}
    kinds = label_kinds(values, mask)
    return rv.measure(mask, fov=fov, kinds=kinds, photograph=samples.retina(), **landmarks)


def bare_sample(_=None):
    with np.load(FOLDER / "sample.npz") as found:
        return rv.measure(found["vessels"][::2, ::2])


def small_expert(data):
    kinds = rv.read_kinds(data / "RITE/01_test.png")
    return rv.measure(
        kinds > 0,
        fov=data / "DRIVE/test/mask/01_test_mask.gif",
        disc=(260, 88, 39),
        fovea=(287, 283),
        kinds=kinds,
        photograph=data / "DRIVE/test/images/01_test.tif",
    )


def large_expert(data):
    kinds = rv.read_kinds(data / "HRF-AV/01_h_AVmanual.png")
    return rv.measure(
        kinds > 0,
        fov=data / "HRF/mask/01_h_mask.tif",
        disc=(1146, 2652, 181),
        fovea=(1216, 1825),
        kinds=kinds,
        photograph=data / "HRF/images/01_h.jpg",
    )


EYES = {eye.__name__: eye for eye in (sample, bare_sample, small_expert, large_expert)}


def numbers_of(measured):
    numbers = {name: v for name, v in measured.row().items() if not isinstance(v, str)}
    return {name: float(f"{v:.6g}") for name, v in numbers.items() if not math.isnan(v)}


def moved(before, after):
    """Return the columns whose numbers differ, with both values. New columns do not count."""
    return {
        name: (value, after.get(name))
        for name, value in before.items()
        if not math.isclose(value, after.get(name, math.nan), rel_tol=TOLERANCE, abs_tol=1e-9)
    }


def pin():
    data = Path(os.environ["RETINAL_VESSELS_DATA"])
    eyes = {name: numbers_of(measure(data)) for name, measure in EYES.items()}
    saved = json.loads(NUMBERS.read_text())
    changed = any(moved(numbers, eyes[name]) for name, numbers in saved["eyes"].items())
    if changed and saved["measure_version"] == ALGORITHM_VERSION:
        sys.exit("The numbers have changed. Raise ALGORITHM_VERSION first.")
    pinned = {"measure_version": ALGORITHM_VERSION, "eyes": eyes}
    NUMBERS.write_text(json.dumps(pinned, indent=1) + "\n")


if __name__ == "__main__":
    pin()
