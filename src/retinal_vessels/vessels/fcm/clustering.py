"""Fuzzy C-means on rows of features, and the choice of the vessel clusters."""

from dataclasses import dataclass

import numpy as np

from retinal_vessels.arrays import AnyArray, Floats
from retinal_vessels.errors import InputError
from retinal_vessels.progress import Progress, silent
from retinal_vessels.threads import map_rows
from retinal_vessels.vessels.settings import FcmSettings

_SAMPLE = 7000
_MOST_CLUSTERS = 6
_MOST_VESSEL_SHARE = 0.2  # experts mark 8% to 15% of a retina
_ITERATIONS_PER_REPORT = 25


@dataclass(frozen=True, eq=False)
class Clusters:
    """Centres (c, d), from the weakest up. The last `vessel_count` are vessel."""

    centres: Floats
    vessel_count: int

    def position(self, features: Floats) -> Floats:
        """Return (n,): about 0 at the background's centre and 1 at the vessels'.

        It is over 0.5 exactly where the highest membership is in a vessel cluster. Unlike a
        membership, it goes on rising beyond the centres, and so ranks pixels better.
        """
        split = len(self.centres) - self.vessel_count
        nearness = 2 * self.centres @ features.T - np.square(self.centres).sum(axis=1)[:, None]
        gap = np.square(self.centres[split] - self.centres[split - 1]).sum() + 1e-12
        return 0.5 + (nearness[split:].max(axis=0) - nearness[:split].max(axis=0)) / (2 * gap)


def cluster(features: Floats, settings: FcmSettings, progress: Progress = silent) -> Clusters:
    """Cluster (n, d) features that are all higher on vessels.

    Unless it is set, the count is the lowest at which the vessel clusters cover a plausible share.
    """
    from skimage.filters import threshold_otsu

    fewest = (settings.vessel_clusters or 1) + 1
    if settings.clusters and settings.clusters < fewest:
        raise InputError("Some cluster must be background. Choose fewer vessel clusters.")
    # An even spread along the texture's histogram places centres far better than a random sample.
    texture = features.mean(axis=1)
    step = max(1, len(features) // _SAMPLE)
    chosen = np.argsort(texture)[step // 2 :: step]
    sample, tail = features[chosen], threshold_otsu(texture[chosen])

    counts = (
        [settings.clusters] if settings.clusters else range(fewest, max(fewest, _MOST_CLUSTERS) + 1)
    )
    for count in counts:
        start = np.array([part.mean(axis=0) for part in np.array_split(sample, count)])
        centres = _fit_centres(sample, start, settings, progress)
        above = int(np.clip((centres.mean(axis=1) > tail).sum(), 1, count - 1))
        vessel_count = settings.vessel_clusters or above
        if (Clusters(centres, vessel_count).position(sample) > 0.5).mean() <= _MOST_VESSEL_SHARE:
            break
    if settings.exact:
        centres = _fit_centres(features, centres, settings, progress)
    return Clusters(centres, vessel_count)


def memberships(features: Floats, centres: Floats, exponent: float) -> Floats:
    """Return (n, c), each row summing to one."""

    def block(part: Floats) -> Floats:
        squares = np.array([np.square(part - centre).sum(axis=1) for centre in centres]) + 1e-12
        closeness = (squares.min(axis=0) / squares) ** (1 / (exponent - 1))
        return (closeness / closeness.sum(axis=0)).T

    return map_rows(block, features, 16_384)


def _fit_centres(
    rows: Floats, centres: AnyArray, settings: FcmSettings, progress: Progress
) -> Floats:
    from skfuzzy.cluster import cmeans

    # Passing `init` keeps scikit-fuzzy away from NumPy's global generator. It has no callback, so
    # it runs a few iterations at a time.
    state = memberships(rows, centres, settings.exponent).T.astype(np.float64)
    data = rows.astype(np.float64).T
    for done in range(0, settings.iterations, _ITERATIONS_PER_REPORT):
        progress(done / (done + 50), f"Clustering into {len(centres)}")
        allowed = min(_ITERATIONS_PER_REPORT, settings.iterations - done)
        centres, state, *_, taken, _ = cmeans(
            data, len(centres), settings.exponent, settings.tolerance, allowed + 1, init=state
        )
        if taken < allowed:
            break
    return centres[np.argsort(centres.mean(axis=1))].astype(np.float32)
