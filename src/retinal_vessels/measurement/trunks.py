"""The vessels that pass through zone B, each with one calibre, and which of them count."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.measurement.regions import ZONES, Region
from retinal_vessels.tree.disc import Disc
from retinal_vessels.tree.kinds import KIND_NAMES, TREES, UNKNOWN
from retinal_vessels.tree.lines import norm
from retinal_vessels.tree.rooting import NO_PARENT
from retinal_vessels.tree.tree import Tree

INNER, OUTER = ZONES["zone_b"]
# In disc radii: the least that must be measured of a trunk; how near to the rim a vessel must come
# to be hidden by it; and the stretch that then stands in.
_SHORTEST, _AT_RIM, _LAST_STRETCH = 0.15, 0.4, 0.6
_OUTLYING = 0.25  # of the median: a width further from it is a neighbour's or a fault's

AT_RIM = "the rim hides zone B, so its last visible stretch stands in"
LEFT_OUT, PUT_IN = "left out by a person", "put in by a person"
BRANCHES_CHOSEN = "a person chose its branches in its place"
_BRANCHES_STAND_IN = "too little of it can be measured in zone B, so its branches stand in"
_UNMEASURABLE = "too little of it can be measured in zone B"
_NO_KIND = "it is not known to be an artery or a vein"

Point = tuple[float, float]


@dataclass(frozen=True)
class Choices:
    """What a person has decided about the trunks, each as y, x points on vessels."""

    left_out: Iterable[Point] = ()
    put_in: Iterable[Point] = ()
    branches: Iterable[Point] = ()


@dataclass(frozen=True, eq=False)
class Trunk:
    """A vessel's `calibre` over its measured `points`, which lie `inner` to `outer` radii out.

    One that is `eligible` stands for itself and for the vessels of its `family`, and is `used` if
    it is among the widest. `at` is y, x of its middle.
    """

    vessel: int
    kind: int
    calibre: float
    points: AnyArray
    inner: float
    outer: float
    at: Point
    eligible: bool = False
    used: bool = False
    reason: str = ""
    family: frozenset[int] = field(default_factory=frozenset)


def find_trunks(tree: Tree, disc: Disc, fov: Region, choices: Choices, wanted: int) -> list[Trunk]:
    """Return every candidate, the used ones first: arteries and then veins, from the widest."""
    left_out, put_in, branches = (
        {int(tree.vessel[at]) for at in map(tree.segments.nearest, points) if at is not None}
        for points in (choices.left_out, choices.put_in, choices.branches)
    )
    trunks = []
    for trunk in _Walk(tree, disc, fov, put_in, branches).candidates():
        if trunk.eligible and trunk.vessel not in put_in and left_out & trunk.family:
            trunk = replace(trunk, eligible=False, reason=LEFT_OUT)
        trunks.append(trunk)
    trunks.sort(key=lambda trunk: (trunk.kind or 3, -np.nan_to_num(trunk.calibre)))
    used = {trunk.vessel for trunk in widest(trunks, wanted, put_in)}
    decided = [_decided(trunk, trunk.vessel in used, put_in, wanted) for trunk in trunks]
    return sorted(decided, key=lambda trunk: not trunk.used)


def widest(trunks: Iterable[Trunk], wanted: int, put_in: Iterable[int] = ()) -> list[Trunk]:
    """Return up to `wanted` eligible trunks of each kind: those put in, and then the widest."""
    favoured = set(put_in)
    ranked = sorted(
        (trunk for trunk in trunks if trunk.eligible),
        key=lambda trunk: (trunk.vessel not in favoured, -trunk.calibre),
    )
    by_kind = ([trunk for trunk in ranked if trunk.kind == kind] for kind in TREES.values())
    return [trunk for alike in by_kind for trunk in alike[:wanted]]


def _decided(trunk: Trunk, used: bool, put_in: set[int], wanted: int) -> Trunk:
    remark = PUT_IN if used and trunk.vessel in put_in else ""
    if trunk.eligible and not used:
        remark = f"it is not among the {wanted} widest of kind {KIND_NAMES[trunk.kind]}"
    lacking = "it has no calibre there" if np.isnan(trunk.calibre) else ""
    reason = "; ".join(filter(None, (remark, trunk.reason, lacking)))
    return replace(trunk, used=used, reason=reason)


class _Walk:
    """Follows each tree outwards, until a vessel can be measured in zone B."""

    def __init__(
        self, tree: Tree, disc: Disc, fov: Region, put_in: set[int], branches: set[int]
    ) -> None:
        self.tree, self.disc, self.fov, self.put_in = tree, disc, fov, put_in
        lines = tree.lines
        self.radii = norm(lines.points - disc[:2]) / disc.radius
        self.in_ring = (self.radii >= INNER) & (self.radii <= OUTER)
        self.lengths = lines.per_point(lines.lengths / (lines.sizes - 1)) / disc.radius
        self.measured = ~np.isnan(tree.profile)
        self.comes_near = np.zeros(len(tree.vessels), bool)
        self.comes_near[tree.vessel[lines.owner[self.radii <= OUTER]]] = True
        self.offspring: list[list[int]] = [[] for _ in tree.vessels]
        self.roots = []
        for vessel in np.flatnonzero(self.comes_near).tolist():
            parent = tree.parent[tree.vessels[vessel][0]]
            if parent == NO_PARENT or not self.comes_near[tree.vessel[parent]]:
                self.roots.append(vessel)
            else:
                self.offspring[tree.vessel[parent]].append(vessel)
        self.branches = branches

    def candidates(self) -> list[Trunk]:
        return [trunk for root in self.roots for trunk in self._from(root)]

    def _from(self, vessel: int) -> list[Trunk]:
        """Return the candidates of a vessel whose ancestors do not count, and of its offspring."""
        points = self._points_of(vessel)
        trunk = self._trunk(vessel, points[self.in_ring[points]])
        # What leaves it before the zone is a vessel of its own.
        early = [child for child in self.offspring[vessel] if self._leaves_early(child)]
        later = [child for child in self.offspring[vessel] if child not in early]
        others = [found for child in early for found in self._from(child)]
        descendants = [one for child in later for one in self._with_descendants(child)]
        passed_on = vessel in self.branches or not self.put_in.isdisjoint(descendants)
        if trunk and self._is_enough(trunk) and not (passed_on and later):
            return [*self._counted(trunk, descendants), *others]

        stand_ins = [found for child in later for found in self._from(child)]
        heirs = [
            one for one in (*stand_ins, *others) if one.eligible and self._is_heir(one, vessel)
        ]
        if not heirs and (last := self._last_stretch(vessel, points)):
            return [*self._counted(last, descendants), *others]
        if trunk is None:
            return [*stand_ins, *others]
        reason = _BRANCHES_STAND_IN if any(one.eligible for one in stand_ins) else _UNMEASURABLE
        return [
            replace(trunk, reason=BRANCHES_CHOSEN if passed_on and later else reason),
            *(replace(one, family=one.family | {vessel}) for one in stand_ins),
            *others,
        ]

    def _counted(self, trunk: Trunk, descendants: list[int]) -> Iterator[Trunk]:
        """Yield a trunk that counts, and its branches in the zone, which then do not."""
        family = frozenset([trunk.vessel, *descendants])
        if trunk.kind == UNKNOWN:
            yield replace(trunk, reason=_NO_KIND)
        else:
            yield replace(trunk, eligible=True, family=family)
        for branch in descendants:
            points = self._points_of(branch)
            if found := self._trunk(branch, points[self.in_ring[points]]):
                yield replace(found, reason=f"it is a branch of vessel {trunk.vessel}")

    def _trunk(self, vessel: int, stretch: AnyArray, reason: str = "") -> Trunk | None:
        """Measure a stretch of a vessel. None if it is empty."""
        if not len(stretch):
            return None
        tree = self.tree
        kind = int(tree.kind[tree.vessels[vessel]].max())
        points = stretch[self.measured[stretch]]
        calibre = np.nan
        if len(points):
            widths = tree.profile[points]
            middle = np.sort(widths)[len(widths) // 2]
            points = points[np.abs(widths - middle) <= _OUTLYING * middle]
            calibre = float(tree.profile[points].mean())
        shown = points if len(points) else stretch
        y, x = tree.lines.points[shown[len(shown) // 2]].tolist()
        inner, outer = float(self.radii[shown].min()), float(self.radii[shown].max())
        return Trunk(vessel, kind, calibre, points, inner, outer, (y, x), reason=reason)

    def _is_enough(self, trunk: Trunk) -> bool:
        least = 0 if trunk.vessel in self.put_in else _SHORTEST
        return bool(self.lengths[trunk.points].sum() > least)

    def _last_stretch(self, vessel: int, points: AnyArray) -> Trunk | None:
        """Measure the end of a vessel that runs out of view before enough of zone B."""
        family = np.concatenate([self._points_of(one) for one in self._with_descendants(vessel)])
        furthest = family[self.radii[family].argmax()]
        if not self._is_at_rim(furthest):
            return None
        points = points[self.measured[points] & (self.radii[points] > 1)]
        points = points[self.radii[points] <= OUTER]
        from_end = np.cumsum(self.lengths[points][::-1])[::-1]
        trunk = self._trunk(vessel, points[from_end <= _LAST_STRETCH], AT_RIM)
        return trunk if trunk and self._is_enough(trunk) else None

    def _is_at_rim(self, point: int) -> Mask:
        radius, centre = self.radii[point], np.array(self.disc[:2])
        onwards = (self.tree.lines.points[point] - centre) * (1 + _AT_RIM / max(radius, 1))
        return (1 < radius < OUTER - _AT_RIM) & ~self.fov.contains(centre + onwards[None])[0]

    def _is_heir(self, trunk: Trunk, vessel: int) -> bool:
        """Say whether a trunk grows from the fork that ends `vessel`, and not from a twig."""
        tree = self.tree
        segment, last = tree.vessels[trunk.vessel][0], tree.vessels[vessel][-1]
        while tree.vessel[segment] != vessel:
            segment = tree.parent[segment]
        return bool(segment == last)

    def _leaves_early(self, vessel: int) -> bool:
        """Say whether a vessel leaves its parent before that has reached the zone."""
        parent = self.tree.parent[self.tree.vessels[vessel][0]]
        return bool(self.radii[self.tree.lines.ends[parent, 1]] < INNER)

    def _points_of(self, vessel: int) -> AnyArray:
        ends = self.tree.lines.ends[self.tree.vessels[vessel]].tolist()
        return np.concatenate([np.arange(first, last + 1) for first, last in ends])

    def _with_descendants(self, vessel: int) -> list[int]:
        found = [vessel]
        for member in found:
            found.extend(self.offspring[member])
        return found
