"""The tree as tables, in the user's unit. Coordinates stay in pixels."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.measurement.columns import TRUNK_COLUMNS
from retinal_vessels.measurement.equivalents import EQUIVALENTS
from retinal_vessels.measurement.scale import Scale
from retinal_vessels.measurement.tortuosity import Tortuosities
from retinal_vessels.measurement.trunks import Trunk
from retinal_vessels.tree.disc import Disc
from retinal_vessels.tree.junctions import BIFURCATION
from retinal_vessels.tree.kinds import KIND_NAMES
from retinal_vessels.tree.rooting import NO_PARENT
from retinal_vessels.tree.tree import Tree

if TYPE_CHECKING:
    from pandas import DataFrame

_NOT_CLEAR = "no part of the segment is clear of junctions and neighbours"
_TOO_THIN = "the vessel is too thin, faint or crowded for the photograph to resolve"
_AT_JUNCTION = "at a junction, a tip or a neighbouring vessel"
_NO_TORTUOSITY = "tortuosity: the segment is a closed loop"


class MeasuredTree(Protocol):
    """What the tables read of `Measurements`."""

    @property
    def tree(self) -> Tree: ...
    @property
    def tortuosities(self) -> Tortuosities: ...
    @property
    def confidence(self) -> AnyArray: ...
    @property
    def unresolved(self) -> AnyArray: ...
    @property
    def candidates(self) -> list[Trunk]: ...
    @property
    def disc(self) -> Disc | None: ...
    @property
    def scale(self) -> Scale: ...


def frame(content: Any, columns: Sequence[str] | None = None) -> "DataFrame":
    """Make a table. pandas is slow to import, and a study's row does not need it."""
    import pandas as pd

    return pd.DataFrame(content, columns=list(columns) if columns else None)


def region_table(regions: Mapping[str, Mapping[str, Any]], scale: Scale) -> "DataFrame":
    """Only zone C has a skeleton's dimension, so that stays out of this table."""
    rows = [{"region": name, **scale.applied(row)} for name, row in regions.items()]
    return frame(rows).drop(columns="skeleton_dimension", errors="ignore").assign(unit=scale.unit)


def segment_table(measured: MeasuredTree) -> "DataFrame":
    tree, bends, disc, size = (
        measured.tree,
        measured.tortuosities,
        measured.disc,
        measured.scale.size,
    )
    lines = tree.lines
    y, x = lines.points[lines.middles].T
    equivalent = np.full(len(lines), "", object)
    names = {kind: name for name, (kind, _, _) in EQUIVALENTS.items()}
    for trunk in measured.candidates:
        if trunk.used:
            equivalent[lines.owner[trunk.points]] = names[trunk.kind]
    lengths = {"length": lines.lengths, "calibre": tree.calibre}
    in_discs = {f"{n}_dd": v / (2 * disc.radius) for n, v in lengths.items()} if disc else {}
    table = frame(
        {
            "segment": np.arange(len(lines)),
            **{name: values * size for name, values in lengths.items()},
            "tortuosity": bends.arc_over_chord,
            "curvature": bends.curvature / size,
            "tortuosity_density": bends.density / size,
            "kind": np.array(KIND_NAMES)[tree.kind],
            "y": y,
            "x": x,
            "reason": _segment_reasons(measured),
            "unit": measured.scale.unit,
            "confidence": measured.confidence,
            "equivalent": equivalent,
            "parent": tree.parent,
            "vessel": tree.vessel,
            "order": tree.order,
            **in_discs,
        }
    )
    return table.assign(parent=table["parent"].astype("Int64").mask(tree.parent == NO_PARENT))


def _segment_reasons(measured: MeasuredTree) -> AnyArray:
    tree = measured.tree
    columns = "calibre, calibre_dd" if measured.disc else "calibre"
    reasons = np.full(len(tree.parent), "", object)
    no_calibre, looked_at = np.isnan(tree.calibre), tree.lines.total(measured.unresolved) > 0
    reasons[no_calibre] = f"{columns}: {_NOT_CLEAR}"
    reasons[no_calibre & looked_at] = f"{columns}: {_TOO_THIN}"
    loops = np.isnan(measured.tortuosities.arc_over_chord)
    reasons[loops] = ["; ".join(filter(None, (text, _NO_TORTUOSITY))) for text in reasons[loops]]
    return reasons


def trunk_rows(trunks: Sequence[Trunk], size: float = 1.0) -> list[list[Any]]:
    """Return the cells of `TRUNK_COLUMNS` for each trunk."""
    return [
        [
            trunk.vessel,
            KIND_NAMES[trunk.kind],
            trunk.calibre * size,
            trunk.used,
            round(trunk.inner, 3),
            round(trunk.outer, 3),
            *(round(place, 1) for place in trunk.at),
            trunk.reason,
        ]
        for trunk in trunks
    ]


def trunk_table(trunks: Sequence[Trunk], scale: Scale) -> "DataFrame":
    table = frame(trunk_rows(trunks, scale.size), TRUNK_COLUMNS)
    numbers = dict.fromkeys(("calibre", "inner", "outer", "y", "x"), float)
    return table.astype({"vessel": int, "used": bool, **numbers}).assign(unit=scale.unit)


def junction_table(tree: Tree) -> "DataFrame":
    junctions = tree.junctions
    real = junctions.types != ""
    types, angles = junctions.types[real], junctions.angles[real]
    reasons = np.where(types == BIFURCATION, "", "angle: only a bifurcation has one").astype(object)
    reasons[(types == BIFURCATION) & np.isnan(angles)] = (
        "angle: an arm is too short to have a direction"
    )
    table = point_table(junctions.points[real])
    return table.assign(kind=types, angle=angles, reason=reasons, unit="degrees")


def point_table(points: AnyArray) -> "DataFrame":
    return frame(points, ["y", "x"])


def profile_table(measured: MeasuredTree) -> "DataFrame":
    import pandas as pd

    tree, size = measured.tree, measured.scale.size
    reasons = pd.Index(["", f"calibre: {_AT_JUNCTION}", f"calibre: {_TOO_THIN}"])
    codes = np.isnan(tree.profile).astype(int) + measured.unresolved
    return frame(
        {
            "segment": tree.lines.owner,
            "distance": tree.lines.along * size,
            "calibre": tree.profile * size,
            "y": tree.lines.points[:, 0],
            "x": tree.lines.points[:, 1],
            "reason": pd.Categorical.from_codes(codes, reasons),
            "unit": measured.scale.unit,
        }
    )
