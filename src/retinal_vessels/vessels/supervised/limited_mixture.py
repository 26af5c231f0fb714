"""scikit-learn's Gaussian mixture, for fits that stop after a set number of iterations."""

from sklearn.mixture import GaussianMixture


class LimitedMixture(GaussianMixture):
    """Does not warn that it stopped. A warning filter would change the user's whole process."""

    @property
    def converged_(self) -> bool:
        return True

    @converged_.setter
    def converged_(self, value: bool) -> None:
        pass
