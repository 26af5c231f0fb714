"""PCA and scaling, as one affine map."""

from typing import NamedTuple

import numpy as np

from retinal_vessels.arrays import Floats


class Projection(NamedTuple):
    """Maps features to their principal components, each of zero mean."""

    mean: Floats
    axes: Floats
    explained: Floats  # each component's share of the variance, kept or not

    def apply(self, features: Floats) -> Floats:
        """Return (n, components), with contiguous columns, as features come."""
        projected = (self.axes.T @ features.T).T
        projected -= self.mean @ self.axes
        return projected


def fit_projection(features: Floats, components: int, *, whiten: bool) -> Projection:
    """Keep the first `components`, scaled to unit variance: each if `whiten`, else on average."""
    from sklearn.decomposition import PCA

    with np.errstate(invalid="ignore"):
        pca = PCA(svd_solver="covariance_eigh").fit(features.astype(np.float64))
    variance = pca.explained_variance_[:components] + 1e-5 * pca.explained_variance_[0] + 1e-12
    gain = 1 / np.sqrt(variance if whiten else variance.mean())
    fitted = pca.mean_, pca.components_[:components].T * gain, pca.explained_variance_ratio_
    return Projection(*(np.nan_to_num(array).astype(np.float32) for array in fitted))
