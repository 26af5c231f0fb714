"""Segmenting by fuzzy C-means, which needs no labels."""

from functools import partial

import numpy as np
from scipy import ndimage
from scipy.special import expit

from retinal_vessels.arrays import Bytes, Floats, Mask
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.progress import Progress, between, silent
from retinal_vessels.vessels.fcm.clustering import Clusters, cluster, memberships
from retinal_vessels.vessels.features.sets import pixel_features
from retinal_vessels.vessels.gabor_model import GaborModel
from retinal_vessels.vessels.settings import FcmSettings

_FEWEST_SURE_PIXELS = 20


class FcmModel(GaborModel[FcmSettings]):
    method = "fcm"

    def predict(self, photograph: Photograph, progress: Progress, *, best: bool = False) -> Floats:
        working = photograph.working(self.settings.diameter)
        features, clusters = self._cluster(photograph, progress)
        position = working.as_image(clusters.position(features))
        if self.settings.hysteresis and self.settings.features == "tuned":
            position = self.hysteresis(position, working.as_image(features[:, 1]))
        return working.restore(expit(5 * (position - 0.5)))

    def clusters(self, photograph: Photograph, progress: Progress = silent) -> tuple[Floats, Bytes]:
        """Return the working image's memberships (c, h, w), and each pixel's cluster (H, W).

        Clusters are numbered from 1, the weakest.
        """
        working = photograph.working(self.settings.diameter)
        features, clusters = self._cluster(photograph, progress)
        shares = memberships(features, clusters.centres, self.settings.exponent)
        planes = np.moveaxis(working.as_image(shares), 2, 0).copy()
        labels, highest = photograph.fov.astype(np.uint8), working.restore(planes[0])
        for label, plane in enumerate(planes[1:], 2):
            share = working.restore(plane)
            labels[(share > highest) & photograph.fov] = label
            np.maximum(highest, share, out=highest)
            del share  # before the next is made, since each is as large as the photograph
        return planes, labels

    def features(self, photograph: Photograph) -> Floats:
        settings = self.settings
        return pixel_features(photograph, "clusters", settings.features, settings.diameter)

    def hysteresis(self, position: Floats, continuity: Floats) -> Floats:
        return follow_lines(position, continuity > 0, _FEWEST_SURE_PIXELS)

    def _cluster(self, photograph: Photograph, progress: Progress) -> tuple[Floats, Clusters]:
        progress(0, "Computing Gabor features")
        features = self.features(photograph)
        fit = partial(cluster, features, self.settings, between(progress, 0.6, 1))
        return features, photograph.remember(("clusters", self.fingerprint), fit)


def follow_lines(position: Floats, faint: Mask, fewest_sure: int) -> Floats:
    """Raise faint lines that join a vessel above 0.5, and lower specks below it."""
    sure = position > 0.5
    pieces, count = ndimage.label(sure | faint, np.ones((3, 3)))
    sure_pixels = np.bincount(pieces[sure], minlength=count + 1)
    kept = (sure_pixels >= fewest_sure)[pieces]
    return np.where(kept, np.maximum(position, 0.55 + position / 10), np.minimum(position, 0.45))
