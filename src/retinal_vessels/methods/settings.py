"""Each method's settings. The defaults are the ``tuned`` preset."""

from dataclasses import dataclass
from typing import Literal

from retinal_vessels.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class SeededSettings(Settings):
    seed: int = setting(0, "Seed of every random choice.", (0, 2**31 - 1))


@dataclass(frozen=True, kw_only=True)
class GaborSettings(SeededSettings):
    features: Literal["tuned", "paper"] = setting("tuned", "Our features, or the paper's.")
    diameter: int = setting(
        540, "Width of the FOV in the working image. A larger one is slower.", (128, 2048)
    )


@dataclass(frozen=True, kw_only=True)
class SupervisedSettings(GaborSettings):
    samples: int = setting(50_000, "The most pixels to train on.", (20, 2_000_000))
    components: int = setting(32, "Principal components to keep.", (1, 200))
    whitening: float = setting(
        0.5, "1 gives every component unit variance, and 0 keeps their proportions.", (0, 1)
    )
    stages: int = setting(
        2,
        "With complete labels, a second classifier sees the first one's answer around each pixel.",
        (1, 3),
    )


@dataclass(frozen=True, kw_only=True)
class SvmSettings(SupervisedSettings):
    kernel: Literal["rbf", "polynomial", "linear"] = setting("rbf", "The SVM's kernel.")
    margin: Literal["soft", "hard"] = setting("soft", "A hard margin ignores C.")
    c: float = setting(1.0, "The cost of a pixel inside the margin.", (1e-4, 1e4))
    sigma: float = setting(6.0, "Width of the RBF kernel. A wider one is smoother.", (0.1, 100))
    poly_scale: float = setting(0.9, "a in the polynomial kernel (a·<x, y> + b)^4.", (1e-3, 10))
    poly_offset: float = setting(0.2, "b in the polynomial kernel.", (0, 100))
    landmarks: int = setting(512, "Pixels that stand in for the support vectors.", (8, 8192))
    exact: bool = setting(False, "Solve the exact SVM, which takes minutes on many pixels.")

    @property
    def gamma(self) -> float:
        """The RBF kernel's width in scikit-learn's terms."""
        return 0.5 / self.sigma**2


@dataclass(frozen=True, kw_only=True)
class GmmSettings(SupervisedSettings):
    max_components: int = setting(8, "The most Gaussian components for each class.", (1, 64))
    search: Literal["doubling", "every"] = setting(
        "doubling", "Which numbers of components to compare by minimum description length."
    )
    iterations: int = setting(30, "The most EM iterations.", (1, 1000))
    tolerance: float = setting(0.01, "EM stops when it gains less than this.", (0, 1))
    regularisation: float = setting(0.01, "Added to each component's variances.", (1e-6, 10))


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(SeededSettings):
    start: Literal["default", "scratch"] = setting(
        "default", "Fine-tune the built-in network, or start from random weights."
    )
    steps: int = setting(400, "Training steps, unless a time budget is given.", (1, 10**7))
    minutes: float | None = setting(
        None, "Train for this long, however many steps that makes.", (0.001, 10**5)
    )
    batch: int = setting(8, "Patches in each step.", (1, 1024))
    patch: int = setting(192, "Side of a patch in working pixels, a multiple of 32.", (64, 512))
    variety: float = setting(
        0.3,
        "Share of patches made to look like other cameras and diseases. Raise it for a model "
        "that will meet other cameras.",
        (0, 1),
    )
    validation: float = setting(
        0.1, "Share of the photographs held out to fix the threshold on.", (0, 0.5)
    )
    threshold: float | None = setting(
        None,
        "The network's output that becomes probability 0.5. By default, the one with the best "
        "Dice on the held-out photographs.",
        (0.01, 0.99),
    )
