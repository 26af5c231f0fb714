"""Following each tree outwards, until a vessel can be measured in zone B."""

import math
from dataclasses import replace

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.measurement.regions import ZONES, Region, in_zone_b
from retinal_vessels.measurement.trunks import (
    AT_RIM,
    BRANCHES_CHOSEN,
    Choices,
    Trunk,
    choose_trunks,
)
from retinal_vessels.tree.disc import Disc
from retinal_vessels.tree.kinds import UNKNOWN
from retinal_vessels.tree.rooting import NO_PARENT
from retinal_vessels.tree.tree import Tree

INNER, OUTER = ZONES["zone_b"]
# In disc radii: the least that must be measured of a trunk; how near to the rim a vessel must come
# to be hidden by it; and the stretch that then stands in.
SHORTEST, _AT_RIM, _LAST_STRETCH = 0.15, 0.4, 0.6
_OUTLYING = 0.25  # of the median: a width further from it is a neighbour's or a fault's
UNMEASURABLE = "too little of it can be measured in zone B"
BRANCHES_STAND_IN = f"{UNMEASURABLE}, so its branches stand in"
_NO_KIND = "it is not known to be an artery or a vein"


def find_trunks(tree: Tree, disc: Disc, fov: Region, choices: Choices, wanted: int) -> list[Trunk]:
    """Return every vessel through zone B, each once, with the `wanted` widest of a kind as used."""
    left_out, put_in, branches = (
        {int(tree.vessel[at]) for at in map(tree.segments.nearest, points) if at is not None}
        for points in (choices.left_out, choices.put_in, choices.branches)
    )
    walk = _Walk(tree, disc, fov, put_in, branches)
    candidates = [trunk for root in walk.roots for trunk in walk.outwards_from(root)]
    return choose_trunks(candidates, wanted, left_out, put_in)


class _Walk:
    """The vessels that come as near to the disc as zone B: the `roots`, and their offspring."""

    def __init__(
        self, tree: Tree, disc: Disc, fov: Region, put_in: set[int], branches: set[int]
    ) -> None:
        self._tree, self._put_in, self._branches = tree, put_in, branches
        lines = tree.lines
        self._radii = disc.radii_to(lines.points)
        self._in_zone = in_zone_b(self._radii)
        self._lengths = lines.per_point(lines.lengths / (lines.sizes - 1)) / disc.radius
        near = np.flatnonzero((self._radii > 1) & (self._radii < OUTER - _AT_RIM))
        further = (lines.points[near] - disc[:2]) * (1 + _AT_RIM / self._radii[near, None])
        self._at_rim = np.zeros(len(lines.owner), bool)
        self._at_rim[near] = ~fov.contains(disc[:2] + further)

        vessels = np.unique(tree.vessel[lines.owner[self._radii <= OUTER]]).tolist()
        spans = (lines.ends + np.array([0, 1])).tolist()
        self._points = {
            vessel: np.concatenate([np.arange(*spans[segment]) for segment in tree.vessels[vessel]])
            for vessel in vessels
        }
        self._offspring: dict[int, list[int]] = {vessel: [] for vessel in vessels}
        self.roots: list[int] = []
        for vessel in vessels:
            source = self._source(vessel)
            parent = NO_PARENT if source == NO_PARENT else int(tree.vessel[source])
            self._offspring.get(parent, self.roots).append(vessel)

    def outwards_from(self, vessel: int) -> list[Trunk]:
        """Return the candidates of a vessel whose ancestors do not count, and of its offspring."""
        trunk = self._in_zone_b(vessel)
        later = [child for child in self._offspring[vessel] if not self._leaves_early(child)]
        # What leaves it before the zone is a vessel of its own.
        others = self._of_each([child for child in self._offspring[vessel] if child not in later])
        descendants = self._with_descendants(later)
        branches_wanted = vessel in self._branches or not self._put_in.isdisjoint(descendants)
        passed_on = branches_wanted and len(later) > 0
        if trunk and self._is_enough(trunk) and not passed_on:
            return self._counted(trunk, descendants) + others

        stand_ins = [
            replace(one, family=one.family | {vessel}) if one.eligible else one
            for one in self._of_each(later)
        ]
        has_heir = any(one.eligible and self._is_heir(one, vessel) for one in stand_ins + others)
        if not has_heir and (last := self._last_stretch(vessel)):
            return self._counted(last, descendants) + others
        reason = BRANCHES_STAND_IN if has_heir else UNMEASURABLE
        own = [replace(trunk, reason=BRANCHES_CHOSEN if passed_on else reason)] if trunk else []
        return own + stand_ins + others

    def _of_each(self, vessels: list[int]) -> list[Trunk]:
        return [trunk for vessel in vessels for trunk in self.outwards_from(vessel)]

    def _counted(self, trunk: Trunk, descendants: list[int]) -> list[Trunk]:
        """Return a trunk that counts, and its branches in the zone, which then do not."""
        if trunk.kind == UNKNOWN:
            counted = replace(trunk, reason=_NO_KIND)
        else:
            counted = replace(trunk, eligible=True, family=frozenset([trunk.vessel, *descendants]))
        reason = f"it is a branch of vessel {trunk.vessel}"
        branches = filter(None, map(self._in_zone_b, descendants))
        return [counted, *(replace(branch, reason=reason) for branch in branches)]

    def _in_zone_b(self, vessel: int) -> Trunk | None:
        points = self._points[vessel]
        return self._measured(vessel, points[self._in_zone[points]])

    def _last_stretch(self, vessel: int) -> Trunk | None:
        """Measure the end of a vessel that runs out of view before enough of zone B."""
        family = np.concatenate([self._points[one] for one in self._with_descendants([vessel])])
        if not self._at_rim[family[self._radii[family].argmax()]]:
            return None
        points = self._points[vessel]
        points = points[(self._radii[points] > 1) & ~np.isnan(self._tree.profile[points])]
        from_end = np.cumsum(self._lengths[points][::-1])[::-1]
        trunk = self._measured(vessel, points[from_end <= _LAST_STRETCH])
        return replace(trunk, reason=AT_RIM) if trunk and self._is_enough(trunk) else None

    def _measured(self, vessel: int, stretch: AnyArray) -> Trunk | None:
        """Measure a stretch of a vessel. None if it is empty."""
        if not len(stretch):
            return None
        tree, calibre = self._tree, math.nan
        points = stretch[~np.isnan(tree.profile[stretch])]
        if len(points):
            widths = tree.profile[points]
            middle = np.sort(widths)[len(widths) // 2]
            points = points[np.abs(widths - middle) <= _OUTLYING * middle]
            calibre = float(tree.profile[points].mean())
        shown = points if len(points) else stretch
        y, x = tree.lines.points[shown[len(shown) // 2]].tolist()
        source = self._source(vessel)
        return Trunk(
            vessel,
            kind=int(tree.kind[tree.vessels[vessel]].max()),
            calibre=calibre,
            points=points,
            stretch=stretch,
            inner=float(self._radii[shown].min()),
            outer=float(self._radii[shown].max()),
            at=(y, x),
            parent=int(tree.vessel[source]) if source != NO_PARENT and tree.forks[source] else None,
        )

    def _is_enough(self, trunk: Trunk) -> bool:
        least = 0 if trunk.vessel in self._put_in else SHORTEST
        return bool(self._lengths[trunk.points].sum() > least)

    def _is_heir(self, trunk: Trunk, vessel: int) -> bool:
        """Say whether a trunk grows from the fork that ends `vessel`, and not from a twig."""
        segment = self._source(trunk.vessel)
        while self._tree.vessel[segment] != vessel:
            segment = self._tree.parent[segment]
        return bool(self._tree.forks[segment])

    def _leaves_early(self, vessel: int) -> bool:
        """Say whether a vessel leaves its parent before that has reached the zone."""
        return bool(self._radii[self._tree.lines.ends[self._source(vessel), 1]] < INNER)

    def _source(self, vessel: int) -> int:
        """Return the segment that a vessel grows from, or `NO_PARENT`."""
        return int(self._tree.parent[self._tree.vessels[vessel][0]])

    def _with_descendants(self, vessels: list[int]) -> list[int]:
        found = list(vessels)
        for member in found:
            found.extend(self._offspring[member])
        return found
