"""The vessels that pass through zone B, each with one calibre."""

from dataclasses import dataclass

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.measurement.flow import NO_PARENT, children_of, downstream, find_parents
from retinal_vessels.measurement.kinds import TREES, UNKNOWN
from retinal_vessels.measurement.lines import norm
from retinal_vessels.measurement.regions import ZONES, Disc, Region
from retinal_vessels.measurement.vessels import Vessels

_TWIG = 0.5  # of the main branch's width; a thinner branch does not end a trunk
# In disc radii: the least that is measured of a trunk, and how much is ample. Until there is that
# much, it is also measured just outside the zone.
_SHORTEST, _AMPLE, _OUTSIDE = 0.15, 1.0, 1.0
_OUTLYING = 0.25  # of the median: a width further from it is a neighbour's or a fault's


@dataclass(frozen=True)
class Trunk:
    """The `segments` that give a vessel its `calibre`, and its whole `family` in the zone."""

    kind: int
    calibre: float
    segments: list[int]
    family: list[int]


def find_trunks(vessels: Vessels, kinds: AnyArray, disc: Disc, zone: Region) -> list[Trunk]:
    """Follow each vessel from where it enters the zone, over breaks and twigs, to its first fork.

    If that stretch is too short to measure, its branches take its place.
    """
    lines, parents = vessels.lines, find_parents(vessels, kinds, disc)
    outside = _outside(lines.points, disc, zone)
    in_zone, near = (lines.mean(outside <= margin) > 0 for margin in (0, _OUTSIDE))
    trunks = []
    for kind in TREES.values():
        # An unlabelled segment may link two parts of a vessel of either kind.
        member = near & np.isin(kinds, (UNKNOWN, kind))
        linked = member & (parents != NO_PARENT) & member[parents]
        children = children_of(np.where(linked, parents, NO_PARENT))
        waiting = np.flatnonzero(member & ~linked).tolist()
        for first in waiting:
            chain = _to_first_fork(first, children, vessels.width)
            own = [segment for segment in chain if kinds[segment] == kind]
            points = _to_measure(vessels, own, outside, disc.radius)
            if in_zone[chain].any() and len(points) >= _SHORTEST * disc.radius:
                calibre, used = _robust_mean(vessels.profile[points]), set(lines.owner[points])
                marked = [segment for segment in own if segment in used or in_zone[segment]]
                entry = int(in_zone[chain].argmax())
                family = chain[:entry] + downstream(chain[entry], children)
                trunks.append(Trunk(kind, calibre, marked, family))
                sources = chain[:entry]
            else:
                sources = chain
            # Branches that leave before the zone are vessels of their own.
            waiting.extend(c for source in sources for c in children[source] if c not in chain)
    return trunks


def _outside(points: AnyArray, disc: Disc, zone: Region) -> AnyArray:
    """Return by how many disc radii each point misses the zone.

    Where the rim hides the zone, the last of what can be seen on the way to it stands in.
    """
    (inner, outer), centre = ZONES["zone_b"], np.array(disc[:2])
    radii = norm(points - centre) / disc.radius
    outside = np.maximum(np.maximum(inner - radii, radii - outer), 0)
    before = np.flatnonzero((radii < inner) & (radii > inner - _OUTSIDE))
    onwards = (radii[before] + _OUTSIDE + 0.05) / radii[before]
    ahead = centre + (points[before] - centre) * onwards[:, None]
    outside[before[~zone.contains(ahead)]] = 0
    return outside


def _to_first_fork(first: int, children: list[list[int]], width: AnyArray) -> list[int]:
    chain = [first]
    while brood := children[chain[-1]]:
        main, *others = sorted(brood, key=lambda child: -width[child])
        if others and width[others[0]] > _TWIG * width[main]:
            break
        chain.append(main)
    return chain


def _to_measure(vessels: Vessels, chain: list[int], outside: AnyArray, radius: float) -> AnyArray:
    """Return the points with a width in the zone, and the nearest others if those are few."""
    spans = [np.arange(first, last + 1) for first, last in vessels.lines.ends[chain]]
    points = np.concatenate([np.empty(0, int), *spans])
    points = points[~np.isnan(vessels.profile[points]) & (outside[points] <= _OUTSIDE)]
    count = max(np.count_nonzero(outside[points] == 0), round(_AMPLE * radius))
    return points[np.argsort(outside[points], kind="stable")[:count]]


def _robust_mean(widths: AnyArray) -> float:
    middle = np.quantile(widths, 0.5, method="nearest")
    return float(widths[np.abs(widths - middle) <= _OUTLYING * middle].mean())
