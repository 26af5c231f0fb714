"""From a photograph's features to the error that its measurements can be expected to have.

Each fault brings an error that grows exponentially with its signs, and the errors add in
quadrature. Errors are in tolerances: 5% for CRAE and CRVE, and 10% for the median calibre.
"""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from scipy.special import ndtr

from retinal_vessels.arrays import AnyArray
from retinal_vessels.quality.features import Features

MODEL_FILE = "model.json"


def signs_of_faults(features: Features) -> dict[str, list[float]]:
    """Return, for each fault, numbers that rise as it worsens. Features may be columns."""
    f = features
    return {
        "blur": [-f.finest, -f.middle, f.middle - f.finest, f.coarse - f.middle],
        "movement": [f.one_sided**2, -f.finest],
        "haze": [-f.middle, -f.coarse, f.noise - f.middle],
        "dark": [-f.brightness, -f.brightness - f.middle, f.noise - f.middle],
        "glare": [np.log(f.saturated_share + 0.01), np.log(f.bright_share + 0.01), f.brightness],
        "small": [-f.size],
        "hidden": [np.log(f.blank_share + 0.02), np.log(f.dark_share + 0.02), f.missing_share],
    }


@dataclass(frozen=True)
class ErrorModel:
    """`weights` has an intercept and then a weight for each sign. `recipes/quality.py` fits it.

    `floor` is the typical error without any fault, and `scatter` the standard deviation of an
    error's logarithm about the expected one.
    """

    weights: dict[str, list[float]]
    floor: float
    scatter: float

    def errors(self, features: Features) -> dict[str, AnyArray]:
        """Return the typical error that each fault brings."""
        errors = {}
        for fault, signs in signs_of_faults(features).items():
            intercept, *weights = self.weights[fault]
            errors[fault] = np.exp(intercept + np.dot(weights, signs))
        return errors

    def total(self, errors: list[AnyArray]) -> AnyArray:
        return np.sqrt(self.floor**2 + sum(error**2 for error in errors))

    def chance_within_tolerance(self, error: AnyArray) -> AnyArray:
        return ndtr(-np.log(error) / self.scatter)


@cache
def built_in_model() -> ErrorModel:
    return ErrorModel(**json.loads(files(__package__).joinpath(MODEL_FILE).read_bytes()))
