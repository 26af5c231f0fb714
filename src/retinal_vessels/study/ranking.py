"""The main measures of a study, and which eyes a reviewer should look at first."""

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.findings.record import EXCLUDED, MIX_UP, NOT_FINISHED, UNSEEN
from retinal_vessels.study.results.strata import Strata
from retinal_vessels.study.storage.rows import Table

MAIN_MEASURES = {
    "avr": "AVR",
    "crae": "CRAE",
    "crve": "CRVE",
    "calibre_ratio": "calibre ratio",
    "median_calibre": "calibre",
    "density": "density",
    "median_tortuosity": "tortuosity",
    "fractal_dimension": "fractal dimension",
    "vessel_share": "vessel share",
}
LENGTHS = ("crae", "crve", "median_calibre")  # which can be compared only within one unit
_FEWEST_TO_COMPARE = 8
_OUTLIER = 3.5  # robust standard deviations from the median
_DEVIATIONS_PER_MAD = 1.4826


def outliers(table: Table) -> tuple[AnyArray, AnyArray]:
    """Return each eye's farthest distance from the others, and that measure if it is an outlier.

    The others are the eyes of its stratum that are not excluded.
    """
    farthest, names = np.zeros(len(table)), np.full(len(table), "", object)
    strata, counts = Strata(table), table.texts("review") != EXCLUDED
    for name, label in MAIN_MEASURES.items():
        values = table.numbers(name)
        for rows in strata.of(name).values():
            known = rows[~np.isnan(values[rows])]
            usual = values[known[counts[known]]]
            if len(usual) < _FEWEST_TO_COMPARE:
                continue
            robust_sd = _DEVIATIONS_PER_MAD * np.median(np.abs(usual - np.median(usual)))
            deviations = np.abs(values[known] - np.median(usual))
            distances = deviations / robust_sd if robust_sd else np.zeros(len(known))
            names[known[(distances > farthest[known]) & (distances > _OUTLIER)]] = label
            farthest[known] = np.maximum(farthest[known], distances)
    return farthest, names


def is_rejected(table: Table) -> AnyArray:
    """Say of each eye whether its quality is graded `reject`, as that of a refused one is too."""
    return table.texts("quality") == "reject"


def review_order(table: Table) -> AnyArray:
    """Return mix-ups first, and then the unseen: the rejected, those with a message, outliers.

    The others follow from the largest expected error, which their score stands for.
    """
    distances, names = outliers(table)
    messages = table.texts("message")
    waiting, doubtful = messages == NOT_FINISHED, messages != ""
    seen = table.texts("review") != UNSEEN
    mixed_up = np.array([MIX_UP in message for message in messages], bool)
    mixed_up &= table.texts("review") != EXCLUDED
    unusual = distances * (names != "")
    scores, passed = table.numbers("quality_score"), ~is_rejected(table)
    return np.lexsort((scores, -unusual, passed, ~doubtful, waiting, seen, ~mixed_up))
