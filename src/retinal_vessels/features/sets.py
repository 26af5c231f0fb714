"""The feature sets by name, each computed once per photograph."""

from collections.abc import Callable
from typing import Literal

from retinal_vessels.arrays import Floats
from retinal_vessels.features.local import local_features
from retinal_vessels.features.papers import bhuiyan_features, osareh_features
from retinal_vessels.features.vesselness import classifier_features, cluster_features
from retinal_vessels.preprocess.photograph import Photograph
from retinal_vessels.preprocess.working import WorkingImage

Use = Literal["classifier", "clusters"]
_SETS: dict[tuple[Use, str], Callable[[WorkingImage], Floats]] = {
    ("classifier", "paper"): osareh_features,
    ("classifier", "tuned"): lambda working: classifier_features(working, local_features(working)),
    ("clusters", "paper"): bhuiyan_features,
    ("clusters", "tuned"): lambda working: cluster_features(working, local_features(working)),
}


def pixel_features(photograph: Photograph, use: Use, preset: str, diameter: float) -> Floats:
    """Return a row for each FOV pixel of ``photograph.working(diameter)``. Do not change it."""
    return photograph.remember(
        (use, preset, diameter), lambda: _SETS[use, preset](photograph.working(diameter))
    )
