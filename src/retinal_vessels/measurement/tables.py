"""The vessels' geometry as tables, in the user's unit. Coordinates stay in pixels."""

import numpy as np
import pandas as pd

from retinal_vessels.arrays import AnyArray
from retinal_vessels.measurement.kinds import KIND_NAMES
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.measurement.vessels import Vessels

_NO_CALIBRE = "calibre: no part of the segment is clear of junctions and neighbours"
_NO_TORTUOSITY = "tortuosity: the segment is a closed loop"
_REASONS = np.array(["", _NO_CALIBRE, _NO_TORTUOSITY, f"{_NO_CALIBRE}; {_NO_TORTUOSITY}"], object)


def segment_table(vessels: Vessels, kinds: AnyArray, settings: MeasureSettings) -> pd.DataFrame:
    lines, scale = vessels.lines, settings.scale
    y, x = lines.points[lines.ends[:, 0] + lines.sizes // 2].T
    return pd.DataFrame(
        {
            "segment": np.arange(len(lines)),
            "length": lines.lengths * scale,
            "calibre": vessels.calibre * scale,
            "tortuosity": vessels.tortuosity,
            "curvature": vessels.curvature / scale,
            "tortuosity_density": vessels.tortuosity_density / scale,
            "kind": np.array(KIND_NAMES)[kinds],
            "y": y,
            "x": x,
            "reason": _REASONS[np.isnan(vessels.calibre) + 2 * np.isnan(vessels.tortuosity)],
            "unit": settings.result_unit,
        }
    )


def junction_table(vessels: Vessels) -> pd.DataFrame:
    junctions = vessels.junctions
    real = junctions.kinds != ""
    return point_table(junctions.points[real]).assign(
        kind=junctions.kinds[real],
        angle=junctions.angles[real],
        reason=junctions.reasons[real],
        unit="degrees",
    )


def point_table(points: AnyArray) -> pd.DataFrame:
    return pd.DataFrame(points, columns=["y", "x"])


def profile_table(vessels: Vessels, settings: MeasureSettings) -> pd.DataFrame:
    lines = vessels.lines
    return pd.DataFrame(
        {
            "segment": lines.owner,
            "distance": lines.along * settings.scale,
            "calibre": vessels.profile * settings.scale,
            "y": lines.points[:, 0],
            "x": lines.points[:, 1],
            "reason": pd.Categorical.from_codes(
                np.isnan(vessels.profile).astype(int),
                pd.Index(["", "calibre: at a junction, a tip or a neighbouring vessel"]),
            ),
            "unit": settings.result_unit,
        }
    )
