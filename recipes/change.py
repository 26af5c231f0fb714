"""Estimate `REFLEX_SD` in change/calibre.py: how far a tree's light reflex differs between visits.

    RETINAL_VESSELS_DATA=/path/to/data python recipes/change.py

Each of GRAPE's later visits is compared with the eye's first, with the reflex left free.
"""

import os
from itertools import groupby
from pathlib import Path

import numpy as np
from scipy.stats import median_abs_deviation

import retinal_vessels as rv
from retinal_vessels.change import calibre
from retinal_vessels.change.profiles import sample_profiles
from retinal_vessels.change.registration import register
from retinal_vessels.change.vessels import vessels_of


def main() -> None:
    calibre.REFLEX_SD = 1
    files, changes = sorted(Path(os.environ["RETINAL_VESSELS_DATA"], "GRAPE").iterdir()), []
    for _, visits in groupby(files, lambda file: file.stem.rpartition("_")[0]):
        analysed = [rv.analyse(file, warn=False) for file in visits]
        eyes = [vessels_of(eye) for eye in analysed if not eye.record.rejection]
        for later in eyes[1:]:
            profiles = sample_profiles(eyes[0], later, register(eyes[0], later).transform)
            changes.append(calibre.calibre_change(profiles, eyes[0].diameter).reflex[:2])
    print(f"REFLEX_SD = {median_abs_deviation(np.ravel(changes), scale='normal'):.2f}")


if __name__ == "__main__":
    main()
