"""Estimate the two fitted numbers of `compare`, from GRAPE.

    RETINAL_VESSELS_DATA=/path/to/data python recipes/change.py

`REFLEX_SD` is how far a tree's light reflex differs between an eye's first visit and a later one,
when it is left free. `FOCUS_ERROR` is the change in tortuosity between a first visit and a blurred,
smaller copy of it, beyond what the scatter of its vessels explains.
"""

import os
from itertools import groupby
from pathlib import Path

import numpy as np
from scipy.stats import median_abs_deviation
from skimage.filters import gaussian
from skimage.transform import rescale

import retinal_vessels as rv
from retinal_vessels.change import calibre, summary
from retinal_vessels.change.profiles import sample_pairs
from retinal_vessels.change.registration import register
from retinal_vessels.change.vessels import vessels_of


def reflex_changes(first: rv.Analysis, second: rv.Analysis) -> list[float]:
    before, after = vessels_of(first), vessels_of(second)
    profiles = sample_pairs(before, after, register(before, after).transform)
    return list(calibre.calibre_change(profiles, before.diameter).reflex[1:])


def unexplained_variance(eye: rv.Analysis, random: np.random.Generator) -> float:
    sigma = random.uniform(0, eye.photograph.diameter / 500)
    soft = gaussian(eye.photograph.pixels, sigma, channel_axis=2)
    copy = rescale(soft, random.uniform(0.7, 1), channel_axis=2)
    row = rv.compare(eye, np.rint(255 * copy).astype(np.uint8)).row()
    return (row["tortuosity_change"] ** 2 - row["tortuosity_change_error"] ** 2) / 100**2


def main() -> None:
    calibre.REFLEX_SD, summary.FOCUS_ERROR = 1, 0
    files = sorted(Path(os.environ["RETINAL_VESSELS_DATA"], "GRAPE").iterdir())
    reflexes, variances, random = [], [], np.random.default_rng(0)
    for _, visits in groupby(files, lambda file: file.stem.rpartition("_")[0]):
        analysed = [rv.analyse(file, warn=False) for file in visits]
        eyes = [eye for eye in analysed if not eye.record.rejection]
        reflexes += [change for later in eyes[1:] for change in reflex_changes(eyes[0], later)]
        variances += [unexplained_variance(first, random) for first in eyes[:1]]
    print(f"REFLEX_SD = {median_abs_deviation(reflexes, scale='normal'):.2f}")
    print(f"FOCUS_ERROR = {np.sqrt(np.nanmean(variances)):.4f}")


if __name__ == "__main__":
    main()
