"""Which pieces may belong to one vessel, and what speaks for or against it.

Every piece has two ends, numbered ``2 * piece`` and ``2 * piece + 1``. A link joins two ends that
are near each other. No feature changes when the picture is turned or the kinds are swapped.
The vote was fitted to the features in this order, each shifted and scaled to lie near -1 to 1.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from retinal_vessels.anatomy.kinds.pieces import Pieces
from retinal_vessels.arrays import AnyArray, Floats
from retinal_vessels.tree.rooting import likely_disc

_JUNCTION_REACH, _TIP_REACH = 28, 22
_MOST_NEIGHBOURS = 7
_DRAWN_BACK = 2
_HEADING_SPANS = ((1, 9), (3, 22))  # a short and a long one, as distances from the end


@dataclass(frozen=True, eq=False)
class Links:
    """Each link stands twice: link i runs from `source` to `target`, and link i + n/2 runs back.

    For each end, `far` is the opposite end of its segment. `logit` is the map's mean over each
    piece, and `pair_features` say how much that piece looks like two vessels.
    """

    source: AnyArray
    target: AnyArray
    link_features: Floats
    end_features: Floats
    far: AnyArray
    logit: Floats
    pair_features: Floats


class _Ends:
    """What is known of each end. Places and lengths are on the pieces' grid."""

    def __init__(self, pieces: Pieces) -> None:
        self.pieces, lines = pieces, pieces.segments.lines
        self.point = pieces.lines.ends.ravel()
        self.piece, self.side = np.divmod(np.arange(len(self.point)), 2)
        self.segment = lines.owner[self.point]
        self.ends_segment = self.point == lines.ends[self.segment, self.side]
        node = pieces.segments.nodes[self.segment, self.side]
        self.in_junction = self.ends_segment & (node >= 0)
        self.is_tip = self.ends_segment & (node < 0)
        self.junction = np.where(self.in_junction, node + 1, 0)
        other_side = 1 - self.side
        self.far = 2 * pieces.lines.owner[lines.ends[self.segment, other_side]] + other_side

        # Ends that meet in a junction are drawn back, so that the gap between them has a direction.
        self.places = np.where(self.in_junction[:, None], self.inward(_DRAWN_BACK), self.inward(0))
        self.headings = [_unit(self.inward(a) - self.inward(b)) for a, b in _HEADING_SPANS]
        self.logit = pieces.mean(pieces.logit)[self.piece]
        self.segment_logit = lines.mean(pieces.logit)[self.segment]
        radius = pieces.mean(pieces.radius)[self.piece]
        self.log_radius = np.log(radius)
        self.thin_width = np.minimum(radius / 3.2, 1)  # tells thin vessels apart

    def inward(self, distance: float) -> AnyArray:
        """Return the places at this distance from the ends, along their segments."""
        lines, scale = self.pieces.segments.lines, self.pieces.scale
        along = lines.along[self.point] + distance / scale * (1 - 2 * self.side)
        return scale * lines.at(along, self.segment)


def find_links(pieces: Pieces) -> Links:
    ends = _Ends(pieces)
    source, target = _neighbours(ends)
    return Links(
        source=source,
        target=target,
        link_features=_link_features(ends, source, target),
        end_features=_end_features(ends),
        far=ends.far,
        logit=ends.logit[::2].astype(np.float32),
        pair_features=_pair_features(pieces, ends.segment[::2]),
    )


def _end_features(ends: _Ends) -> Floats:
    pieces, lines = ends.pieces, ends.pieces.segments.lines
    to_disc = pieces.scale * np.array(likely_disc(pieces.segments)[:2]) - ends.places
    place = [_dot(heading, _unit(to_disc)) for heading in ends.headings]
    place.append(np.log(np.hypot(*to_disc.T) / 200 + 0.1))

    in_crossing = ends.in_junction & (np.bincount(ends.junction)[ends.junction] > 3)
    joints = [ends.is_tip, ends.in_junction, in_crossing, ~ends.in_junction[ends.far]]
    size = [
        ends.log_radius,
        np.log(lines.mean(pieces.radius))[ends.segment],
        3 * ends.thin_width - 1.5,
        np.log(pieces.radius[ends.point]),
        np.log(pieces.scale * pieces.lines.lengths + 1)[ends.piece] - 2,
        np.log(pieces.scale * lines.lengths + 1)[ends.segment] - 3,
    ]
    between_sides = pieces.mean(pieces.sides[:, 0] - pieces.sides[:, 1])
    certainty = [
        np.abs(ends.logit) / 3,
        np.abs(ends.segment_logit) / 3,
        np.abs(between_sides)[ends.piece] / 2,
        _agreement(ends.logit, pieces.logit[ends.point]),
        _agreement(ends.logit, ends.segment_logit),
    ]
    return _as_columns(place + joints + size + certainty)


def _link_features(ends: _Ends, source: AnyArray, target: AnyArray) -> Floats:
    def share_junction(these: AnyArray, those: AnyArray) -> AnyArray:
        return ends.in_junction[these] & (ends.junction[these] == ends.junction[those])

    gap = ends.places[target] - ends.places[source]
    distance = np.hypot(*gap.T)
    features = [
        distance / 10,
        np.exp(-distance / 4),
        ends.segment[source] == ends.segment[target],
        share_junction(source, target),
        share_junction(ends.far[source], ends.far[target]),
        2 * (ends.log_radius[source] - ends.log_radius[target]),
        4 * (ends.thin_width[source] - ends.thin_width[target]),
        _agreement(ends.logit[source], ends.logit[target]),
        _agreement(ends.segment_logit[source], ends.segment_logit[target]),
    ]
    for heading in ends.headings:
        features.append(2 * _dot(heading[source], heading[target]))
        for direction in (heading[source], -heading[target]):
            ahead = _dot(direction, gap)
            aside = direction[:, 0] * gap[:, 1] - direction[:, 1] * gap[:, 0]
            features += [ahead / (distance + 1), np.log1p(np.abs(aside)) - 1]
    return _as_columns(features)


def _pair_features(pieces: Pieces, segment: AnyArray) -> Floats:
    """Describe how much each piece, and its whole segment, looks like two vessels."""

    def over_segment(values: AnyArray) -> AnyArray:
        return (np.bincount(segment, values) / np.bincount(segment))[segment]

    left, right = (pieces.mean(side) for side in pieces.sides.T)
    contrast, alike = (left - right) / 2, _agreement(left, right)
    radius = pieces.mean(pieces.radius) / 2
    own = [np.abs(contrast), alike, radius - 1]
    whole = [np.abs(over_segment(contrast)), over_segment(alike), over_segment(radius) - 1]
    return _as_columns([*own, *whole, contrast * np.sign(over_segment(contrast))])


def _neighbours(ends: _Ends) -> tuple[AnyArray, AnyArray]:
    """Pair neighbours along a segment, the ends of segments, and tips with the sides of others."""

    def nearest(these: AnyArray, those: AnyArray, count: int, reach: float) -> AnyArray:
        search = KDTree(ends.places[those])
        found = np.asarray(search.query(ends.places[these], count, distance_upper_bound=reach)[1])
        row, rank = np.nonzero(found < len(those))
        pairs = np.column_stack([these[row], those[found[row, rank]]])
        return pairs[ends.segment[pairs[:, 0]] != ends.segment[pairs[:, 1]]]

    outer, tips = np.flatnonzero(ends.ends_segment), np.flatnonzero(ends.is_tip)
    inner = np.flatnonzero(~ends.ends_segment & (ends.side == 1))
    along_segments = np.column_stack([inner, inner + 1])
    at_junctions = nearest(outer, outer, _MOST_NEIGHBOURS + 1, _JUNCTION_REACH)
    across_gaps = nearest(tips, inner, 3, _TIP_REACH)
    lower, higher = np.sort(np.concatenate([along_segments, at_junctions, across_gaps])).T
    count = len(ends.point)
    first, second = np.divmod(np.unique(lower * count + higher), count)  # each pair once
    return np.concatenate([first, second]), np.concatenate([second, first])


def _agreement(logits: AnyArray, others: AnyArray) -> AnyArray:
    """Return 1 where both are surely of one kind, and -1 where they surely differ."""
    return np.tanh(logits / 2) * np.tanh(others / 2)


def _as_columns(features: list[AnyArray]) -> Floats:
    return np.column_stack(features).astype(np.float32)


def _dot(vectors: AnyArray, others: AnyArray) -> AnyArray:
    return (vectors * others).sum(axis=1)


def _unit(vectors: AnyArray) -> Floats:
    return vectors / (np.hypot(*vectors.T)[:, None] + 0.5)
