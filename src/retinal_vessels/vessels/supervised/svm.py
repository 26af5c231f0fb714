"""Fitting the SVM with scikit-learn: `SVC` exactly, or `LinearSVC` on `Nystroem` landmarks."""

from threading import Lock
from typing import Any

import numpy as np

from retinal_vessels.arrays import Floats, Mask
from retinal_vessels.progress import Progress
from retinal_vessels.threads import map_rows
from retinal_vessels.vessels.settings import SvmSettings
from retinal_vessels.vessels.supervised.kernel_machine import (
    KernelMachine,
    choose_landmarks,
    margin_cost,
)

_EXACT_ITERATIONS = 5 * 10**6
_MOST_ROWS_AT_ONCE = 60_000  # liblinear takes 24 bytes for each row and landmark
_CLEAR_MARGIN = 1.1  # rows beyond a margin of 1 have no effect on the solution
_HARDEST_DUAL = 4  # C times a row's squared length, above which the primal solver is the quicker
_liblinear = Lock()  # it has one random generator for the whole process


def fit_svm(
    features: Floats, vessel: Mask, weight: Floats, settings: SvmSettings, progress: Progress
) -> KernelMachine:
    """Fit to rows of features, each weighted by `weight`."""
    progress(0, "Fitting the SVM")
    if settings.exact:
        return _fit_exact(features, vessel, weight, settings)
    landmarks = choose_landmarks(features, weight, settings)
    if len(features) > _MOST_ROWS_AT_ONCE:
        # To save memory, a first fit on some of the rows tells which ones can be left out.
        step = 1 + 2 * len(features) // _MOST_ROWS_AT_ONCE
        some = np.concatenate([np.flatnonzero(own)[::step] for own in (vessel, ~vessel)])
        first = _fit_linear(features[some], vessel[some], weight[some], landmarks, settings)
        margin = np.where(vessel, 1, -1) * first.decide(features, settings)
        needed = margin < _CLEAR_MARGIN
        features, vessel, weight = features[needed], vessel[needed], weight[needed]
        progress(0.3, "Fitting the SVM")
    return _fit_linear(features, vessel, weight, landmarks, settings)


def _fit_linear(
    features: Floats, vessel: Mask, weight: Floats, landmarks: Floats, settings: SvmSettings
) -> KernelMachine:
    from sklearn.kernel_approximation import Nystroem
    from sklearn.svm import LinearSVC

    nystroem = Nystroem(
        **_kernel_options(settings), n_components=len(landmarks), random_state=settings.seed
    ).fit(landmarks.astype(np.float64))
    mapped = map_rows(lambda part: nystroem.transform(part.astype(np.float64)), features, 4096)
    # liblinear penalises the bias, which matters little once the rows are centred.
    mean = mapped.mean(axis=0)
    mapped -= mean
    cost = margin_cost(settings)
    dual = bool(cost * np.vdot(mapped, mapped) / len(mapped) < _HARDEST_DUAL)
    svc = LinearSVC(C=cost, dual=dual, tol=0.1 if dual else 0.003, random_state=settings.seed)
    with _liblinear:
        svc.fit(mapped, vessel, weight)
    weights, bias = nystroem.normalization_.T @ svc.coef_[0], svc.intercept_ - svc.coef_ @ mean
    fitted = nystroem.components_, weights, bias
    return KernelMachine(*(array.astype(np.float32) for array in fitted))


def _fit_exact(
    features: Floats, vessel: Mask, weight: Floats, settings: SvmSettings
) -> KernelMachine:
    from sklearn.svm import SVC

    svc = SVC(
        C=margin_cost(settings),
        **_kernel_options(settings),
        max_iter=_EXACT_ITERATIONS,
        random_state=settings.seed,
    ).fit(features, vessel, weight)
    fitted = svc.support_vectors_, svc.dual_coef_[0], svc.intercept_
    return KernelMachine(*(array.astype(np.float32) for array in fitted))


def _kernel_options(settings: SvmSettings) -> dict[str, Any]:
    """Describe the kernel in scikit-learn's terms."""
    if settings.kernel == "polynomial":
        return {
            "kernel": "poly",
            "degree": 4,
            "gamma": settings.poly_scale,
            "coef0": settings.poly_offset,
        }
    return {"kernel": settings.kernel, "gamma": settings.gamma}
