"""Standard errors of CRAE, CRVE and AVR, from what the analysis itself is unsure of.

Each doubt is another list of trunks that might have been the right one, with its chance. The
variances that they bring to the logarithm of each measure are added up, each times a weight for its
sort of doubt. `recipes/doubts.py` fits those weights to repeated photographs.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.io.trees import ARTERY, VEIN
from retinal_vessels.measurement.equivalents.candidates import (
    BRANCHES_STAND_IN,
    INNER,
    SHORTEST,
    UNMEASURABLE,
)
from retinal_vessels.measurement.equivalents.knudtson import EQUIVALENTS, knudtson
from retinal_vessels.measurement.missing import Missing, Summary
from retinal_vessels.measurement.regions import Region
from retinal_vessels.measurement.trunks import PUT_IN, Trunk
from retinal_vessels.tree.disc import Disc
from retinal_vessels.tree.tree import Tree

FIT, KIND, FORK, UNMEASURED = range(4)  # the sorts of doubt
WEIGHTS = np.array([1.0, 0.62, 0.17, 1.54])
_PULSE = 0.01  # of an equivalent, over the heartbeat
_FOCUS = 0.01  # of both equivalents together, from a blur that was misjudged
# Of CRAE, CRVE and AVR, for each share of the directions from the disc in which no vessel can be
# seen. The nasal half carries about a third of the squared calibres, of both kinds alike.
_HIDDEN = np.array([0.35, 0.35, 0.25])
_NEAREST_STAND_IN = 1.5  # in disc radii
_FORK_LEEWAY = 0.2  # in disc radii, by which a fork may seem nearer or further
_LEAST_PASSAGE = 0.3  # the length in disc radii from which an unmeasured vessel is missed
LARGEST_ERROR = 0.15  # well beyond the 10% by which healthy people differ
TOO_UNSURE = f"the trunks are too doubtful or hidden: the error is over {LARGEST_ERROR:.0%}"
_NAMES = ("crae", "crve", "avr")
_OTHER = {ARTERY: VEIN, VEIN: ARTERY}

# Each trunk that could count, as its kind and calibre, by its vessel.
Roster = dict[int, tuple[int, float]]


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is known at each point of the tree.

    `confidence` is the chance that its kind is right, `error` the relative error of its calibre,
    and `rough` a calibre that is also known where none could be measured.
    """

    tree: Tree
    confidence: AnyArray
    error: AnyArray
    rough: AnyArray


def with_doubts(
    trunks: Sequence[Trunk], evidence: Evidence, wanted: int, disc: Disc, fov: Region
) -> tuple[list[Trunk], AnyArray]:
    """Return the trunks with their `doubt`, and the relative errors of CRAE, CRVE and AVR."""
    variances = variances_by_doubt(trunks, evidence, wanted, disc)
    always = _PULSE**2 + _FOCUS**2, _PULSE**2 + _FOCUS**2, _PULSE**2
    others = always + (_HIDDEN * _hidden_directions(disc, fov)) ** 2
    weighted = WEIGHTS @ variances
    errors, in_full = np.sqrt([weighted.sum(axis=0) + others, variances.sum(axis=(0, 1)) + others])
    of_avr = np.sqrt(weighted[:, 2]).tolist()
    doubted = [replace(trunk, doubt=doubt) for trunk, doubt in zip(trunks, of_avr, strict=True)]
    # The weights were fitted to moderate doubts, and must not make light of a gross one.
    return doubted, np.where(in_full > LARGEST_ERROR, in_full, errors)


def variances_by_doubt(
    trunks: Sequence[Trunk], evidence: Evidence, wanted: int, disc: Disc
) -> AnyArray:
    """Return the variance that each trunk brings, by sort of doubt, to CRAE, CRVE and AVR."""
    roster = {trunk.vessel: (trunk.kind, trunk.calibre) for trunk in trunks if trunk.eligible}
    usual = _logarithms(roster, wanted)
    variances = np.zeros((len(trunks), len(WEIGHTS), len(_NAMES)))
    for index, trunk in enumerate(trunks):
        for sort, weight, other in _alternatives(trunk, trunks, roster, evidence, disc):
            variances[index, sort] = weight * (_logarithms(other, wanted) - usual) ** 2
    return np.nan_to_num(variances)


def with_errors(summary: Summary, errors: AnyArray) -> Summary:
    """Return the three measures with their standard errors. One too unsure to use is left empty."""
    result: Summary = {}
    for name, error in zip(_NAMES, errors.tolist(), strict=True):
        value = summary[name]
        if error > LARGEST_ERROR and not math.isnan(value):
            value = Missing(TOO_UNSURE)
        result |= {name: value, f"{name}_error": value * error}
    return result


def _hidden_directions(disc: Disc, fov: Region) -> float:
    """Return the share of the directions from the disc in which the rim hides every trunk."""
    angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    circle = _NEAREST_STAND_IN * disc.radius * np.column_stack([np.sin(angles), np.cos(angles)])
    return 1 - float(fov.contains(circle + disc[:2]).mean())


def _alternatives(
    trunk: Trunk, trunks: Sequence[Trunk], roster: Roster, evidence: Evidence, disc: Disc
) -> Iterator[tuple[int, float, Roster]]:
    """Yield other rosters for one trunk, with the sort of doubt and its effect's weight."""
    vessel, kind = trunk.vessel, trunk.kind
    without = {other: entry for other, entry in roster.items() if other != vessel}
    branches = {one.vessel: one for one in trunks if one.parent == vessel}
    is_chosen = PUT_IN in trunk.reason
    near_edge = math.exp(-(((trunk.outer - INNER - SHORTEST) / _FORK_LEEWAY) ** 2)) / 2
    if trunk.eligible:
        error = evidence.error[trunk.points].mean()
        yield FIT, 1, without | {vessel: (kind, trunk.calibre * (1 + error))}
        wrong = 0 if is_chosen else min(1 - evidence.confidence[trunk.stretch].mean(), 0.5)
        yield KIND, _spread(2 * wrong**2), without | {vessel: (_OTHER[kind], trunk.calibre)}
        known = {n: (kind, one.calibre) for n, one in branches.items() if one.calibre > 0}
        if known and not is_chosen:
            yield FORK, _spread(near_edge), without | known
    elif trunk.reason.startswith(BRANCHES_STAND_IN):
        if trunk.calibre > 0:
            others = {n: entry for n, entry in roster.items() if n not in branches}
            yield FORK, _spread(near_edge), others | {vessel: (kind, trunk.calibre)}
    elif trunk.reason.startswith(UNMEASURABLE) and kind in _OTHER:
        passage = len(trunk.stretch) * evidence.tree.segments.spacing / disc.radius
        # Its mask may take in a neighbour, so it is taken for no wider than the widest trunk.
        widest = max((calibre for _, calibre in roster.values()), default=0)
        calibre = min(float(np.median(evidence.rough[trunk.stretch])), widest)
        chance = min(passage / _LEAST_PASSAGE, 1) ** 2 / 2
        yield UNMEASURED, chance, roster | {vessel: (kind, calibre)}


def _spread(chance: float) -> float:
    return chance * (1 - chance)


def _logarithms(roster: Roster, wanted: int) -> AnyArray:
    """Return the logarithms of CRAE, CRVE and AVR, or NaN for those that lack vessels."""
    logs = []
    for kind, coefficient, _ in EQUIVALENTS.values():
        widths = sorted(width for its, width in roster.values() if its == kind and width > 0)
        logs.append(math.log(knudtson(widths[-wanted:], coefficient)) if widths else math.nan)
    return np.array([*logs, logs[0] - logs[1]])
