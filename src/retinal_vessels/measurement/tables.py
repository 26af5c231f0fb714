"""The vessels' geometry as tables, in the user's unit. Coordinates stay in pixels."""

import numpy as np
import pandas as pd

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.measurement.equivalents import Widest
from retinal_vessels.measurement.kinds import KIND_NAMES, Kinds
from retinal_vessels.measurement.regions import Disc
from retinal_vessels.measurement.scale import Scale
from retinal_vessels.measurement.vessels import Vessels

_NOT_CLEAR = "no part of the segment is clear of junctions and neighbours"
_TOO_THIN = "the vessel is too thin, faint or crowded for the photograph to resolve"
_AT_JUNCTION = "at a junction, a tip or a neighbouring vessel"
_NO_TORTUOSITY = "tortuosity: the segment is a closed loop"


def segment_table(
    vessels: Vessels,
    unresolved: Mask,
    kinds: Kinds,
    widest: Widest,
    disc: Disc | None,
    scale: Scale,
) -> pd.DataFrame:
    lines = vessels.lines
    y, x = lines.points[lines.ends[:, 0] + lines.sizes // 2].T
    equivalent = np.full(len(lines), "", object)
    for name, trunks in widest.items():
        equivalent[[segment for trunk in trunks for segment in trunk.segments]] = name
    lengths = {"length": lines.lengths, "calibre": vessels.calibre}
    in_discs = {f"{n}_dd": v / (2 * disc.radius) for n, v in lengths.items()} if disc else {}
    columns = "calibre, calibre_dd" if disc else "calibre"
    no_calibre = np.array(["", f"{columns}: {_NOT_CLEAR}", f"{columns}: {_TOO_THIN}"], object)
    reasons = no_calibre[np.isnan(vessels.calibre) * (1 + (lines.mean(unresolved) > 0))]
    loops = np.isnan(vessels.tortuosity)
    reasons[loops] = ["; ".join(filter(None, (text, _NO_TORTUOSITY))) for text in reasons[loops]]
    return pd.DataFrame(
        {
            "segment": np.arange(len(lines)),
            **{name: values * scale.size for name, values in lengths.items()},
            "tortuosity": vessels.tortuosity,
            "curvature": vessels.curvature / scale.size,
            "tortuosity_density": vessels.tortuosity_density / scale.size,
            "kind": np.array(KIND_NAMES)[kinds.kind],
            "y": y,
            "x": x,
            "reason": reasons,
            "unit": scale.unit,
            "confidence": kinds.confidence,
            "equivalent": equivalent,
            **in_discs,
        }
    )


def junction_table(vessels: Vessels) -> pd.DataFrame:
    junctions = vessels.junctions
    real = junctions.types != ""
    return point_table(junctions.points[real]).assign(
        kind=junctions.types[real],
        angle=junctions.angles[real],
        reason=junctions.reasons[real],
        unit="degrees",
    )


def point_table(points: AnyArray) -> pd.DataFrame:
    return pd.DataFrame(points, columns=["y", "x"])


def profile_table(vessels: Vessels, unresolved: Mask, scale: Scale) -> pd.DataFrame:
    lines = vessels.lines
    return pd.DataFrame(
        {
            "segment": lines.owner,
            "distance": lines.along * scale.size,
            "calibre": vessels.profile * scale.size,
            "y": lines.points[:, 0],
            "x": lines.points[:, 1],
            "reason": pd.Categorical.from_codes(
                np.isnan(vessels.profile).astype(int) + unresolved,
                pd.Index(["", f"calibre: {_AT_JUNCTION}", f"calibre: {_TOO_THIN}"]),
            ),
            "unit": scale.unit,
        }
    )
