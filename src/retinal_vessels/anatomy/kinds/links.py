"""Which pieces may belong to one vessel, and what speaks for or against it.

Every piece has two ends, numbered ``2 * piece`` and ``2 * piece + 1``. A link joins two ends that
are near each other. No feature changes when the picture is turned or the kinds are swapped.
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


def find_links(pieces: Pieces) -> Links:
    segments, lines = pieces.segments, pieces.segments.lines
    point = pieces.lines.ends.ravel()
    piece, side = np.divmod(np.arange(len(point)), 2)
    segment = lines.owner[point]
    terminal = point == lines.ends[segment, side]
    junction = np.maximum(segments.nodes[segment, side] + 1, 0) * terminal
    far = 2 * pieces.lines.owner[lines.ends[segment, 1 - side]] + 1 - side

    def inward(distance: float) -> AnyArray:
        along = lines.along[point] + distance / pieces.scale * (1 - 2 * side)
        return pieces.scale * lines.at(along, segment)

    # Ends that meet in a junction are drawn back, so that the gap between them has a direction.
    places = np.where((junction > 0)[:, None], inward(_DRAWN_BACK), inward(0))
    near, wide = _unit(inward(1) - inward(9)), _unit(inward(3) - inward(22))
    logit, segment_logit = pieces.mean(pieces.logit), lines.mean(pieces.logit)[segment]
    radius = np.log(pieces.mean(pieces.radius))[piece]
    width = np.minimum(pieces.mean(pieces.radius) / 3.2, 1)[piece]  # tells thin vessels apart
    degree = np.bincount(junction)[junction] * (junction > 0)
    to_root = pieces.scale * np.array(likely_disc(segments)[:2]) - places
    end_features = [
        *((heading * _unit(to_root)).sum(axis=1) for heading in (near, wide)),
        np.log(np.hypot(*to_root.T) / 200 + 0.1),
        *(terminal & (junction == 0), junction > 0, degree > 3, junction[far] == 0),
        *(radius, np.log(lines.mean(pieces.radius))[segment], 3 * width - 1.5),
        np.log(pieces.radius[point]),
        np.log(pieces.scale * pieces.lines.lengths + 1)[piece] - 2,
        np.log(pieces.scale * lines.lengths + 1)[segment] - 3,
        *(np.abs(values) / 3 for values in (logit[piece], segment_logit)),
        np.abs(pieces.mean(pieces.sides[:, 0] - pieces.sides[:, 1]))[piece] / 2,
        np.tanh(logit[piece] / 2) * np.tanh(pieces.logit[point] / 2),
        np.tanh(logit[piece] / 2) * np.tanh(segment_logit / 2),
    ]

    source, target = _pairs(places, terminal, junction, segment)
    gap = places[target] - places[source]
    distance = np.hypot(*gap.T)
    link_features = [
        *(distance / 10, np.exp(-distance / 4), segment[source] == segment[target]),
        (junction[source] == junction[target]) & (junction[source] > 0),
        (junction[far[source]] == junction[far[target]]) & (junction[far[source]] > 0),
        *(2 * (radius[source] - radius[target]), 4 * (width[source] - width[target])),
        *(np.tanh(x[source] / 2) * np.tanh(x[target] / 2) for x in (logit[piece], segment_logit)),
    ]
    for heading in (near, wide):
        link_features.append(2 * (heading[source] * heading[target]).sum(axis=1))
        for y, x in (heading[source].T, -heading[target].T):
            link_features.append((y * gap[:, 0] + x * gap[:, 1]) / (distance + 1))
            link_features.append(np.log1p(np.abs(y * gap[:, 1] - x * gap[:, 0])) - 1)
    features = [np.column_stack(x).astype(np.float32) for x in (link_features, end_features)]
    return Links(
        source=source,
        target=target,
        link_features=features[0],
        end_features=features[1],
        far=far,
        logit=logit.astype(np.float32),
        pair_features=_pair_features(pieces, segment[::2]),
    )


def _pair_features(pieces: Pieces, segment: AnyArray) -> Floats:
    """Describe how much each piece, and its whole segment, looks like two vessels."""
    left, right = (pieces.mean(side) for side in pieces.sides.T)
    contrast, radius = (left - right) / 2, pieces.mean(pieces.radius) / 2
    opposed = np.tanh(left / 2) * np.tanh(right / 2)
    own = [contrast, opposed, radius]
    whole = [(np.bincount(segment, x) / np.bincount(segment))[segment] for x in own]
    features = [np.abs(contrast), opposed, radius - 1, np.abs(whole[0]), whole[1], whole[2] - 1]
    return np.column_stack([*features, contrast * np.sign(whole[0])]).astype(np.float32)


def _pairs(
    places: AnyArray, terminal: AnyArray, junction: AnyArray, segment: AnyArray
) -> tuple[AnyArray, AnyArray]:
    """Pair neighbours along a segment, the ends of segments, and tips with the sides of others."""
    ends = np.arange(len(places))
    inner = ends[~terminal & (ends % 2 == 1)]

    def nearest(these: AnyArray, those: AnyArray, count: int, reach: float) -> AnyArray:
        _, found = KDTree(places[those]).query(places[these], count, distance_upper_bound=reach)
        row, column = np.nonzero(np.asarray(found) < len(those))
        pairs = np.column_stack([these[row], those[np.asarray(found)[row, column]]])
        return pairs[segment[pairs[:, 0]] != segment[pairs[:, 1]]]

    pairs = np.concatenate(
        [
            np.column_stack([inner, inner + 1]),
            nearest(ends[terminal], ends[terminal], _MOST_NEIGHBOURS + 1, _JUNCTION_REACH),
            nearest(ends[terminal & (junction == 0)], inner, 3, _TIP_REACH),
        ]
    )
    first, second = np.divmod(np.unique(np.sort(pairs) @ (len(ends), 1)), len(ends))
    return np.concatenate([first, second]), np.concatenate([second, first])


def _unit(vectors: AnyArray) -> Floats:
    return vectors / (np.hypot(*vectors.T)[:, None] + 0.5)
