"""One Gaussian mixture per class, with the number of components by minimum description length."""

from typing import NamedTuple

import numpy as np

from retinal_vessels.arrays import AnyArray, Floats, Mask
from retinal_vessels.progress import Progress
from retinal_vessels.threads import map_rows, parallel_map
from retinal_vessels.vessels.settings import GmmSettings

ROWS_PER_DIMENSION = 5  # the fewest rows that each component is given


class Mixtures(NamedTuple):
    """Both classes' components. Each has log density ``offset - |x @ whiten - centre|² / 2``.

    `mdl` is (2, max_components): the background's and the vessels' description length for each
    number of components from 1, and 0 where that number was not tried.
    """

    whiten: Floats
    centres: Floats
    offsets: Floats
    is_vessel: Mask
    mdl: Floats

    def decide(self, features: Floats) -> Floats:
        """Return the log of the ratio of vessel to background likelihood for each row."""
        count, size = self.centres.shape
        whiten = self.whiten.transpose(0, 2, 1).reshape(count * size, size)

        def block(part: Floats) -> Floats:
            distance = (whiten @ part.T).reshape(count, size, -1)
            distance -= self.centres[..., None]
            density = self.offsets[:, None] - 0.5 * np.einsum("kdn,kdn->kn", distance, distance)
            return _log_sum(density[self.is_vessel]) - _log_sum(density[~self.is_vessel])

        return map_rows(block, features, max(256, 200_000 // len(whiten)))


def fit_mixtures(
    features: Floats, vessel: Mask, weight: Floats, settings: GmmSettings, progress: Progress
) -> Mixtures:
    """Fit each class's rows. The less they weigh in all, the fewer and rounder its components."""
    from retinal_vessels.vessels.supervised.limited_mixture import LimitedMixture

    mdl = np.zeros((2, settings.max_components), np.float32)

    def fit_class(is_vessel: bool) -> LimitedMixture:
        own = vessel == is_vessel
        rows = features[own].astype(np.float64)
        rows = np.repeat(rows, 2, axis=0) if len(rows) == 1 else rows
        evidence = float(weight[own].sum())
        most = evidence // (ROWS_PER_DIMENSION * rows.shape[1])
        most = int(np.clip(most, 1, settings.max_components))
        counts = range(1, most + 1) if settings.search == "every" else _doublings(most)
        fitted = {}
        for count in counts:
            progress((count - 1) / most, f"Fitting {count} Gaussian components")
            fitted[count] = LimitedMixture(
                count,
                max_iter=settings.iterations,
                tol=settings.tolerance,
                reg_covar=settings.regularisation + 2 / (evidence + 2),
                # One component needs no k-means, whose start-up would slow live training.
                init_params="kmeans" if count > 1 else "random",
                random_state=settings.seed,
            ).fit(rows)
            mdl[int(is_vessel), count - 1] = fitted[count].bic(rows) / 2  # eqs. 7 and 8
        return fitted[min(fitted, key=lambda count: mdl[int(is_vessel), count - 1])]

    classes = parallel_map(fit_class, (False, True))
    whiten, means, shares = (
        np.concatenate([getattr(mixture, name) for mixture in classes])
        for name in ("precisions_cholesky_", "means_", "weights_")
    )
    return Mixtures(
        whiten.astype(np.float32),
        np.einsum("kd,kde->ke", means, whiten).astype(np.float32),
        (np.log(shares) + np.log(np.diagonal(whiten, 0, 1, 2)).sum(axis=1)).astype(np.float32),
        np.repeat([False, True], [mixture.n_components for mixture in classes]),
        mdl,
    )


def _doublings(most: int) -> list[int]:
    return [2**power for power in range(most.bit_length())]


def _log_sum(values: AnyArray) -> AnyArray:
    """Do SciPy's ``logsumexp`` down axis 0, without the checks that triple its time."""
    highest = values.max(axis=0)
    return highest + np.log(np.exp(np.maximum(values - highest, -30)).sum(axis=0))
