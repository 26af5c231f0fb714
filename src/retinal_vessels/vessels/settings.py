"""Each method's settings. The defaults are the ``tuned`` preset."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from retinal_vessels.errors import require_choice
from retinal_vessels.settings import Settings, setting
from retinal_vessels.vessels.features.choice import Features


@dataclass(frozen=True, kw_only=True)
class SeededSettings(Settings):
    seed: int = setting(0, "Seed of every random choice.", (0, 2**31 - 1))


@dataclass(frozen=True, kw_only=True)
class GaborSettings(SeededSettings):
    features: Features | Literal["tuned", "paper"] = setting(  # noqa: RUF009 (it is frozen)
        "tuned", "Our features, the paper's, or a channel, contrast and bank of your choice."
    )
    diameter: int = setting(
        540, "Width of the FOV in the working image. A larger one is slower.", (128, 2048)
    )

    def __post_init__(self) -> None:
        if not isinstance(self.features, Features | Mapping):
            require_choice("features", self.features, ("tuned", "paper"))
        super().__post_init__()


@dataclass(frozen=True, kw_only=True)
class SupervisedSettings(GaborSettings):
    samples: int = setting(120_000, "The most pixels to train on.", (20, 2_000_000))
    components: int = setting(36, "Principal components to keep.", (1, 200))
    whiten: bool = setting(False, "Scale every principal component to unit variance.")
    stroke_weight: float = setting(
        0.003,
        "What a painted pixel counts for, against 1 for a pixel of a complete mask. Those along a "
        "stroke are much alike. A higher weight follows the strokes more closely.",
        (1e-4, 1),
    )

    @property
    def sampling(self) -> tuple[object, ...]:
        """The settings that decide which rows of features are drawn."""
        return self.features, self.diameter, self.samples, self.stroke_weight, self.seed


@dataclass(frozen=True, kw_only=True)
class SvmSettings(SupervisedSettings):
    kernel: Literal["rbf", "polynomial", "linear"] = setting("rbf", "The SVM's kernel.")
    margin: Literal["soft", "hard"] = setting("soft", "A hard margin ignores C.")
    c: float = setting(2.0, "The cost of a pixel inside the margin.", (1e-4, 1e4))
    sigma: float = setting(7.0, "Width of the RBF kernel. A wider one is smoother.", (0.1, 100))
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
    max_components: int = setting(16, "The most Gaussian components for each class.", (1, 64))
    search: Literal["doubling", "every"] = setting(
        "doubling", "Which numbers of components to compare by minimum description length."
    )
    iterations: int = setting(30, "The most EM iterations.", (1, 1000))
    tolerance: float = setting(0.01, "EM stops when it gains less than this.", (0, 1))
    regularisation: float = setting(0.2, "Added to each component's variances.", (1e-6, 10))


@dataclass(frozen=True, kw_only=True)
class FcmSettings(GaborSettings):
    clusters: int | None = setting(
        None, "Number of clusters. By default it is chosen from the texture's histogram.", (2, 12)
    )
    vessel_clusters: int | None = setting(
        None,
        "How many of the clusters with the strongest centres are vessel. By default, those above "
        "the histogram's Otsu threshold.",
        (1, 11),
    )
    exponent: float = setting(2.0, "Fuzziness. A higher one gives softer memberships.", (1.1, 5))
    iterations: int = setting(1000, "The most iterations.", (1, 10_000))
    tolerance: float = setting(1e-5, "Clustering stops when memberships change less.", (0, 1))
    hysteresis: bool = setting(
        True, "With our features: follow faint lines out from sure vessels, and drop specks."
    )
    exact: bool = setting(False, "Fit the centres on every pixel, not on a sample.")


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


@dataclass(frozen=True, kw_only=True)
class RefineSettings(Settings):
    reach: float = setting(
        1.0, "Scales how far a correction spreads around its stroke.", (0.01, 100)
    )
    generalise: float = setting(
        5.0,
        "How strongly strokes change what looks like them anywhere, on other photographs too.",
        (0, 1000),
    )
