"""A vessel through zone B, and the choice of those that count."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from retinal_vessels.arrays import AnyArray
from retinal_vessels.tree.kinds import TREES, UNKNOWN

AT_RIM = "the rim hides zone B, so its last visible stretch stands in"
LEFT_OUT, PUT_IN = "left out by a person", "put in by a person"
BRANCHES_CHOSEN = "a person chose its branches in its place"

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

    Attributes
    ----------
    stretch, at
        All of its points in the zone, and y, x of the middle of the measured ones.
    parent
        The vessel at whose fork it begins, if it does.
    eligible, family
        Whether it could count, for itself and for the vessels of its family.
    used
        Whether it is among the widest, and so in CRAE or CRVE.
    doubt
        Its part in the relative standard error of the AVR.
    """

    vessel: int
    kind: int
    calibre: float
    points: AnyArray
    stretch: AnyArray
    inner: float
    outer: float
    at: Point
    parent: int | None = None
    eligible: bool = False
    family: frozenset[int] = frozenset()
    used: bool = False
    reason: str = ""
    doubt: float = 0.0


def choose_trunks(
    candidates: Iterable[Trunk], wanted: int, left_out: set[int], put_in: set[int]
) -> list[Trunk]:
    """Mark the trunks that count, and put them first: arteries and then veins, from the widest.

    A vessel that is left out takes its trunk with it, and the next widest takes that one's place.
    """
    trunks = []
    for trunk in candidates:
        is_left_out = trunk.vessel not in put_in and not left_out.isdisjoint(trunk.family)
        trunks.append(replace(trunk, eligible=False, reason=LEFT_OUT) if is_left_out else trunk)
    used = {trunk.vessel for trunk in widest(trunks, wanted, put_in)}
    decided = [_decided(trunk, trunk.vessel in used, put_in, wanted) for trunk in trunks]
    decided.sort(key=lambda trunk: trunk.calibre if trunk.calibre > 0 else 0, reverse=True)
    return sorted(decided, key=lambda trunk: (not trunk.used, trunk.kind == UNKNOWN, trunk.kind))


def widest(trunks: Iterable[Trunk], wanted: int, put_in: Collection[int] = ()) -> list[Trunk]:
    """Return up to `wanted` eligible trunks of each kind: those put in, and then the widest."""
    ranked = sorted(
        (trunk for trunk in trunks if trunk.eligible),
        key=lambda trunk: (trunk.vessel not in put_in, -trunk.calibre),
    )
    by_kind = ([trunk for trunk in ranked if trunk.kind == kind] for kind in TREES.values())
    return [trunk for alike in by_kind for trunk in alike[:wanted]]


def _decided(trunk: Trunk, used: bool, put_in: set[int], wanted: int) -> Trunk:
    remark = PUT_IN if used and trunk.vessel in put_in else ""
    if trunk.eligible and not used:
        remark = f"it is not among the {wanted} widest of its kind"
    lacking = "it has no calibre there" if math.isnan(trunk.calibre) else ""
    reason = "; ".join(filter(None, (remark, trunk.reason, lacking)))
    return replace(trunk, used=used, reason=reason)
