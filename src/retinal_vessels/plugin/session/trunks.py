"""An eye's trunks as a grader sees them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.arrays import AnyArray
from retinal_vessels.measurement.result import Measurements
from retinal_vessels.measurement.trunks import Point, Trunk
from retinal_vessels.tree.kinds import KIND_NAMES, UNKNOWN

_MARKS = {"left_out": "left out", "put_in": "put in", "branches": "branches"}


class ShownTrunk(NamedTuple):
    """`marks` has the point that a person clicked for each finding that marks the `trunk`."""

    trunk: Trunk
    marks: dict[str, Point]
    is_swapped: bool
    is_most_doubtful: bool

    @property
    def kind(self) -> str:
        return KIND_NAMES[self.trunk.kind]

    @property
    def stands_out(self) -> bool:
        return bool(self.trunk.used or self.marks or self.is_most_doubtful)

    @property
    def remarks(self) -> list[str]:
        """What a person has done to it, and whether it most needs a look."""
        flags = {"swapped": self.is_swapped, "most doubtful": self.is_most_doubtful}
        return [*map(_MARKS.__getitem__, self.marks), *(text for text in flags if flags[text])]


@dataclass(frozen=True, eq=False)
class ShownTrunks:
    """The `trunks` of `measured`: those that count, then those with a remark, then the others."""

    measured: Measurements
    trunks: list[ShownTrunk]

    @classmethod
    def of(cls, eye: Analysis) -> "ShownTrunks":
        """Measure an eye. A rejected one has its trunks too, for the grader to judge."""
        measured = replace(eye.measure(), scale=eye.measurements.scale)
        # One that does not count may add most to the error, if perhaps it should.
        in_doubt = [trunk for trunk in measured.candidates if trunk.used or trunk.doubt > 0]
        doubtful = max(in_doubt, key=lambda trunk: np.nan_to_num(trunk.doubt), default=None)
        trunks = [
            ShownTrunk(one, _marks(eye, measured, one), _is_swapped(eye, one), one is doubtful)
            for one in measured.candidates
        ]
        trunks.sort(key=lambda one: (not one.trunk.used, not one.stands_out))
        return cls(measured, trunks)

    def edges(self, trunk: Trunk) -> list[AnyArray]:
        """Return the two walls of each run of points that gave the trunk's calibre."""
        tree, walls = self.measured.tree, []
        points = trunk.points if len(trunk.points) else trunk.stretch
        for run in np.split(points, np.flatnonzero(np.diff(points) != 1) + 1):
            outwards = tree.lines.normals[run] * np.nan_to_num(tree.profile[run, None]) / 2
            walls += [tree.lines.points[run] - outwards, tree.lines.points[run] + outwards]
        return walls

    def nearest(self, point: Point) -> int | None:
        """Return the place in `trunks` of the one at a y, x point, if any is near."""
        points, disc = self.measured.tree.lines.points, self.measured.disc
        distances = [np.hypot(*(points[one.trunk.stretch] - point).T).min() for one in self.trunks]
        if disc is None or min(distances, default=np.inf) > disc.radius / 4:
            return None
        return int(np.argmin(distances))


def _marks(eye: Analysis, measured: Measurements, trunk: Trunk) -> dict[str, Point]:
    tree, marks = measured.tree, {}
    for name in _MARKS:
        vessels = {trunk.vessel, *(trunk.family if name == "left_out" else ())}
        for y, x in eye.get(name) or ():
            segment = tree.segments.nearest((y, x))
            if segment is not None and tree.vessel[segment] in vessels:
                marks[name] = y, x
    return marks


def _is_swapped(eye: Analysis, trunk: Trunk) -> bool:
    kinds = eye.record["kinds"]
    if not (kinds.correction and kinds.predicted) or trunk.kind == UNKNOWN:
        return False
    y, x = np.rint(trunk.at).astype(int)
    return not eye.decode(kinds.predicted)[y, x] & trunk.kind
