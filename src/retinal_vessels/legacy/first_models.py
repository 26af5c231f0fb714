"""Models that release 0.1 saved, which must keep their results. `read_rvm` finds them by name."""

import numpy as np

from retinal_vessels.arrays import Floats
from retinal_vessels.legacy.first_features import classifier_features, cluster_features
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.vessels.fcm.model import FcmModel, follow_lines
from retinal_vessels.vessels.refine.model import RefinedModel
from retinal_vessels.vessels.settings import GaborSettings
from retinal_vessels.vessels.supervised.model import GmmModel, SvmModel


class _OnFirstFeatures:
    settings: GaborSettings
    smoothing = 0.0

    @property
    def feature_names(self) -> list[str]:
        return [f"feature {number}" for number in range(1, 37)]

    def features(self, photograph: Photograph) -> Floats:
        working = photograph.working(self.settings.diameter)
        key = classifier_features, self.settings.diameter
        return photograph.remember(key, lambda: classifier_features(working))


class _FirstSvm(_OnFirstFeatures, SvmModel):  # type: ignore[misc]
    pass


class _FirstGmm(_OnFirstFeatures, GmmModel):  # type: ignore[misc]
    pass


class _FirstFcm(FcmModel):
    def features(self, photograph: Photograph) -> Floats:
        working = photograph.working(self.settings.diameter)
        key = cluster_features, self.settings.diameter
        return photograph.remember(key, lambda: cluster_features(working))

    def hysteresis(self, position: Floats, continuity: Floats) -> Floats:
        return follow_lines(position, (position > 0.14) & (continuity > 0.234), 19)


class _FirstRefined(RefinedModel):
    rules = np.array(
        [
            [(0.25, 1.3, 0.04, 0.4, 1.7), (0.4, 1.2, 0.25, 0.6, 0.3)],
            [(2.9, 1.25, 0.45, 0.1, 6.4), (1, 1.4, 0.37, 0.4, 2.8)],
        ],
        np.float32,
    )


MODELS = {model.method: model for model in (_FirstSvm, _FirstGmm, _FirstFcm, _FirstRefined)}
