"""The median calibre and tortuosity of the main vessels in the field.

The main vessels are the widest, up to a fixed length, so it does not matter how many faint ones
were found.
"""

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.measurement.missing import Missing, Summary
from retinal_vessels.measurement.summaries.cover import VESSEL
from retinal_vessels.measurement.summaries.field import Field
from retinal_vessels.measurement.tortuosity import winding
from retinal_vessels.tree.tree import Tree

# In spans: the distance from the disc to the fovea.
_LENGTH = 3.5  # of main vessel in each square span: about half of what a sharp photograph shows
_STRETCH = 0.2  # over which tortuosity is taken
_FADE = 0.5  # a vessel's weight falls from 1 to 0 between 1 - this and 1 + this times the length
_MIDDLE = np.linspace(0.3, 0.7, 9)  # the quantiles whose mean is a median that does not jump
_LEAST_SURENESS = 0.01
_UNSEEN = Missing("the photograph resolves no vessel in the field")


class MainVessels:
    """The centreline points in a field, ranked by `widths`, which has a value for every point."""

    def __init__(self, tree: Tree, widths: AnyArray, confidence: AnyArray, field: Field) -> None:
        self._tree, self._widths = tree, widths
        self._sureness = np.clip(2 * tree.lines.mean(confidence) - 1, _LEAST_SURENESS, 1)
        points = np.flatnonzero(field.region.contains(tree.lines.points) & (widths > 0))
        self._points = points[np.argsort(-widths[points], kind="stable")]
        self._allowed = _LENGTH * max(field.region.area, 1) / field.span
        self._tortuosity, self._complete = winding(tree, _STRETCH * field.span)

    def summary(self, bit: int) -> Summary:
        """Describe both trees for the bit `VESSEL`, or one kind, which gets half of the length.

        In one tree, a segment counts as far as its kind is sure.
        """
        lines, points, allowed = self._tree.lines, self._points, self._allowed
        if bit != VESSEL:
            points, allowed = points[self._tree.kind[lines.owner[points]] == bit], allowed / 2
        lengths = (lines.lengths / lines.sizes)[lines.owner[points]]
        fading = np.minimum(0.5 + (1 - np.cumsum(lengths) / allowed) / (2 * _FADE), 1)
        points, weights = points[fading > 0], (fading * lengths)[fading > 0]
        if bit != VESSEL:
            weights *= self._sureness[lines.owner[points]]
        widths, tortuosities = self._widths[points], self._tortuosity[points]
        is_resolved = not np.isnan(self._tree.profile[points]).all()
        return {
            "median_calibre": _median(widths, weights * widths) if is_resolved else _UNSEEN,
            "median_tortuosity": _median(tortuosities, weights * self._complete[points] ** 4),
        }


def _median(values: AnyArray, weights: AnyArray) -> float:
    if not len(values):
        return _UNSEEN
    order = np.argsort(values)
    shares = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    return float(np.interp(_MIDDLE, shares, values[order]).mean())
