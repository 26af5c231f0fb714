"""Fit the costs by which Trace follows a vessel.

    python recipes/trace_weights.py DATA -o src/retinal_vessels/painting/tracing/weights.json

The photographs are reduced and given noise, so that the built-in network misses vessels as it does
on a new camera. The ends of each missed piece are clicked, and those of a few long pieces that were
found. The weights are those with which the most paths are right.
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
from refine_rules import degraded
from scipy import ndimage
from scipy.optimize import minimize
from scipy.special import expit
from skimage.morphology import skeletonize

import retinal_vessels as rv
from retinal_vessels.arrays import AnyArray
from retinal_vessels.io.datasets import Case
from retinal_vessels.painting.tracing.costs import Evidence, Weights, evidence_of
from retinal_vessels.painting.tracing.path import evenly_spaced, find_path
from retinal_vessels.photograph.resample import coverage

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
from annotation import Piece, missed_pieces, overlap, pieces_of

SETS = ("CHASE_DB1", "HRF")
START = Weights(
    enough=-1, faint=0.3, strong=0.3, dark_ridge=0.3, network_ridge=0.3, length=1, bend=3
)
MOTTLE = (1, 2.5)  # grey levels of coarse noise, as from film or compression
EVALUATIONS = 50
RIGHT, SOFTNESS = 0.85, 0.05  # the overlap at which a path counts half, and how sharply
FOUND_PIECES, LONG = 3, 50  # of each photograph, and their least length in pixels
Trial = tuple[Evidence, Piece]


def trials_of(case: Case, rng: np.random.Generator) -> list[Trial]:
    reduced, _ = degraded(case, rng)
    fov = reduced.fov
    mottle = ndimage.gaussian_filter(rng.standard_normal(fov.shape), 0.7)[..., None]
    pixels = reduced.pixels + mottle / mottle.std() * rng.uniform(*MOTTLE)
    photograph = rv.Photograph(pixels.clip(0, 255).astype(np.uint8), fov=fov)
    truth = (coverage(np.asarray(case.labels), fov.shape) > 63) & fov  # which keeps thin vessels
    mask = rv.segment(photograph, warn=False).mask
    found = list(pieces_of(skeletonize(truth) & mask, LONG))[:FOUND_PIECES]
    return [(evidence_of(photograph), piece) for piece in (*missed_pieces(truth, mask), *found)]


def share_right(trials: list[Trial], weights: Weights) -> float:
    """Return the share of paths that are right, counted smoothly so that it can be climbed."""
    overlaps = []
    for evidence, piece in trials:
        path = find_path(evidence, weights, *evidence.to_grid(piece.ends))
        overlaps.append(overlap(evidence.from_grid(evenly_spaced(path, 1)), piece.pixels))
    return float(expit((np.array(overlaps) - RIGHT) / SOFTNESS).mean())


def fit(trials: list[Trial]) -> Weights:
    """Search the logarithms of the factors by which the weights differ from `START`."""

    def weights_at(logarithms: AnyArray) -> Weights:
        return Weights(*(START * np.exp(logarithms)).round(3).tolist())

    def loss(logarithms: AnyArray) -> float:
        score = share_right(trials, weights_at(logarithms))
        print(f"{score:.4f} on {len(trials)} pieces: {weights_at(logarithms)}", flush=True)
        return -score

    options = {"maxfev": EVALUATIONS, "initial_tr_radius": 1, "final_tr_radius": 0.1}
    return weights_at(minimize(loss, np.zeros(len(START)), method="COBYQA", options=options).x)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--output", "-o", type=Path, required=True)
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    cases = [case for name in SETS for case in rv.open_dataset(arguments.data / name).labelled()]
    trials = [trial for case in cases[::4] for trial in trials_of(case, rng)]
    arguments.output.write_text(json.dumps(fit(trials)._asdict()) + "\n", "utf-8")


if __name__ == "__main__":
    main()
