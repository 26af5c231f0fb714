"""The fast paths, each beside its peer in the same run."""

import warnings
from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import cv2
import numpy as np
from common import SIZES, Row, photograph, seconds, trained
from simulated import minute_of_strokes
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import retinal_vessels as rv
from retinal_vessels.progress import silent
from retinal_vessels.vessels.fcm.clustering import cluster, memberships
from retinal_vessels.vessels.features.banks import BANKS
from retinal_vessels.vessels.features.gabor import gabor_kernels
from retinal_vessels.vessels.features.projection import fit_projection
from retinal_vessels.vessels.features.sets import pixel_features
from retinal_vessels.vessels.registry import METHODS
from retinal_vessels.vessels.settings import SvmSettings
from retinal_vessels.vessels.supervised import svm
from retinal_vessels.vessels.supervised.kernel_machine import KernelMachine
from retinal_vessels.vessels.supervised.samples import draw_samples


def _row(job: str, peer: str, theirs: float, ours: float, agreement: str) -> Row:
    times = {"Peer's time": f"{theirs:.3g} s", "Ours": f"{ours:.3g} s"}
    ratio = f"{theirs / ours:.1f}x"
    return {"Job": job, "Peer": peer, **times, "Faster by": ratio, "Agreement": agreement}


def peers() -> Iterator[Row]:
    yield _gabor()
    yield from _svm()
    yield _fcm()
    for size in (SIZES[0], SIZES[2]):
        yield _auc(size)


def _gabor() -> Row:
    green, bank = photograph(SIZES[0])[0][..., 1].astype(np.float32), BANKS["osareh"]
    kernels = [gabor_kernels(bank, index).real.astype(np.float32) for index in range(9)]
    convolve = partial(cv2.filter2D, green, -1, borderType=cv2.BORDER_REFLECT)

    def direct() -> np.ndarray:
        return np.dstack([np.max([convolve(kernel) for kernel in turned], 0) for turned in kernels])

    ours, exact = partial(rv.gabor_features, green), direct()
    error = (np.abs(ours() - exact).max((0, 1)) / np.ptp(exact, (0, 1))).max()
    agreement = f"within {error:.2%} of the range"
    return _row("108 Gabor filters", "`cv2.filter2D`", seconds(direct), seconds(ours), agreement)


def _svm() -> Iterator[Row]:
    """Fit with each solver to the same rows, and score on the whole photograph."""
    image, truth = photograph(SIZES[0])
    eye, tuned = rv.Photograph(image), METHODS["svm"].preset("tuned")
    polynomial = METHODS["svm"].preset("paper", kernel="polynomial", samples=5000)
    yield _fitting("Fitting the SVM to strokes", eye, minute_of_strokes(truth), tuned, 5)
    yield _fitting("Fitting it to a mask", eye, truth, tuned, 1)
    yield _fitting("The paper's polynomial kernel, 5,000 pixels", eye, truth, polynomial, 1)

    model = trained("svm")
    rows = model.projection.apply(model.features(eye))
    vessel = model.classify(model.features(eye)) > 0.5
    fitted = KernelMachine(*(model.parts[name] for name in KernelMachine._fields))
    nystroem = Nystroem(gamma=tuned.gamma, n_components=tuned.landmarks, random_state=0)
    pipeline = make_pipeline(nystroem, LinearSVC()).fit(rows[::100], vessel[::100])
    predictions = partial(pipeline.decision_function, rows), partial(fitted.decide, rows, tuned)
    peer = "`Nystroem` and `LinearSVC`"
    yield _row("SVM prediction, 512 landmarks", peer, *map(seconds, predictions), "")


def _fitting(
    job: str, eye: rv.Photograph, labels: np.ndarray, settings: SvmSettings, repeats: int
) -> Row:
    (sample,) = draw_samples([rv.Example(eye, labels)], settings, silent)
    projection = fit_projection(sample.features, settings.components, whiten=settings.whiten)
    rows = projection.apply(sample.features)
    test = projection.apply(pixel_features(eye, "classifier", settings.features, settings.diameter))
    working = eye.working(settings.diameter)
    vessel = (working.coverage(photograph(SIZES[0])[1]) > 127)[working.fov]

    def time_and_auc() -> tuple[float, float]:
        fit = partial(svm.fit_svm, rows, sample.vessel, sample.weight, settings, painted=True)
        machines = []
        taken = seconds(lambda: machines.append(fit()), repeats)
        return taken, roc_auc_score(vessel, machines[0].decide(test, settings))

    def by_liblinear(mapped: np.ndarray, *problem: object) -> np.ndarray:
        return svm._solve_by_liblinear(mapped.astype(float), *problem[:-1], settings.seed)

    ours = time_and_auc()
    with (
        patch.object(svm, "solve_by_newton", by_liblinear),
        warnings.catch_warnings(record=True, action="always", category=ConvergenceWarning) as said,
    ):
        theirs = time_and_auc()
    agreement = f"AUC {ours[1]:.4f} against {theirs[1]:.4f}{', unconverged' if said else ''}"
    return _row(job, "`LinearSVC`", theirs[0], ours[0], agreement)


def _fcm() -> Row:
    """The clustering is scikit-fuzzy's in both. We give it only a sample of the pixels."""
    settings = METHODS["fcm"].preset("paper", clusters=3)
    features = pixel_features(rv.Photograph(photograph(SIZES[0])[0]), "clusters", "paper", 540)

    def labels(*, exact: bool) -> np.ndarray:
        centres = cluster(features, settings.changed(exact=exact)).centres
        return memberships(features, centres, 2).argmax(axis=1)

    everything, sampled = partial(labels, exact=True), partial(labels, exact=False)
    agreement = f"{(everything() == sampled()).mean():.2%} of labels"
    job, peer = "`skfuzzy.cmeans` on 3% of the pixels", "Itself on all of them"
    return _row(job, peer, seconds(everything, 1), seconds(sampled), agreement)


def _auc(size: str) -> Row:
    image, truth = photograph(size)
    result = rv.segment(image)
    theirs = partial(roc_auc_score, truth[result.fov], result.probability[result.fov])

    def ours() -> float:
        return rv.evaluate(result, truth).auc

    agreement = f"within {abs(theirs() - ours()):.0e}"
    return _row(f"AUC, {size}", "`roc_auc_score`", seconds(theirs, 2), seconds(ours), agreement)
