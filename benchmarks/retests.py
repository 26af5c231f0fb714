"""Two photographs of one eye, or one photograph seen two ways: how far the numbers agree."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Row, cases, data
from PIL import Image
from scipy.spatial import KDTree

import retinal_vessels as rv
from retinal_vessels.arrays import AnyArray

EQUIVALENTS = ("crae", "crve", "avr")
REPEATED = (
    *(*EQUIVALENTS, "calibre_ratio", "density", "fractal_dimension", "median_calibre"),
    *("median_tortuosity", "temporal_crae", "temporal_crve", "artery_density", "vein_density"),
    *("artery_median_calibre", "vein_median_calibre", "zone_c_skeleton_dimension", "arcade_angle"),
    *("branching_coefficient", "squared_curvature_tortuosity", "length_density", "bifurcations"),
)
EYE_OF = {"PAIRS": lambda stem: stem[:-2], "RIDB": lambda stem: stem.split("_")[1]}


@cache
def row_of(file: Path) -> dict[str, Any]:
    return rv.analyse(file, warn=False).row()


@cache
def table_of(name: str) -> pd.DataFrame:
    """Return the rows of a set's photographs that are not rejected, indexed by eye."""
    files = sorted((data() / name).iterdir())
    table = pd.DataFrame(map(row_of, files), [EYE_OF[name](file.stem) for file in files])
    return table[table["quality"] != "reject"]


def retest() -> Iterator[Row]:
    for column in REPEATED:
        row = {"Column": f"`{column}`"}
        for name in EYE_OF:
            logs = np.log(table_of(name)[column].astype(float))
            between, within = variances(logs)
            row[name] = f"{within**0.5:.1%} ({between / (between + within):.2f})"
            row[f"Given, of {len(logs)}"] = str(logs.count())
        yield row


def stated_errors() -> Iterator[Row]:
    for column in EQUIVALENTS:
        row = {"Column": f"`{column}`"}
        for name in EYE_OF:
            table = table_of(name).dropna(subset=column)
            logs, errors = np.log(table[column]), table[f"{column}_error"] / table[column]
            pairs = np.array(
                [
                    pair
                    for eye in table.groupby(level=0).indices.values()
                    for pair in combinations(eye, 2)
                ]
            )
            misses = np.diff(logs.to_numpy()[pairs])[:, 0]
            joint = np.hypot(*errors.to_numpy()[pairs].T)
            surest, _, least_sure = np.array_split(misses[np.argsort(joint)], 3)
            row[f"{name}: within 1.96 errors"] = f"{np.mean(np.abs(misses) < 1.96 * joint):.0%}"
            row[f"{name}: worst third over best"] = f"{_rms(least_sure) / _rms(surest):.1f}"
        yield row


def kind_changes() -> Iterator[Row]:
    """The share of the centreline that both photographs show, and call by different kinds."""
    files, changed, matched = sorted((data() / "PAIRS").iterdir()), 0.0, 0.0
    for pair in zip(files[::2], files[1::2], strict=True):
        eyes = [rv.analyse(file, warn=False) for file in pair]
        if any(eye.record.rejection for eye in eyes) or not (change := rv.compare(*eyes)).same_eye:
            continue
        first, second = (eye.measure().tree for eye in eyes)
        landed = change.transform(first.lines.points)
        distance, partner = KDTree(second.lines.points).query(landed)
        close = distance < eyes[1].photograph.diameter / 500
        kinds = first.lines.per_point(first.kind), second.lines.per_point(second.kind)[partner]
        changed += np.sum(close & (kinds[0] != kinds[1]))
        matched += np.sum(close)
    yield {"Set": "PAIRS", "Matched length that changes kind": f"{changed / matched:.1%}"}


def turning() -> Iterator[Row]:
    views = {
        "Mirrored": lambda pixels: pixels[:, ::-1].copy(),
        "Turned by 2°": lambda pixels: np.array(
            Image.fromarray(pixels).rotate(2, Image.Resampling.BICUBIC)
        ),
    }
    sets = {
        "GAVE": sorted((data() / "GAVE/images").iterdir()),
        "every fourth of PAIRS": sorted((data() / "PAIRS").iterdir())[::4],
    }
    for title, view in views.items():
        row = {"AVR within 3%": title}
        for name, files in sets.items():
            seen = (rv.analyse(view(rv.read_image(file)), warn=False).row() for file in files)
            ratios = [
                [row_of(f)["avr"], other["avr"]] for f, other in zip(files, seen, strict=True)
            ]
            changes = pd.Series(np.diff(np.log(ratios))[:, 0]).dropna().abs()
            row[name] = f"{np.sum(changes < 0.03)} of {len(changes)}"
        yield row


def hidden_zone() -> Iterator[Row]:
    """Cut HRF's photographs on the nasal side of the disc, as another gaze would."""
    changes: dict[float, list[AnyArray]] = {0.75: [], 1.2: []}
    for case in cases("HRF")[::5]:
        eye = rv.analyse(case.image)
        whole, (_, x, radius) = eye.row(), eye.disc
        temporal = (np.arange(eye.fov.shape[1]) - x) * np.sign(eye.fovea[1] - x) / radius
        for radii, found in changes.items():
            known = {"disc": eye.disc, "kinds": eye.kinds, "fov": eye.fov & (temporal > -radii)}
            cut = rv.measure(eye.vessels, **known).summary
            found.append(np.log([cut[name] / whole[name] for name in EQUIVALENTS]))
    for radii, found in changes.items():
        yield {
            "Directions hidden": f"{np.arccos(radii / 1.5) / np.pi:.0%}",
            **{
                f"`{name}`": f"{_rms(values):.0%}"
                for name, values in zip(EQUIVALENTS, np.transpose(found), strict=True)
            },
        }


def variances(values: pd.Series) -> tuple[float, float]:
    """Return the variance between the eyes of the index and within them, by one-way ANOVA."""
    parts = values.groupby(level=0).agg(["count", "mean", "var"]).query("count > 0")
    sizes, total = parts["count"], parts["count"].sum()
    within = ((sizes - 1) * parts["var"]).sum() / (total - len(parts))
    among = (sizes * (parts["mean"] - values.mean()) ** 2).sum() / (len(parts) - 1)
    return (among - within) * (len(parts) - 1) / (total - (sizes**2).sum() / total), within


def _rms(values: AnyArray) -> float:
    return float(np.sqrt(np.nanmean(np.square(values))))
