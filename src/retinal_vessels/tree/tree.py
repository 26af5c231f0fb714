"""The vessel trees of one photograph, rooted at the optic disc. Every measure queries these."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.tree.disc import Disc
from retinal_vessels.tree.geometry import dot
from retinal_vessels.tree.junctions import Junctions, find_junctions
from retinal_vessels.tree.kinds import Kinds, segment_kinds
from retinal_vessels.tree.lines import Polylines
from retinal_vessels.tree.pairs import part_pairs
from retinal_vessels.tree.rooting import NO_PARENT, find_parents, likely_disc
from retinal_vessels.tree.segments import Segments

NO_CHILD = -1
_TWIG = 0.5  # of the main branch's width; a thinner branch does not end a vessel
_SHORTEST_BRANCH = 3  # in widths of the main branch, with all that grows from it


@dataclass(frozen=True, eq=False)
class Tree:
    """Segments that each run outwards from their `parent`, which is never of the other kind.

    A *vessel* runs on through crossings, breaks and twigs, and ends where it forks. `profile` is
    the calibre at each point, or NaN: the mask's width, until it is measured in a photograph.
    """

    segments: Segments
    junctions: Junctions
    kinds: Kinds
    parent: AnyArray
    profile: AnyArray

    @property
    def lines(self) -> Polylines:
        return self.segments.lines

    @property
    def kind(self) -> AnyArray:
        return self.kinds.kind

    @cached_property
    def calibre(self) -> AnyArray:
        """The mean of each segment's profile."""
        return self.lines.mean(self.profile, ~np.isnan(self.profile))

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.parent]
        for segment, parent in enumerate(self.parent.tolist()):
            if parent != NO_PARENT:
                children[parent].append(segment)
        return children

    @cached_property
    def outwards(self) -> list[int]:
        """Every segment, each after its parent."""
        return self.downstream(*np.flatnonzero(self.parent == NO_PARENT).tolist())

    @cached_property
    def onward(self) -> AnyArray:
        """The child that continues each segment best in direction and width, or `NO_CHILD`."""
        child = np.flatnonzero(self.parent != NO_PARENT)
        parent, headings = self.parent[child], self.segments.headings
        bend = np.arccos(np.clip(-dot(headings[parent, 1], headings[child, 0]), -1, 1))
        narrowing = -np.log(self.segments.widths[child] + self.segments.spacing)
        best_last = np.argsort(-(bend + 2 * narrowing), kind="stable")
        onward = np.full(len(self.parent), NO_CHILD)
        onward[parent[best_last]] = child[best_last]
        return onward

    @cached_property
    def forks(self) -> Mask:
        """The segments that end in a fork: a second child that is more than a twig."""
        widths, reach = self.segments.widths, self.lines.lengths.tolist()
        for segment in reversed(self.outwards):
            for branch in self.children[segment]:
                reach[segment] += reach[branch]
        child = np.flatnonzero(self.parent != NO_PARENT)
        main = self.onward[self.parent[child]]
        is_branch = (child != main) & (widths[child] > _TWIG * widths[main])
        is_branch &= np.array(reach)[child] > _SHORTEST_BRANCH * widths[main]
        return np.isin(np.arange(len(widths)), self.parent[child[is_branch]])

    @cached_property
    def vessels(self) -> list[list[int]]:
        """The segments of each vessel, in order. A vessel comes after the one that it leaves."""
        return self._chains(np.where(self.forks, NO_CHILD, self.onward))

    @cached_property
    def courses(self) -> list[list[int]]:
        """The segments of each way to a tip that takes the `onward` child, also at forks."""
        return self._chains(self.onward)

    @cached_property
    def vessel(self) -> AnyArray:
        """The number of each segment's vessel."""
        vessel = np.empty(len(self.parent), int)
        for number, members in enumerate(self.vessels):
            for segment in members:
                vessel[segment] = number
        return vessel

    @cached_property
    def order(self) -> AnyArray:
        """For each segment, 1 if its vessel has no parent, or else one more than that one's."""
        order = np.empty(len(self.parent), int)
        for members in self.vessels:
            parent = self.parent[members[0]]
            order[members] = 1 if parent == NO_PARENT else order[parent] + 1
        return order

    def downstream(self, *segments: int) -> list[int]:
        """Return these segments and all that branch from them, each after its parent."""
        found = list(segments)
        for member in found:
            found.extend(self.children[member])
        return found

    def _chains(self, following: AnyArray) -> list[list[int]]:
        successor, continuing = following.tolist(), set(following.tolist())
        chains = [[segment] for segment in self.outwards if segment not in continuing]
        for chain in chains:
            while successor[chain[-1]] != NO_CHILD:
                chain.append(successor[chain[-1]])
        return chains


def grow_tree(segments: Segments, labels: Bytes | None = None, disc: Disc | None = None) -> Tree:
    """Give the segments their kinds from `labels`, and root them at the disc.

    Without a disc, blood is taken to come from where wide vessels crowd together.
    """
    if labels is not None and len(segments):
        segments = part_pairs(segments, labels)
    kinds, junctions = segment_kinds(segments, labels), find_junctions(segments)
    if not len(segments):
        return Tree(segments, junctions, kinds, np.empty(0, int), np.empty(0))
    parent, side = find_parents(segments, junctions, kinds.kind, disc or likely_disc(segments))
    # Turn each segment that begins at its stop, so that all run outwards.
    lines, backwards = segments.lines, side == 1
    reversed_index = lines.per_point(lines.ends[:, 1]) - lines.ranks
    index = np.where(lines.per_point(backwards), reversed_index, np.arange(len(lines.owner)))
    outwards = replace(
        segments,
        lines=Polylines(lines.points.take(index, axis=0), lines.owner),
        nodes=np.where(backwards[:, None], segments.nodes[:, ::-1], segments.nodes),
        clear=segments.clear[index],
        point_widths=np.where(kinds.mixed, np.nan, segments.point_widths)[index],
    )
    kinds = replace(kinds, mixed=kinds.mixed[index])
    return Tree(outwards, junctions, kinds, parent, outwards.point_widths)
