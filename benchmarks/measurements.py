"""The accuracy, stability and agreement of `measure`."""

import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import Row, cases
from scipy import ndimage
from skimage.measure import block_reduce

import retinal_vessels as rv
from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.io.datasets import Case
from retinal_vessels.measurement.calibre import fitting
from retinal_vessels.measurement.columns import MAIN_COLUMNS

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import shapes
from cylinders import cylinders

WIDTHS = (3, 4.5, 7, 12, 18, 25)
TURNS = range(0, 180, 15)
ENDS = ("round", "flat")
COMPARED = (
    *("density", "fractal_dimension", "length_density", "median_calibre", "median_tortuosity"),
    *("squared_curvature_tortuosity", "branching_coefficient", "median_angle", "bifurcations"),
)


def drawn_shapes() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for path in (shapes.line, shapes.arc, shapes.sinusoid):
        errors = []
        for width, turn, ends in product(WIDTHS, TURNS, ENDS):
            shape = shapes.draw(path(), width, turn, rng.random(2), ends)
            found = rv.measure(shape.mask).segments.nlargest(1, "length").iloc[0]
            quantised = path is shapes.line and turn % 45 == 0
            calibre = np.nan if quantised else abs(found.calibre - width)
            relative = found.length / shape.length - 1, found.tortuosity / shape.tortuosity - 1
            errors.append((calibre / width, calibre, *relative))
        table = pd.DataFrame(errors, columns=["calibre", "pixels", "length", "tortuosity"]).abs()
        yield {
            "Shape": f"{path.__name__}, {shape.length:.0f} px long",
            "Calibre, median": f"{table.calibre.median():.2%}",
            "Calibre, worst": f"{table.pixels.max():.2f} px",
            "Length, median": f"{table.length.median():.2%}",
            "Length, worst": f"{table.length.max():.2%}",
            "Tortuosity, worst": f"{table.tortuosity.max():.2%}",
        }


def drawn_junctions() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    forks = [(15, -15), (45, 0), (35, -35), (90, 0), (60, -60)]
    cases = [("bifurcation", a - b, shapes.fork(a, b), (15, 12, 5)) for a, b in forks]
    cases += [("crossing", angle, shapes.cross(angle), (15, 4)) for angle in (30, 45, 60, 90)]
    for kind, angle, paths, unequal in cases:
        right, errors = [], []
        for widths, turn in product((3, 7, 12, 25, unequal), TURNS):
            shape = shapes.draw(paths, widths, turn, rng.random(2), rng.choice(ENDS))
            found = rv.measure(shape.mask).junctions
            right.append(list(found.kind) == [kind])
            errors.append(abs(found.angle.max() - angle))
        yield {
            "Junction": f"{kind}, {angle}°",
            "Classed correctly": f"{sum(right)} of {len(right)}",
            "Angle, worst": f"{max(errors):.1f}°" if kind == "bifurcation" else "",
        }


def rotation() -> Iterator[Row]:
    by_set = {}
    for name, count in {"DRIVE/test": 10, "HRF": 2}.items():
        changes = []
        for case in cases(name)[:count]:
            masks = case.labels, fov_of(case)
            upright = summary_of(*masks)
            for turn in (15, 45, 70):
                changes.append(summary_of(*(rotated(mask, turn) for mask in masks)) / upright - 1)
        by_set[f"{name}, first {count}"] = pd.DataFrame(changes).abs()
    for quantity in COMPARED:
        cells = {title: table[quantity] for title, table in by_set.items()}
        yield {
            "Summary": f"`{quantity}`",
            **{title: f"{cell.median():.1%} ({cell.max():.1%})" for title, cell in cells.items()},
        }


def agreement() -> Iterator[Row]:
    by_set = {}
    for name in ("DRIVE/test", "STARE"):
        rows = []
        for case in cases(name):
            fov = fov_of(case)
            masks = case.labels, rv.segment(case.image).mask, case.second_labels
            rows.append([summary_of(mask, fov) for mask in masks])
        expert, default, second = (pd.DataFrame(list(part)) for part in zip(*rows, strict=True))
        by_set[f"{name}, `default`"] = default, expert
        by_set[f"{name}, second observer"] = second, expert
    for quantity in COMPARED:
        row: Row = {"Summary": f"`{quantity}`"}
        for title, (found, expert) in by_set.items():
            a, b = found[quantity], expert[quantity]
            row[title] = f"{icc(np.column_stack([a, b])):.2f}, {a.mean() / b.mean() - 1:+.1%}"
        yield row


def box_counts() -> Iterator[Row]:
    for name in ("DRIVE/test", "STARE"):
        ours, plain = [], []
        for case in cases(name):
            ours.append(summary_of(case.labels, fov_of(case))["fractal_dimension"])
            sides = 2 ** np.arange(8)
            counts = [block_reduce(case.labels, int(side), np.any).sum() for side in sides]
            plain.append(-np.polyfit(np.log(sides), np.log(counts), 1)[0])
        yield {
            "First observer's masks": name,
            "`fractal_dimension`": f"{np.mean(ours):.2f}",
            "Plain count, 1 to 128 px": f"{np.mean(plain):.2f}",
        }


def special_rules() -> Iterator[Row]:
    """What each rule of the tracing and the fit is worth, with it and without it."""

    def tips_after_turning(gap: int) -> str:
        settings, changes = rv.MeasureSettings(gap=gap), []
        for case in cases("DRIVE/test")[:5]:
            masks = case.labels, rotated(case.labels, 15)
            upright, turned = (rv.measure(mask, settings=settings).summary for mask in masks)
            changes.append(turned["end_points"] / upright["end_points"] - 1)
        return f"{np.median(changes):+.0%}"

    def beside_a_step() -> str:
        drawn = cylinders((12, 20, 9, 16, 25), reflex=0.2, step=0.25)
        found = rv.measure(drawn.mask, photograph=drawn.image, fov=np.ones_like(drawn.mask))
        return f"{drawn.errors(found)[0]:+.0%}"

    yield {
        "Rule": "Joining hairlines over a `gap`",
        "Test": "`end_points` when DRIVE's labels are turned by 15°",
        "With": tips_after_turning(rv.MeasureSettings().gap),
        "Without": tips_after_turning(0),
    }
    with patch.object(fitting, "find_steps", lambda profiles, *_: (0, 0)):
        without = beside_a_step()
    yield {
        "Rule": "A step in the background",
        "Test": "Calibre of a simulated vessel along a bright edge",
        "With": beside_a_step(),
        "Without": without,
    }


def icc(ratings: AnyArray) -> float:
    """Return ICC(2,1), for absolute agreement, of (images, raters)."""
    n, k = ratings.shape
    images = k * ratings.mean(axis=1).var(ddof=1)
    raters = n * ratings.mean(axis=0).var(ddof=1)
    total = ratings.var() * n * k
    error = (total - images * (n - 1) - raters * (k - 1)) / ((n - 1) * (k - 1))
    return (images - error) / (images + (k - 1) * error + k * (raters - error) / n)


def rotated(mask: Mask, degrees: float) -> Mask:
    return ndimage.rotate(mask.astype(np.float32), degrees, order=1) >= 0.5


def summary_of(mask: Mask, fov: Mask) -> pd.Series:
    summary = rv.measure(mask, fov=fov).summary
    return pd.Series({name: summary[name] for name in COMPARED})


def fov_of(case: Case) -> Mask:
    return case.fov if case.fov_file else rv.Photograph(case.image).fov


def main_columns() -> Iterator[Row]:
    for column in rv.columns(MAIN_COLUMNS).itertuples():
        yield {"Column": f"`{column.name}`", "Definition": column.definition}
