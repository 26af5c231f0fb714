"""The fast paths, each beside its peer in the same run."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from common import SIZES, Row, cases, photograph, seconds
from skfuzzy.cluster import cmeans
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

import retinal_vessels as rv
from retinal_vessels.features.banks import BANKS
from retinal_vessels.features.gabor import gabor_kernels
from retinal_vessels.features.projection import fit_projection
from retinal_vessels.features.sets import pixel_features
from retinal_vessels.methods.examples import as_examples
from retinal_vessels.methods.fcm.clustering import cluster, memberships
from retinal_vessels.methods.registry import METHODS
from retinal_vessels.methods.supervised.kernel_machine import fit_machine
from retinal_vessels.methods.supervised.samples import draw_samples, join
from retinal_vessels.progress import silent


def _row(job: str, peer: str, theirs: float, ours: float, target: int, agreement: str) -> Row:
    times = {"Peer's time": f"{theirs:.3g} s", "Ours": f"{ours:.3g} s"}
    ratio = {"Faster by": f"{theirs / ours:.1f}x", "Target": f"{target}x"}
    return {"Job": job, "Peer": peer, **times, **ratio, "Agreement": agreement}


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
    return _row("108 Gabor filters", "`cv2.filter2D`", seconds(direct), seconds(ours), 4, agreement)


def _svm() -> Iterator[Row]:
    settings = METHODS["svm"].preset("paper")
    sample = join(draw_samples(as_examples(cases("DRIVE/training")), settings, silent))
    projection = fit_projection(sample.features, settings.components, whiten=True)
    rows = projection.apply(sample.features)
    image, truth = photograph(SIZES[0])
    eye = rv.Photograph(image)
    working = eye.working(settings.diameter)
    test = projection.apply(pixel_features(eye, "classifier", "paper", settings.diameter))
    vessel = (working.coverage(truth) > 127)[working.fov]

    svc = SVC(C=settings.c, gamma=settings.gamma)
    fit = partial(fit_machine, rows, sample.vessel, sample.weight, settings, silent)
    fitting = seconds(lambda: svc.fit(rows, sample.vessel), 1), seconds(fit, 3)
    machine, exact = fit(), []
    theirs = 10 * seconds(lambda: exact.append(svc.decision_function(test[::10])), 1)
    aucs = (
        roc_auc_score(vessel[::10], s) for s in (machine.decide(test[::10], settings), exact[0])
    )
    agreement = "AUC {:.4f} against {:.4f}".format(*aucs)
    yield _row("SVM fit, 50,000 pixels", "`SVC.fit`", *fitting, 20, agreement)
    ours = seconds(lambda: machine.decide(test, settings))
    yield _row("SVM prediction", "`SVC.decision_function`, from a tenth", theirs, ours, 500, "")


def _fcm() -> Row:
    settings = METHODS["fcm"].preset("paper", clusters=3)
    features = pixel_features(rv.Photograph(photograph(SIZES[0])[0]), "clusters", "paper", 540)
    start, fitted = np.random.default_rng(0).dirichlet(np.ones(3), len(features)).T, []
    theirs = seconds(lambda: fitted.extend(cmeans(features.T, 3, 2, 1e-5, 1000, init=start)), 1)

    def ours() -> np.ndarray:
        return memberships(features, cluster(features, settings).centres, 2).argmax(axis=1)

    same = (fitted[1][np.argsort(fitted[0].mean(axis=1))].argmax(axis=0) == ours()).mean()
    return _row(
        "Fuzzy C-means", "`skfuzzy.cmeans`", theirs, seconds(ours), 20, f"{same:.2%} of labels"
    )


def _auc(size: str) -> Row:
    image, truth = photograph(size)
    result = rv.segment(image)
    theirs = partial(roc_auc_score, truth[result.fov], result.probability[result.fov])

    def ours() -> float:
        return rv.evaluate(result, truth).auc

    agreement = f"within {abs(theirs() - ours()):.0e}"
    return _row(f"AUC, {size}", "`roc_auc_score`", seconds(theirs, 2), seconds(ours), 5, agreement)
