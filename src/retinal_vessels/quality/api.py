"""Grading one photograph."""

from retinal_vessels.preprocess.photograph import Photograph
from retinal_vessels.quality.features import find_features
from retinal_vessels.quality.grade import GOOD, REJECT, USABLE, Quality
from retinal_vessels.quality.model import built_in_model

ALGORITHM_VERSION = 1  # rises whenever the same photograph gets another score
GOOD_FROM, USABLE_FROM = 0.65, 0.5
_WORTH_NAMING = 0.6  # of the worst fault's error
# The reason that is given for a fault, where that is not its own name.
_REASONS = {"movement": "blur", "haze": "blur", "small": "too small", "hidden": "part hidden"}


def grade_photograph(photograph: Photograph) -> Quality:
    model = built_in_model()
    errors = model.errors(find_features(photograph))
    score = round(float(model.chance_within_tolerance(model.total(list(errors.values())))), 3)
    if score >= GOOD_FROM:
        return Quality(GOOD, score)
    ranked = sorted(errors, key=lambda fault: float(errors[fault]), reverse=True)
    named = [fault for fault in ranked if errors[fault] >= _WORTH_NAMING * errors[ranked[0]]]
    reasons = dict.fromkeys(_REASONS.get(fault, fault) for fault in named)
    return Quality(USABLE if score >= USABLE_FROM else REJECT, score, tuple(reasons))
