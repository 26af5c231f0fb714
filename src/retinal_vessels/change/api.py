"""Comparing two photographs of one eye."""

from numpy.typing import ArrayLike

from retinal_vessels.analysis.api import analyse
from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.change import summary
from retinal_vessels.change.calibre import calibre_change
from retinal_vessels.change.profiles import sample_pairs
from retinal_vessels.change.registration import register
from retinal_vessels.change.result import Change
from retinal_vessels.change.tortuosity import matched_stretches
from retinal_vessels.change.vessels import vessels_of
from retinal_vessels.io.files import Source
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.threads import serial_blas

OTHER_EYE = "the vessels do not match: these are different eyes, or they share too little retina"
EyeLike = Analysis | Photograph | ArrayLike | Source


def compare(first: EyeLike, second: EyeLike) -> Change:
    """Register two photographs by their vessels, and measure the change on those that both show.

    Each is a file, an array, or a result of `analyse` or of a study, with its corrections. They may
    differ in camera, size, magnification, gaze and focus. A photograph that is rejected for its
    quality is still registered, but gives no change.
    """
    eyes = [
        eye if isinstance(eye, Analysis) else analyse(eye, warn=False) for eye in (first, second)
    ]
    with serial_blas:
        return _compare(*eyes)


def _compare(first: Analysis, second: Analysis) -> Change:
    unusable = "; ".join(
        f"the {which} photograph is not measured: {why}"
        for which, eye in (("first", first), ("second", second))
        if (why := eye.record.refusal or eye.record.rejection)
    )
    before, after = vessels_of(first), vessels_of(second)
    if not (len(before.points) and len(after.points)):
        return Change(False, 0.0, reason=unusable or "a photograph shows no vessels")
    transform, match, same_eye = register(before, after)
    if not same_eye:
        return Change(False, match, reason=unusable or OTHER_EYE)
    if unusable:
        return Change(True, match, transform, unusable)
    if before.bright != after.bright:
        reason = "only one is an angiogram, and dye fills more of a vessel than its red cells do"
        return Change(True, match, transform, reason)
    profiles = sample_pairs(before, after, transform)
    if profiles is None:
        return Change(True, match, transform, "no vessel is clear of others in both photographs")

    calibres = calibre_change(profiles, before.diameter)
    stretches = matched_stretches(before, after, transform)
    size, unit = first.measurements.scale.size, first.measurements.unit
    vessels = summary.vessel_table(profiles, calibres, stretches, size, unit)
    numbers, reason = summary.eye_numbers(vessels, calibres, stretches)
    pieces = summary.pieces(profiles, calibres, set(vessels["vessel"]), size)
    return Change(True, match, transform, reason, numbers, vessels, pieces)
