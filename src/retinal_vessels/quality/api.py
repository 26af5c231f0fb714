"""Grading one eye, by the error that its measurements can be expected to have."""

import math
from collections.abc import Iterator

from retinal_vessels.quality.features import Features
from retinal_vessels.quality.flaws import EVERYTHING
from retinal_vessels.quality.found import Found
from retinal_vessels.quality.grade import GOOD, REJECT, USABLE, Quality
from retinal_vessels.quality.model import built_in_weights, fault_errors

ALGORITHM_VERSION = 2  # rises whenever the same findings get another grade
GOOD_FROM, USABLE_FROM = 0.65, 0.5
DOUBTFUL_TRUNKS, FEW_VESSELS = "doubtful trunks", "few vessels found"
# Errors are relative.
_HALF_SCORE = 0.15  # well beyond the 10% by which healthy people differ
_TOLERANCE = 0.05 / 0.675  # the standard deviation that moves half of all eyes by 5% or more
_MOST_DOUBT = 0.1  # that standard errors count for; alone they reject no eye, whose density holds
_USUAL = 0.05  # for an eye without standard errors
_SHORT = 1.5  # discs of vessel in a square of one disc: half of what is usual
_SPOILT = 0.3  # for what spoils every column
_DARKEST = 6  # grey levels of green, at which a thin vessel is less than one level deep
_MOST_HIDDEN = 1 / 3  # of the field
_WORTH_NAMING = 0.6  # of the worst error
# The reason that is given for a fault, where that is not its own name.
_REASONS = {"movement": "blur", "haze": "blur", "small": "too small", "hidden": "part hidden"}


def grade_eye(found: Found) -> Quality:
    from retinal_vessels.quality.checks import find_flaws

    flaws, own = find_flaws(found), _standard_error(found)
    errors = _of_faults(found.features, found.vessel_length)
    errors |= {flaw.name: _SPOILT for flaw in flaws if flaw.spoils == EVERYTHING}
    expected = math.hypot(*errors.values(), _MOST_DOUBT if flaws else own or _USUAL)
    score = round(_HALF_SCORE / (_HALF_SCORE + expected), 3)
    if score >= GOOD_FROM:
        return Quality(GOOD, score)
    grade, worst = USABLE if score >= USABLE_FROM else REJECT, max(errors.values())
    ranked = sorted(errors, key=errors.__getitem__, reverse=True)
    reasons = [_REASONS.get(name, name) for name in ranked if errors[name] >= _WORTH_NAMING * worst]
    if grade == USABLE and worst < _USUAL and (flaws or own > _USUAL):
        reasons = []  # the photograph itself is not to blame
    elif _is_mask_to_blame(found):
        reasons = [FEW_VESSELS]
    reasons += [flaw.name for flaw in flaws] or [DOUBTFUL_TRUNKS] * (own > _USUAL)
    return Quality(grade, score, tuple(dict.fromkeys(reasons)))


def _of_faults(features: Features, vessel_length: float) -> dict[str, float]:
    faults = fault_errors(features, vessel_length, built_in_weights())
    errors = {fault: _TOLERANCE * float(error) for fault, error in faults.items()}
    return errors | dict.fromkeys(_past_use(features), _SPOILT)


def _is_mask_to_blame(found: Found) -> bool:
    """Where the network finds few vessels, they are hidden. Another mask may simply lack them."""
    is_another = not found.by_network or "vessels" in found.corrected
    return is_another and found.vessel_length < _SHORT and not any(_past_use(found.features))


def _past_use(features: Features) -> Iterator[str]:
    """Yield the faults that lose vessels, which lowers the density even if the calibres hold."""
    if math.expm1(features.brightness) < _DARKEST:
        yield "dark"
    if min(features.dark_share, features.blank_share) > _MOST_HIDDEN:
        yield "hidden"


def _standard_error(found: Found) -> float:
    """Return the largest relative standard error of CRAE, CRVE and AVR, or 0 without any."""
    if found.measured is None or not found.measured.tree.kind.any():
        return 0
    summary = found.measured.pixel_summary
    errors = [summary[f"{name}_error"] / summary[name] for name in ("crae", "crve", "avr")]
    return max(_MOST_DOUBT if math.isnan(error) else min(error, _MOST_DOUBT) for error in errors)
