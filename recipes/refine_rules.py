"""Fit the rules by which Refine spreads a correction around its stroke.

    python recipes/refine_rules.py DATA -o src/retinal_vessels/vessels/refine/rules.json

Strokes are simulated on the largest errors that the built-in network makes in photographs that
are reduced and given noise. That brings errors like those on a new camera, among them missed
vessels one pixel wide.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

import retinal_vessels as rv
from retinal_vessels.arrays import AnyArray, Floats, Mask
from retinal_vessels.io.datasets import Case
from retinal_vessels.io.labels import BACKGROUND, VESSEL
from retinal_vessels.photograph.resample import coverage, resize
from retinal_vessels.vessels.network.model import built_in_network
from retinal_vessels.vessels.refine.nearby import SIGNS, Neighbours, find_neighbours
from retinal_vessels.vessels.refine.response import network_response

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
from simulated import corrective_strokes

SETS = ("CHASE_DB1", "FIVES", "HRF")
WIDTHS = (500, 900)  # of the reduced field of view, in pixels
# For each field of a `Rule`: where the search starts, and its limits.
START = (1, 1.5, 0.2, 0.5, 2)
LIMITS = ((0.1, 4), (0.5, 4), (0, 1), (0, 3), (0, 10))
STEP = 7  # only one in so many neighbours is used, for speed
HARM = 4  # what spoiling a right pixel costs, against 1 for leaving a wrong one
SHARPNESS = 2  # of the smooth count of wrong pixels


class Trial(NamedTuple):
    """The neighbours of one class's strokes, with their log-odds and true sides (1 or -1)."""

    neighbours: Neighbours
    log_odds: Floats
    truth: AnyArray


def degraded(case: Case, rng: np.random.Generator) -> tuple[rv.Photograph, Mask]:
    """Return a smaller and noisier photograph, and its vessels."""
    original = rv.Photograph(case.image)
    scale = rng.uniform(*WIDTHS) / original.diameter
    shape = [round(side * scale) for side in original.fov.shape]
    grain = rng.standard_normal((*shape, 1), np.float32) * rng.uniform(0, 3)
    pixels = (resize(original.pixels, shape) + grain).clip(0, 255).astype(np.uint8)
    fov, vessels = (coverage(mask, shape) > 127 for mask in (original.fov, np.asarray(case.labels)))
    return rv.Photograph(pixels, fov=fov), vessels


def trials_of(photograph: rv.Photograph, vessels: Mask) -> list[Trial | None]:
    response = network_response(built_in_network(), photograph)
    grid, log_odds = response.grid, response.log_odds
    truth = grid.coverage(vessels) > 127
    strokes = corrective_strokes(log_odds > 0, truth, grid.fov)
    trials: list[Trial | None] = []
    for label, sign in zip((VESSEL, BACKGROUND), SIGNS, strict=True):
        if not (found := find_neighbours(response, log_odds, strokes == label, sign, 1)):
            trials.append(None)
            continue
        unpainted = (grid.fov & (strokes == 0)).take(found.pixels)
        found = Neighbours(*(values[unpainted][::STEP] for values in found))
        trials.append(Trial(found, log_odds.take(found.pixels), 2 * truth.take(found.pixels) - 1))
    return trials


def fit(trials: list[Trial], sign: int) -> list[list[float]]:
    """Return the two rules that leave the fewest pixels wrong."""
    columns = zip(*(trial.neighbours for trial in trials), strict=True)
    neighbours = Neighbours(*map(np.concatenate, columns))
    log_odds = np.concatenate([trial.log_odds for trial in trials])
    truth = np.concatenate([trial.truth for trial in trials])
    cost = np.where(truth * log_odds > 0, HARM, 1)

    def wrong_pixels(rules: AnyArray) -> float:
        after = log_odds + neighbours.changes(rules.reshape(2, -1), sign, 1)
        return cost @ expit(-SHARPNESS * truth * after) / len(trials)

    best = minimize(wrong_pixels, np.tile(START, 2), bounds=LIMITS * 2, options={"maxiter": 40})
    return best.x.reshape(2, -1).round(2).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--output", "-o", type=Path, required=True)
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    cases = [case for name in SETS for case in rv.open_dataset(arguments.data / name).labelled()]
    by_class = zip(*(trials_of(*degraded(case, rng)) for case in cases), strict=True)
    rules = [
        fit([trial for trial in trials if trial], sign)
        for trials, sign in zip(by_class, SIGNS, strict=True)
    ]
    arguments.output.write_text(json.dumps(rules) + "\n", "utf-8")


if __name__ == "__main__":
    main()
