"""Steps in the background beside a vessel, such as the edge of the optic disc."""

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.measurement.calibre.profiles import SAMPLES, Profiles

_LEAST = (0.04, 0.2)  # of the background, and of the vessel's depth; less passes for a slope
_LONGEST_CLIMB = 6  # samples in the middle half of the rise; an even slope has 11
_FAR = 4  # samples at each end


def find_steps(
    profiles: Profiles, observed: AnyArray, depth: AnyArray
) -> tuple[AnyArray, AnyArray]:
    """Return the rough place and rise of each piece's step. The rise is 0 without one.

    A vessel is symmetric, so what differs between its two sides is background.
    """
    middle, rows = SAMPLES // 2, np.arange(len(observed))
    left, right = observed[:, middle - 1 :: -1], observed[:, middle:]
    difference = right - left
    rise = difference[:, -_FAR:].mean(axis=1)
    risen = difference * np.sign(rise)[:, None] / np.maximum(np.abs(rise), 1e-6)[:, None]
    abrupt = np.sum(np.abs(risen - 0.5) < 0.25, axis=1) <= _LONGEST_CLIMB
    high = np.abs(rise) > np.maximum(_LEAST[0], _LEAST[1] * depth)
    rise *= abrupt & high & (profiles.coverage.min(axis=1) > 0.5)
    half_way = np.minimum(np.sum(risen < 0.5, axis=1), middle - 1)
    before = np.maximum(half_way - 2, 0)
    on_left, on_right = (
        np.abs(side[:, -_FAR:].mean(axis=1) - side[rows, before]) for side in (left, right)
    )
    return np.where(on_right > on_left, 1, -1) * half_way * profiles.step, rise
