"""Scoring how much a picture is like a retina, from its pooled ImageNet features.

A classifier knows only the other pictures that it was shown. So the score also falls with the
distance from the retinas, which holds for any kind of picture. Both parts weigh the same.
"""

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

_AXES = 128
_REFUSED = 0.01  # of the simulated retinas, some of which are degraded past knowing


def pooled(features: list[Tensor]) -> Tensor:
    """Return the mean of each feature, and then the maximum of each."""
    means = [level.mean((2, 3)) for level in features]
    return torch.cat(means + [level.amax((2, 3)) for level in features], dim=1)


class Likeness(nn.Module):
    """Fitted to `pooled` features (N, F) on making. It gives scores (N,), above 0 for a retina."""

    def __init__(self, features: np.ndarray, is_retina: np.ndarray) -> None:
        super().__init__()
        centre, spread = features[is_retina].mean(axis=0), features.std(axis=0) + 1e-3
        standard = (features - centre) / spread
        classifier = LogisticRegression(C=0.01, max_iter=500).fit(standard, is_retina)
        means = standard[is_retina, : features.shape[1] // 2]
        axes = PCA(_AXES, svd_solver="covariance_eigh").fit(means)
        self.centre, self.spread, self.weights, self.axes, self.shares = (
            nn.Parameter(torch.tensor(values).half().float(), requires_grad=False)
            for values in (
                *(centre, spread, classifier.coef_[0], axes.components_.T.copy()),
                1 - axes.noise_variance_ / axes.explained_variance_,
            )
        )
        logits, distances = self._parts(torch.from_numpy(features[is_retina]))
        self.balance = float(logits.std() / distances.std())
        self.threshold = float((logits - self.balance * distances).quantile(_REFUSED))

    def forward(self, features: Tensor) -> Tensor:
        logits, distances = self._parts(features)
        return logits - self.balance * distances - self.threshold

    def _parts(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return the classifier's logit, and the logarithm of a squared Mahalanobis distance."""
        standard = (features - self.centre) / self.spread
        means = standard[:, : len(self.axes)]
        explained = ((means @ self.axes) ** 2 * self.shares).sum(1)
        return (standard * self.weights).sum(1), ((means**2).sum(1) - explained).log()
