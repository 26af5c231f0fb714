"""Fit the weights of the sorts of doubt in the standard errors of CRAE, CRVE and AVR.

    python recipes/doubts.py DATA

DATA is the folder of public data sets. It takes about 3 minutes on one core, and prints `WEIGHTS`
for `measurement/equivalents/doubts.py`. Run it again whenever the networks change.

Neither source of repeated photographs would do alone. GRAPE's visits are months apart, so they also
differ in magnification and by real change, which is fitted beside the weights and then dropped.
Simulated retakes of IDRiD, CHASE_DB1 and FIVES have no such change, but share their texture, and so
part of the fits' errors, which is fitted and dropped too. Neither source can tell those errors
from what it adds or shares, so they keep a weight of 1.
"""

import sys
from collections.abc import Iterator
from itertools import combinations, groupby
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from quality_faults import retaken
from quality_trials import of_moderate_size
from scipy.optimize import minimize

import retinal_vessels as rv
from retinal_vessels.arrays import AnyArray, Bytes
from retinal_vessels.measurement.equivalents import doubts
from retinal_vessels.quality.grade import REJECT

NAMES = ("crae", "crve", "avr")
_RETAKEN = {"IDRiD/centres/images/*": 8, "CHASE_DB1/*L.jpg": 1, "FIVES/Original/*": 2}  # steps
# What a variance of 0.001 between visits adds to each measure: of both kinds together, and apart.
_BETWEEN_VISITS = 0.001 * np.array([(1, 1, 0), (1, 1, 2)])
_RIDGE = 0.5  # on the logarithm of each weight, which draws it towards 1


class Shot(NamedTuple):
    """The measures' logarithms, their variances by sort of doubt (4, 3), and any other."""

    logs: AnyArray
    variances: AnyArray
    rest: AnyArray


def shot_of(image: Path | Bytes) -> Shot | None:
    """Analyse a photograph. None if it is rejected, or its trunks are not believed."""
    real, seen = doubts.variances_by_doubt, []

    def without_effect(*arguments: object) -> AnyArray:
        """Note the variances, and keep them from the errors, so no old weight plays a part."""
        seen.append(real(*arguments))
        return np.zeros_like(seen[-1])

    with patch.object(doubts, "variances_by_doubt", without_effect):
        row = rv.analyse(image, warn=False).row()
    if not seen or row["quality"] == REJECT:
        return None
    values, errors = (np.array([row[name + end] for name in NAMES]) for end in ("", "_error"))
    variances = seen[-1].sum(axis=0)
    values[variances.sum(axis=0) > doubts.LARGEST_ERROR**2] = np.nan
    return Shot(np.log(values), variances, (errors / values) ** 2)


def visits(data: Path) -> Iterator[list[Path]]:
    files = sorted(data.glob("GRAPE/*.jpg"))
    eyes = (list(own) for _, own in groupby(files, lambda file: file.stem.rpartition("_")[0]))
    return (own for own in eyes if len(own) > 1)


def retakes(data: Path) -> Iterator[list[Bytes]]:
    rng = np.random.default_rng(0)
    for pattern, step in _RETAKEN.items():
        for file in sorted(data.glob(pattern))[::step]:
            photograph = rv.Photograph(of_moderate_size(file))
            yield [retaken(photograph.pixels, photograph.fov, rng) for _ in range(2)]


def fit(eyes: list[tuple[bool, list[Shot]]]) -> AnyArray:
    """Return the likeliest weights. Each eye has its shots, and whether they are months apart."""
    pairs = [
        (a.logs - b.logs, a.variances + b.variances, a.rest + b.rest, apart, 2 / len(shots))
        for apart, shots in eyes
        for a, b in combinations(shots, 2)
    ]
    misses, variances, rest, apart, shares = map(np.array, zip(*pairs, strict=True))

    def surprise(logs: AnyArray) -> float:
        fitted, changes, (texture,) = np.split(np.exp(logs), [3, 5])
        weights = np.column_stack([np.where(apart, 1, texture), np.tile(fitted, (len(apart), 1))])
        total = np.einsum("pd,pdm->pm", weights, variances) + rest
        total += np.outer(apart, changes @ _BETWEEN_VISITS)
        each = np.nansum(np.log(total) + misses**2 / total, axis=1) / 2
        return shares @ each + _RIDGE * np.sum(np.log(fitted) ** 2)

    return np.append(1, np.exp(minimize(surprise, np.zeros(6)).x[:3]))


def main(data: Path) -> None:
    eyes = [
        (apart, list(filter(None, map(shot_of, images))))
        for apart, source in ((True, visits), (False, retakes))
        for images in source(data)
    ]
    print("WEIGHTS =", fit(eyes).round(2).tolist())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
