"""The feature sets by name, each computed once per photograph."""

from collections.abc import Callable
from typing import Literal

from retinal_vessels.arrays import Floats
from retinal_vessels.features import revision_1
from retinal_vessels.features.classifier import classifier_features
from retinal_vessels.features.clusters import cluster_features
from retinal_vessels.features.papers import bhuiyan_features, osareh_features
from retinal_vessels.preprocess.photograph import Photograph
from retinal_vessels.preprocess.working import WorkingImage

Use = Literal["classifier", "clusters"]
TUNED_REVISION_1 = "tuned, revision 1"
_SETS: dict[tuple[Use, str], Callable[[WorkingImage], Floats]] = {
    ("classifier", "paper"): osareh_features,
    ("classifier", "tuned"): classifier_features,
    ("classifier", TUNED_REVISION_1): revision_1.classifier_features,
    ("clusters", "paper"): bhuiyan_features,
    ("clusters", "tuned"): cluster_features,
    ("clusters", TUNED_REVISION_1): revision_1.cluster_features,
}


def pixel_features(photograph: Photograph, use: Use, name: str, diameter: float) -> Floats:
    """Return a row for each FOV pixel of ``photograph.working(diameter)``. Do not change it."""
    return photograph.remember(
        (use, name, diameter), lambda: _SETS[use, name](photograph.working(diameter))
    )
