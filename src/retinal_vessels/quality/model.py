"""From a photograph's features to the error that its measurements can be expected to have.

Each fault brings an error that grows exponentially with its signs, and the errors add in
quadrature. Errors are in tolerances: 5% for CRAE and CRVE, and 10% for the median calibre.
"""

import json
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from retinal_vessels.quality.features import Features

MODEL_FILE = "model.json"
_SHORTEST = 0.1

# For each fault, an intercept and then a weight for each sign. `recipes/quality.py` fits them.
Weights = dict[str, list[float]]


def signs_of_faults(features: Features, vessel_length: ArrayLike) -> dict[str, list[Any]]:
    """Return, for each fault, numbers that rise as it worsens. The arguments may be columns.

    A fault does harm as far as it hides vessels, so the length that was found is a sign of each.
    """
    f, sparse = features, -np.log(np.maximum(vessel_length, _SHORTEST))
    return {
        "blur": [-f.finest, f.middle - f.finest, f.coarse - f.middle, sparse],
        "movement": [f.one_sided**2, sparse],
        "haze": [-f.coarse, sparse],
        "dark": [-f.brightness - f.middle, sparse],
        "glare": [np.log(f.saturated_share + 0.01)],
        "small": [-f.size, sparse],
        "hidden": [np.log(f.blank_share + 0.02), np.log(f.dark_share + 0.02), sparse],
    }


def fault_errors(features: Features, vessel_length: ArrayLike, weights: Weights) -> dict[str, Any]:
    """Return the typical error that each fault brings."""
    errors = {}
    for fault, signs in signs_of_faults(features, vessel_length).items():
        intercept, *slopes = weights[fault]
        errors[fault] = np.exp(intercept + np.dot(slopes, signs))
    return errors


@cache
def built_in_weights() -> Weights:
    weights: Weights = json.loads(files(__package__).joinpath(MODEL_FILE).read_bytes())["weights"]
    return weights
