"""The tree as tables, in the user's unit. Coordinates stay in pixels."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.measurement.columns import TRUNK_COLUMNS
from retinal_vessels.measurement.equivalents.knudtson import EQUIVALENTS
from retinal_vessels.measurement.scale import Scale
from retinal_vessels.measurement.tortuosity import find_tortuosities
from retinal_vessels.measurement.trunks import Trunk
from retinal_vessels.tree.disc import Disc
from retinal_vessels.tree.junctions import BIFURCATION, Junctions
from retinal_vessels.tree.kinds import KIND_NAMES
from retinal_vessels.tree.rooting import NO_PARENT
from retinal_vessels.tree.tree import Tree

if TYPE_CHECKING:
    from pandas import DataFrame

_NOT_CLEAR = "no part of the segment is clear of junctions and neighbours"
_TOO_THIN = "the vessel is too thin, faint or crowded for the photograph to resolve"
_AT_JUNCTION = "at a junction, a tip or a neighbouring vessel"
_NO_TORTUOSITY = "tortuosity: the segment is a closed loop"
_NO_DIRECTION = "angle: an arm is too short to have a direction"


def frame(content: Any, columns: Sequence[str] | None = None) -> "DataFrame":
    """Make a table. pandas is slow to import, and a study's row does not need it."""
    import pandas as pd

    return pd.DataFrame(content, columns=list(columns) if columns else None)


def segment_table(
    tree: Tree,
    confidence: AnyArray,
    unresolved: Mask,
    trunks: Sequence[Trunk],
    disc: Disc | None,
    scale: Scale,
) -> "DataFrame":
    lines, bends = tree.lines, find_tortuosities(tree.segments)
    equivalent = np.full(len(lines), "", object)
    for name, (kind, _, _) in EQUIVALENTS.items():
        for trunk in trunks:
            if trunk.used and trunk.kind == kind:
                equivalent[lines.owner[trunk.points]] = name

    reasons = np.full(len(lines), "", object)
    no_calibre, empty = np.isnan(tree.calibre), "calibre, calibre_dd" if disc else "calibre"
    reasons[no_calibre] = f"{empty}: {_NOT_CLEAR}"
    reasons[no_calibre & (lines.total(unresolved) > 0)] = f"{empty}: {_TOO_THIN}"
    is_loop = np.isnan(bends.arc_over_chord)
    reasons[is_loop & no_calibre] += "; "
    reasons[is_loop] += _NO_TORTUOSITY

    columns = {
        "segment": np.arange(len(lines)),
        "length": lines.lengths * scale.size,
        "calibre": tree.calibre * scale.size,
        "tortuosity": bends.arc_over_chord,
        "curvature": bends.curvature / scale.size,
        "tortuosity_density": bends.density / scale.size,
        "kind": np.array(KIND_NAMES)[tree.kind],
        "y": lines.points[lines.middles, 0],
        "x": lines.points[lines.middles, 1],
        "reason": reasons,
        "unit": scale.unit,
        "confidence": confidence,
        "equivalent": equivalent,
        "parent": np.where(tree.parent == NO_PARENT, np.nan, tree.parent),
        "vessel": tree.vessel,
        "order": tree.order,
    }
    if disc:
        columns["length_dd"] = lines.lengths / (2 * disc.radius)
        columns["calibre_dd"] = tree.calibre / (2 * disc.radius)
    return frame(columns).astype({"parent": "Int64"})


def trunk_rows(trunks: Sequence[Trunk], size: float = 1.0) -> list[list[Any]]:
    """Return the cells of `TRUNK_COLUMNS` for each trunk."""
    rows = []
    for trunk in trunks:
        what = trunk.vessel, KIND_NAMES[trunk.kind], trunk.calibre * size, trunk.used
        radii = round(trunk.inner, 3), round(trunk.outer, 3)
        y, x = trunk.at
        rows.append([*what, *radii, round(y, 1), round(x, 1), trunk.reason])
    return rows


def trunk_table(trunks: Sequence[Trunk], scale: Scale) -> "DataFrame":
    table = frame(trunk_rows(trunks, scale.size), TRUNK_COLUMNS)
    numbers = dict.fromkeys(("calibre", "inner", "outer", "y", "x"), float)
    return table.astype({"vessel": int, "used": bool, **numbers}).assign(unit=scale.unit)


def junction_table(junctions: Junctions) -> "DataFrame":
    real = junctions.types != ""
    types, angles = junctions.types[real], junctions.angles[real]
    reasons = np.where(np.isnan(angles), _NO_DIRECTION, "").astype(object)
    reasons[types != BIFURCATION] = "angle: only a bifurcation has one"
    table = frame(junctions.points[real], ["y", "x"])
    return table.assign(kind=types, angle=angles, reason=reasons, unit="degrees")


def profile_table(tree: Tree, unresolved: Mask, scale: Scale) -> "DataFrame":
    import pandas as pd

    reasons = pd.Index(["", f"calibre: {_AT_JUNCTION}", f"calibre: {_TOO_THIN}"])
    which_reason = np.select([unresolved, np.isnan(tree.profile)], [2, 1], 0)
    columns = {
        "segment": tree.lines.owner,
        "distance": tree.lines.along * scale.size,
        "calibre": tree.profile * scale.size,
        "y": tree.lines.points[:, 0],
        "x": tree.lines.points[:, 1],
        "reason": pd.Categorical.from_codes(which_reason, reasons),
        "unit": scale.unit,
    }
    return frame(columns)
