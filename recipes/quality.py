"""Fit the model that grades a photograph's quality.

    python recipes/quality.py DATA

DATA is the folder of public data sets. It takes about 6 minutes on one core.

1. Take photographs from HRF, FIVES, CHASE_DB1, GRAPE and IDRiD, as `photographs` lists them, and
   keep those that are good.
2. Degrade each in nine ways (`quality_faults.py`), from the seed in `quality_trials.py`.
3. Analyse every copy, and note how far its CRAE, CRVE and median calibre have moved.
4. Fit the error that each fault brings, by maximum likelihood.
"""

import json
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from quality_trials import trials
from scipy.optimize import minimize
from scipy.stats import norm

from retinal_vessels.arrays import AnyArray
from retinal_vessels.findings.steps import found_in
from retinal_vessels.quality import model as shipped
from retinal_vessels.quality.features import Features
from retinal_vessels.quality.model import Weights, fault_errors, signs_of_faults

_SMALLEST, _LARGEST = 0.3, 3.0  # errors beyond these count only as being beyond them
_RIDGE = 0.3


class ErrorModel(NamedTuple):
    """`floor` is the typical error without any fault, and `scatter` that of its logarithm."""

    weights: Weights
    floor: float
    scatter: float

    def total(self, errors: list[AnyArray]) -> AnyArray:
        return np.sqrt(self.floor**2 + sum(error**2 for error in errors))


def photographs(data: Path) -> list[Path]:
    def every(step: int, pattern: str) -> list[Path]:
        return sorted(data.glob(pattern))[::step]

    return [
        *every(5, "HRF/images/*"),
        *every(4, "FIVES/Original/*"),
        *every(2, "CHASE_DB1/*L.jpg"),
        *every(5, "GRAPE/*_1.jpg"),
        *every(40, "IDRiD/centres/images/*"),
    ]


def fit(table: AnyArray, faults: list[str], errors: AnyArray) -> ErrorModel:
    """Fit to each copy's features and vessel length. An error is NaN if a measurement was lost.

    Each error must be explained by all faults together, and also by the fault that was simulated
    alone. The second makes the model give the right reason.
    """
    features = Features(*table.T[:-1]), table.T[-1]
    signs = {fault: np.array(values) for fault, values in signs_of_faults(*features).items()}
    simulated = {fault: np.isin(faults, [fault]) for fault in signs}
    for fault in ("blur", "haze"):
        simulated[fault] |= np.isin(faults, ["cloud"])
    simulated["movement"] = simulated["blur"]  # one of the shapes that a blur may have
    logs = np.log(np.nan_to_num(errors, nan=_LARGEST).clip(_SMALLEST, _LARGEST))
    lost = np.isnan(errors)
    at_least = np.where(lost, 0, logs)  # a lost measurement is only known to be out of tolerance

    def unpacked(parameters: AnyArray) -> ErrorModel:
        remaining, weights = iter(parameters), {}
        for fault, values in signs.items():  # the signs are centred, which steadies the fit
            level, slopes = next(remaining), [next(remaining) for _ in values]
            weights[fault] = [level - np.dot(slopes, values.mean(axis=1)), *slopes]
        return ErrorModel(weights, *np.exp(list(remaining)))

    def surprise(expected: AnyArray, scatter: float) -> float:
        centre = np.log(expected)
        likelihood = np.select(
            [lost | (errors >= _LARGEST), errors <= _SMALLEST],
            [norm.logsf(at_least, centre, scatter), norm.logcdf(logs, centre, scatter)],
            norm.logpdf(logs, centre, scatter),
        )
        return -likelihood.sum()

    def loss(parameters: AnyArray) -> float:
        model = unpacked(parameters)
        each = fault_errors(*features, model.weights)
        own = sum(error * simulated[fault] for fault, error in each.items())
        totals = model.total(list(each.values())), model.total([own])
        slopes = np.concatenate([weights[1:] for weights in model.weights.values()])
        return sum(surprise(total, model.scatter) for total in totals) + _RIDGE * slopes @ slopes

    start, bounds = [], []
    for values in signs.values():
        start += [-1.0, *[0.3] * len(values)]
        bounds += [(-10, 3), *[(0, 10)] * len(values)]  # a worse sign never lowers the error
    best = minimize(loss, [*start, -1, 0], method="L-BFGS-B", bounds=[*bounds, (-3, 1), (-3, 1)])
    return unpacked(best.x)


def save(model: ErrorModel) -> None:
    exact = json.dumps(model._asdict())
    rounded = json.loads(exact, parse_float=lambda text: round(float(text), 3))
    path = Path(shipped.__file__).with_name(shipped.MODEL_FILE)
    path.write_text(json.dumps(rounded, indent=1) + "\n")


def main(data: Path) -> None:
    table, faults, errors = [], [], []
    for trial in trials(photographs(data)):
        found = found_in(trial.eye)
        table.append([*found.features, found.vessel_length])
        faults.append(trial.fault)
        errors.append(trial.error)
    save(fit(np.array(table), faults, np.array(errors)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
