"""Fitting the SVM: as a linear one on Nyström landmarks, or exactly if that is asked for.

The solver is scikit-learn's, except in the two cases that `newton` names.
"""

from collections.abc import Callable
from threading import Lock

import numpy as np

from retinal_vessels.arrays import AnyArray, Floats, Mask
from retinal_vessels.progress import Progress, silent
from retinal_vessels.threads import parallel_map
from retinal_vessels.vessels.settings import SvmSettings
from retinal_vessels.vessels.supervised.kernel_machine import KernelMachine, kernel_with
from retinal_vessels.vessels.supervised.newton import solve_by_newton

_HARD_MARGIN_C = 1e4  # overlapping classes have no true hard margin
_FEWEST_LANDMARKS = 48  # a few strokes need no more, and so redraw quickly
_SHORTEST = 0.005  # of a landmark's own length
_BLOCK = 1024  # rows that stay in the processor's cache
_EXACT_ITERATIONS = 5 * 10**6
_MOST_ROWS_AT_ONCE = 60_000  # liblinear takes 24 bytes for each row and landmark
_CLEAR_MARGIN = 1.1  # rows beyond a margin of 1 have no effect on the solution
_HARDEST_DUAL = 4  # C times a row's squared length, above which the primal solver is the quicker
_liblinear = Lock()  # it has one random generator for the whole process


def fit_svm(
    features: Floats,
    vessel: Mask,
    weight: Floats,
    settings: SvmSettings,
    progress: Progress = silent,
    *,
    painted: bool = False,
) -> KernelMachine:
    """Fit to rows of features, each weighted by `weight`. Somebody waits for `painted` ones."""
    progress(0, "Fitting the SVM")
    c = _HARD_MARGIN_C if settings.margin == "hard" else settings.c
    if settings.exact:
        return _fit_exact(features, vessel, weight, c, settings)
    landmarks = _choose_landmarks(features, weight, settings)
    kernel = kernel_with(landmarks, settings)
    whiten = _nystroem_map(kernel(landmarks).astype(np.float64))
    by_newton = painted or settings.kernel == "polynomial"

    def fit(rows: AnyArray | slice) -> KernelMachine:
        mapped = _mapped(features[rows], kernel, whiten, np.float32 if by_newton else np.float64)
        if by_newton:
            solution = solve_by_newton(mapped, vessel[rows], weight[rows], c, progress)
        else:
            solution = _solve_by_liblinear(mapped, vessel[rows], weight[rows], c, settings.seed)
        weights, bias = whiten @ solution[:-1], solution[-1:]
        return KernelMachine(landmarks, weights.astype(np.float32), bias.astype(np.float32))

    if by_newton or len(features) <= _MOST_ROWS_AT_ONCE:
        return fit(slice(None))
    # To save memory, a first fit on some of the rows tells which ones can be left out.
    step = 1 + 2 * len(features) // _MOST_ROWS_AT_ONCE
    first = fit(np.concatenate([np.flatnonzero(own)[::step] for own in (vessel, ~vessel)]))
    progress(0.3, "Fitting the SVM")
    return fit(np.where(vessel, 1, -1) * first.decide(features, settings) < _CLEAR_MARGIN)


def _choose_landmarks(features: Floats, weight: Floats, settings: SvmSettings) -> Floats:
    """Return the rows that stand in for the support vectors. A linear kernel needs only axes."""
    if settings.kernel == "linear":
        return np.eye(features.shape[1], dtype=np.float32)
    count = min(settings.landmarks, _FEWEST_LANDMARKS + int(weight.sum()))
    order = np.random.default_rng(settings.seed).permutation(len(features))
    landmarks = features[order[:count]]
    if settings.kernel == "polynomial":
        # At a pixel's length the fourth power outweighs the others. Shorter landmarks keep them.
        landmarks *= np.geomspace(_SHORTEST, 1, len(landmarks), dtype=np.float32)[:, None]
    return landmarks


def _nystroem_map(gram: AnyArray) -> Floats:
    """Return the map from kernel values to coordinates in which the machine is a linear one."""
    sizes = np.sqrt(np.diag(gram))[:, None] + 1e-30
    power, vectors = np.linalg.eigh(gram / sizes / sizes.T)
    kept = power > 1e-6 * power.max()
    return (vectors[:, kept] / np.sqrt(power[kept]) / sizes).astype(np.float32)


def _mapped(
    features: Floats, kernel: Callable[[Floats], Floats], whiten: Floats, dtype: type
) -> AnyArray:
    """Return each row's coordinates, and then a 1 for the bias."""
    mapped: AnyArray = np.ones((len(features), whiten.shape[1] + 1), dtype)

    def fill(start: int) -> None:
        rows = slice(start, start + _BLOCK)
        mapped[rows, :-1] = kernel(features[rows]) @ whiten

    parallel_map(fill, range(0, len(features), _BLOCK))
    return mapped


def _solve_by_liblinear(
    rows: AnyArray, vessel: Mask, weight: Floats, c: float, seed: int
) -> AnyArray:
    """Return the weights, then the bias, of scikit-learn's linear SVM. `rows` are overwritten."""
    from sklearn.svm import LinearSVC

    # liblinear penalises the bias, which matters little once the rows are centred.
    mean = rows[:, :-1].mean(axis=0)
    rows[:, :-1] -= mean
    dual = bool(c * (np.vdot(rows, rows) / len(rows) - 1) < _HARDEST_DUAL)
    tolerance = 0.1 if dual else 0.003
    svc = LinearSVC(C=c, dual=dual, tol=tolerance, fit_intercept=False, random_state=seed)
    with _liblinear:
        svc.fit(rows, vessel, weight)
    weights, bias = svc.coef_[0, :-1], svc.coef_[0, -1]
    return np.append(weights, bias - weights @ mean)


def _fit_exact(
    features: Floats, vessel: Mask, weight: Floats, c: float, settings: SvmSettings
) -> KernelMachine:
    from sklearn.svm import SVC

    svc = SVC(C=c, max_iter=_EXACT_ITERATIONS, random_state=settings.seed)
    if settings.kernel == "polynomial":
        scale, offset = settings.poly_scale, settings.poly_offset
        svc.set_params(kernel="poly", degree=4, gamma=scale, coef0=offset)
    else:
        svc.set_params(kernel=settings.kernel, gamma=settings.gamma)
    svc.fit(features, vessel, weight)
    fitted = svc.support_vectors_, svc.dual_coef_[0], svc.intercept_
    return KernelMachine(*(array.astype(np.float32) for array in fitted))
