"""Segmenting by fuzzy C-means, which needs no labels."""

import numpy as np
from scipy import ndimage
from scipy.special import expit

from retinal_vessels.arrays import Bytes, Floats
from retinal_vessels.features.sets import pixel_features
from retinal_vessels.features.vesselness import CONTINUOUS
from retinal_vessels.methods.fcm.clustering import Clusters, cluster, memberships
from retinal_vessels.methods.model import Model
from retinal_vessels.methods.settings import FcmSettings
from retinal_vessels.preprocess.photograph import Photograph
from retinal_vessels.preprocess.working import WorkingImage
from retinal_vessels.progress import Progress, between, silent

_FAINTEST = 0.14  # the lowest position between the centres that a faint line may have
_FEWEST_SURE_PIXELS = 19


class FcmModel(Model[FcmSettings]):
    method = "fcm"

    def predict(self, photograph: Photograph, progress: Progress, *, best: bool = False) -> Floats:
        working = photograph.working(self.settings.diameter)
        features, clusters = self._cluster(photograph, progress)
        position = working.spread(clusters.position(features))
        if self.settings.hysteresis and self.settings.features == "tuned":
            position = _follow_lines(working, position, features[:, 1])
        return working.restore(expit(5 * (position - 0.5)))

    def clusters(self, photograph: Photograph, progress: Progress = silent) -> tuple[Floats, Bytes]:
        """Return the memberships (c, H, W), and each pixel's cluster (H, W), from 1 the weakest."""
        working = photograph.working(self.settings.diameter)
        features, clusters = self._cluster(photograph, progress)
        columns = memberships(features, clusters.centres, self.settings.exponent).T
        planes = working.restore_all([working.spread(column) for column in columns])
        planes *= photograph.fov
        return planes, (planes.argmax(axis=0) + 1).astype(np.uint8) * photograph.fov

    def _cluster(self, photograph: Photograph, progress: Progress) -> tuple[Floats, Clusters]:
        settings = self.settings
        progress(0, "Computing Gabor features")
        features = pixel_features(photograph, "clusters", settings.features, settings.diameter)
        fitting = between(progress, 0.6, 1)
        return features, photograph.remember(settings, lambda: cluster(features, settings, fitting))


def _follow_lines(working: WorkingImage, position: Floats, continuity: Floats) -> Floats:
    """Lift faint lines that join a vessel over 0.5, and sink specks under it."""
    sure = position > 0.5
    faint = (position > _FAINTEST) & (working.spread(continuity) > CONTINUOUS)
    pieces, count = ndimage.label(sure | faint, np.ones((3, 3)))
    kept = (np.bincount(pieces[sure], minlength=count + 1) >= _FEWEST_SURE_PIXELS)[pieces]
    return np.where(kept, np.maximum(position, 0.55 + position / 10), np.minimum(position, 0.45))
