"""From pieces and stretches to the change of each vessel, and of the whole eye."""

from typing import Any

import numpy as np
import pandas as pd

from retinal_vessels.change.calibre import CalibreChange
from retinal_vessels.change.profiles import PairedProfiles
from retinal_vessels.change.result import VESSEL_COLUMNS, Piece
from retinal_vessels.change.tortuosity import Stretches
from retinal_vessels.tree.kinds import KIND_NAMES, TREES

# Calibre swings with the pulse by about this much, as a standard deviation, and all of one
# photograph's vessels are caught at one moment. No scatter among them can show that error.
_PULSE = 0.01
# Focus and pixel size change how all centrelines wind, by this much. From recipes/change.py.
FOCUS_ERROR = 0.0003
_LARGEST_ERROR = 25  # per cent; a vessel that is less sure is not listed
_FEWEST_VESSELS = 3  # whose disagreement gives a standard error
_CONTRASTS = {"artery": (0, 1, 0), "vein": (0, 0, 1), "ratio": (0, 1, -1)}  # over `KIND_NAMES`


def vessel_table(
    profiles: PairedProfiles, calibres: CalibreChange, stretches: Stretches, size: float, unit: str
) -> pd.DataFrame:
    """Return a row for each vessel. `size` is that of the first photograph's pixels in `unit`."""
    vessels, piece_vessel = np.unique(profiles.vessel, return_inverse=True)
    precision = np.bincount(piece_vessel, calibres.precision)
    change, calibre = (
        np.bincount(piece_vessel, calibres.precision * values) / precision
        for values in (calibres.change, calibres.calibre)
    )
    surest = pd.Series(calibres.precision).groupby(piece_vessel).idxmax().to_numpy()
    length = np.bincount(stretches.vessel, stretches.length, vessels.max() + 1)[vessels]
    before, after = (
        np.bincount(stretches.vessel, stretches.length * values, vessels.max() + 1)[vessels]
        / np.where(length > 0, length, np.nan)
        for values in (stretches.first, stretches.second)
    )
    y, x = profiles.mean.centre[surest].T
    columns = {
        "vessel": vessels,
        "kind": np.array(KIND_NAMES)[profiles.kind[surest]],
        "y": y,
        "x": x,
        "length": size * np.bincount(piece_vessel, profiles.length),
        "first_calibre": size * calibre * np.exp(-change / 2),
        "second_calibre": size * calibre * np.exp(change / 2),
        "change": 100 * np.expm1(change),
        "change_error": 100 * precision**-0.5,
        "first_tortuosity": before,
        "second_tortuosity": after,
        "tortuosity_change": 100 * (after / before - 1),
        "unit": unit,
    }
    table = pd.DataFrame(columns, columns=VESSEL_COLUMNS)
    return table[table["change_error"] < _LARGEST_ERROR].reset_index(drop=True)


def eye_numbers(
    vessels: pd.DataFrame, calibres: CalibreChange, stretches: Stretches
) -> tuple[dict[str, float], str]:
    """Return the changes that can be given with a standard error, and why others cannot."""
    enough = {kind: (vessels["kind"] == kind).sum() >= _FEWEST_VESSELS for kind in TREES}
    enough["ratio"] = all(enough.values())
    enough["tortuosity"] = len(np.unique(stretches.vessel)) >= _FEWEST_VESSELS
    estimates: dict[str, tuple[Any, Any]] = {
        name: (
            contrast @ calibres.by_kind,
            contrast @ calibres.covariance @ contrast + 2 * _PULSE**2,
        )
        for name, contrast in _CONTRASTS.items()
        if enough[name]
    }
    if enough["tortuosity"]:
        estimates["tortuosity"] = _tortuosity(stretches)
    numbers = {}
    for name, (change, variance) in estimates.items():
        numbers[f"{name}_change"] = float(100 * np.expm1(change))
        numbers[f"{name}_change_error"] = float(100 * np.exp(change) * variance**0.5)
    missing = ", ".join(f"{name}_change" for name in enough if not enough[name])
    return numbers, missing and f"{missing}: fewer than {_FEWEST_VESSELS} such vessels are matched"


def pieces(
    profiles: PairedProfiles, calibres: CalibreChange, listed: set[int], size: float
) -> list[Piece]:
    mean = profiles.mean
    return [
        Piece(int(vessel), line, size * offsets[seen], first[seen], second[seen])
        for vessel, line, offsets, first, second, seen in zip(
            profiles.vessel,
            profiles.lines.split(profiles.lines.points),
            mean.offsets,
            *calibres.pair,
            mean.counts > 0,
            strict=True,
        )
        if vessel in listed
    ]


def _tortuosity(stretches: Stretches) -> tuple[float, float]:
    """Return the mean log ratio by length, and its variance from how far vessels disagree."""
    changes = np.log(stretches.second / stretches.first)
    weights = stretches.length / stretches.length.sum()
    mean = weights @ changes
    by_vessel = np.bincount(stretches.vessel, weights * (changes - mean))
    return float(mean), float(by_vessel @ by_vessel) + FOCUS_ERROR**2
