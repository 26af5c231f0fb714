"""Features, PCA, a classifier, and the calibration that turns its answer into a probability."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.special import expit

from retinal_vessels.arrays import Floats
from retinal_vessels.errors import InputError
from retinal_vessels.io.files import Source
from retinal_vessels.photograph.photograph import Photograph, as_photograph
from retinal_vessels.progress import Progress, between, silent
from retinal_vessels.threads import map_rows
from retinal_vessels.vessels.examples import Example, require_both_classes
from retinal_vessels.vessels.features.layers import layer_features
from retinal_vessels.vessels.features.projection import Projection, fit_projection
from retinal_vessels.vessels.features.sets import classifier_names, pixel_features
from retinal_vessels.vessels.gabor_model import GaborModel
from retinal_vessels.vessels.segmentation import THRESHOLD
from retinal_vessels.vessels.settings import GmmSettings, SupervisedSettings, SvmSettings
from retinal_vessels.vessels.supervised.kernel_machine import KernelMachine
from retinal_vessels.vessels.supervised.mixtures import Mixtures, fit_mixtures
from retinal_vessels.vessels.supervised.samples import (
    Sample,
    balanced_draw,
    draw_samples,
    join,
    sample_example,
)
from retinal_vessels.vessels.supervised.svm import fit_svm

if TYPE_CHECKING:
    import pandas as pd

S = TypeVar("S", bound=SupervisedSettings)

_USUAL_VESSEL_SHARE = 0.125
_TYPICAL_LOG_ODDS = 3  # of a pixel at the median distance from the operating point
_ROWS_AT_ONCE = 3072  # which stay in the processor's cache from the projection to the decision
_SHUFFLED_ROWS = 2000


class SupervisedModel(GaborModel[S]):
    """One that was trained with `layers` keeps their features, and the photograph's digest."""

    fit_options = ("layers",)
    smoothing = 0.5  # working pixels. Neighbours share a class, and their errors partly cancel.

    @classmethod
    def fit(
        cls,
        examples: Sequence[Example],
        settings: S,
        progress: Progress,
        layers: Mapping[str, ArrayLike] | None = None,
    ) -> Self:
        if not layers:
            sample = join(draw_samples(examples, settings, between(progress, 0, 0.6)))
            model = cls.fit_sample(sample, settings, between(progress, 0.6, 1))
        elif len(examples) > 1:
            raise InputError("Image layers belong to one photograph. Train on that one alone.")
        else:
            photograph = as_photograph(examples[0].image, examples[0].fov)
            names, further = layer_features(photograph.working(settings.diameter), layers)
            sample = sample_example(Example(photograph, examples[0].labels), settings, further)
            require_both_classes(int(sample.vessel.sum()), int((~sample.vessel).sum()))
            model = cls.fit_sample(sample, settings, progress)
            model.parts |= {"layers": further, "photograph": photograph.digest.encode()}
            model.card["layers"] = names
        model.card |= {"photographs": len(examples), "pixels": len(sample)}
        return model

    @classmethod
    def fit_sample(cls, sample: Sample, settings: S, progress: Progress = silent) -> Self:
        """Learn from rows of features that are already drawn."""
        projection = fit_projection(sample.features, settings.components, whiten=settings.whiten)
        model = cls(settings)
        classifier = model._fit_classifier(projection.apply(sample.features), sample, progress)
        model.parts |= projection._asdict() | classifier._asdict()
        model.parts["calibration"] = model._calibrate(sample)
        return model

    def predict(self, photograph: Photograph, progress: Progress, *, best: bool = False) -> Floats:
        probability = self.working_probability(photograph, progress)
        return photograph.working(self.settings.diameter).restore(probability)

    def working_probability(self, photograph: Photograph, progress: Progress) -> Floats:
        """Return the probabilities (h, w) of the working image."""
        settings = self.settings
        progress(0, "Computing Gabor features")
        features = self.features(photograph)
        progress(0.6, "Classifying")
        working = photograph.working(settings.diameter)
        log_odds = np.full(working.fov.shape, -_TYPICAL_LOG_ODDS, np.float32)
        log_odds[working.fov] = self._log_odds(features)
        if settings.features == "tuned":
            log_odds = ndimage.gaussian_filter(log_odds, self.smoothing)
        return expit(log_odds) * working.fov

    def classify(self, features: Floats) -> Floats:
        """Return the probability of vessel for each row of features."""
        return expit(self._log_odds(features))

    @property
    def feature_names(self) -> list[str]:
        return [*classifier_names(self.settings.features), *self.card.get("layers", ())]

    def feature_image(self, image: Photograph | ArrayLike | Source, index: int) -> Floats:
        """Return (H, W): the feature at this place in `feature_names`, and zero outside the FOV."""
        photograph = as_photograph(image)
        working = photograph.working(self.settings.diameter)
        return working.restore(working.as_image(self.features(photograph)[:, index]))

    def importances(self, image: Photograph | ArrayLike | Source) -> Floats:
        """Return how much the result on a photograph depends on each of `feature_names`.

        That is the mean change of the probability when the feature is shuffled among pixels, of
        which half are vessel, as a share of the sum over features.
        """
        features = self.features(as_photograph(image))
        some = features[:: max(1, len(features) // (20 * _SHUFFLED_ROWS))]
        vessel = self.classify(some) >= THRESHOLD
        rows = some[balanced_draw(vessel, ~vessel, _SHUFFLED_ROWS, self.settings.seed)[0]]
        before = self.classify(rows)
        order = np.random.default_rng(self.settings.seed).permutation(len(rows))
        changes = np.zeros(rows.shape[1], np.float32)
        for index in range(rows.shape[1]):
            shuffled = rows.copy()
            shuffled[:, index] = rows[order, index]
            changes[index] = np.abs(self.classify(shuffled) - before).mean()
        return changes / (changes.sum() or 1)

    @property
    def is_for_one_photograph(self) -> bool:
        return "layers" in self.parts

    def check(self) -> None:
        if not self.is_for_one_photograph:
            super().check()
        elif not np.isfinite(self.classify(np.zeros((1, len(self.feature_names)), np.float32))):
            raise ValueError("the model gives no probabilities")

    @property
    def projection(self) -> Projection:
        return Projection(*(self.parts[name] for name in Projection._fields))

    def features(self, photograph: Photograph) -> Floats:
        """Return a row for each FOV pixel of the working image."""
        settings = self.settings
        usual = pixel_features(photograph, "classifier", settings.features, settings.diameter)
        if not self.is_for_one_photograph:
            return usual
        further = self.parts["layers"]
        if self.parts["photograph"] != photograph.digest.encode() or len(further) != len(usual):
            raise InputError(
                "This model learnt from the image layers of one photograph and its field of view, "
                "so it fits no other. Train it again without layers."
            )
        return np.hstack([usual, further])

    def _log_odds(self, features: Floats) -> Floats:
        centre, scale = self.parts["calibration"]
        # Far from the operating point the scale is compressed, so that float32 keeps the ranking.
        return _TYPICAL_LOG_ODDS * np.arcsinh((self._decision(features) - centre) / scale)

    def _decision(self, features: Floats) -> Floats:
        project, decide = self.projection.apply, self._decider()
        return map_rows(lambda rows: decide(project(rows)), features, _ROWS_AT_ONCE)

    def _calibrate(self, sample: Sample) -> Floats:
        """Return the decision value that becomes probability 0.5, and the scale around it."""
        decision = self._decision(sample.features)
        if sample.has_strokes:
            # Strokes do not show the vessels' share. Come down to the usual one if the result is
            # thicker than that, but only while most of what was painted vessel stays vessel.
            usual = np.quantile(self._decision(sample.unpainted), 1 - _USUAL_VESSEL_SHARE)
            centre = np.clip(np.quantile(decision[sample.vessel], 0.3), 0, max(0, float(usual)))
        else:
            order = np.argsort(-decision)
            hits = np.cumsum((sample.pixels * sample.vessel)[order], dtype=float)
            dice = hits / (np.cumsum(sample.pixels[order], dtype=float) + hits[-1])
            best = dice.argmax()
            centre = decision[order[best : best + 2]].mean()  # between the two rows at the cut
        return np.array([centre, np.median(np.abs(decision - centre)) + 1e-6], np.float32)

    @abstractmethod
    def _fit_classifier(
        self, rows: Floats, sample: Sample, progress: Progress
    ) -> KernelMachine | Mixtures: ...

    @abstractmethod
    def _decider(self) -> Callable[[Floats], Floats]:
        """Return the function from projected rows to their decision values."""


class SvmModel(SupervisedModel[SvmSettings]):
    method = "svm"

    def _fit_classifier(self, rows: Floats, sample: Sample, progress: Progress) -> KernelMachine:
        painted = bool(sample.painted.any())
        return fit_svm(rows, sample.vessel, sample.weight, self.settings, progress, painted=painted)

    def _decider(self) -> Callable[[Floats], Floats]:
        machine = KernelMachine(*(self.parts[name] for name in KernelMachine._fields))
        return partial(machine.decide, settings=self.settings)


class GmmModel(SupervisedModel[GmmSettings]):
    method = "gmm"

    @property
    def mixtures(self) -> Mixtures:
        return Mixtures(*(self.parts[name] for name in Mixtures._fields))

    def mdl(self) -> "pd.DataFrame":
        """Return each class's description length for each number of components that was tried."""
        import pandas as pd

        kinds, counts = np.nonzero(self.mixtures.mdl)
        names = np.array(["background", "vessel"])[kinds]
        lengths = self.mixtures.mdl[kinds, counts]
        return pd.DataFrame({"class": names, "components": counts + 1, "mdl": lengths})

    def _fit_classifier(self, rows: Floats, sample: Sample, progress: Progress) -> Mixtures:
        return fit_mixtures(rows, sample.vessel, sample.weight, self.settings, progress)

    def _decider(self) -> Callable[[Floats], Floats]:
        return self.mixtures.decide
