"""The feature sets, each computed once per photograph."""

from collections.abc import Callable
from typing import Literal

from retinal_vessels.arrays import Floats
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.photograph.working import WorkingImage
from retinal_vessels.vessels.features import chosen
from retinal_vessels.vessels.features.choice import Features
from retinal_vessels.vessels.features.classifier import CLASSIFIER_NAMES, classifier_features
from retinal_vessels.vessels.features.clusters import cluster_features
from retinal_vessels.vessels.features.papers import OSAREH_NAMES, bhuiyan_features, osareh_features

Use = Literal["classifier", "clusters"]
_SETS: dict[tuple[Use, str], Callable[[WorkingImage], Floats]] = {
    ("classifier", "paper"): osareh_features,
    ("classifier", "tuned"): classifier_features,
    ("clusters", "paper"): bhuiyan_features,
    ("clusters", "tuned"): cluster_features,
}
_CHOSEN = {"classifier": chosen.classifier_features, "clusters": chosen.cluster_features}
_NAMES = {"paper": OSAREH_NAMES, "tuned": CLASSIFIER_NAMES}


def pixel_features(
    photograph: Photograph, use: Use, features: str | Features, diameter: float
) -> Floats:
    """Return a row for each FOV pixel of ``photograph.working(diameter)``. Do not change it."""

    def compute() -> Floats:
        working = photograph.working(diameter)
        if isinstance(features, Features):
            return _CHOSEN[use](working, features)
        return _SETS[use, features](working)

    return photograph.remember((use, features, diameter), compute)


def classifier_names(features: str | Features) -> list[str]:
    """Name the columns of a classifier's `pixel_features`."""
    return chosen.classifier_names(features) if isinstance(features, Features) else _NAMES[features]
