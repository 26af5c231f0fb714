"""Drawing training pixels from labelled photographs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from retinal_vessels.arrays import AnyArray, Floats, Mask
from retinal_vessels.errors import InputError
from retinal_vessels.photograph.contrast import darkness
from retinal_vessels.photograph.surround import fill_surround
from retinal_vessels.photograph.working import WorkingImage
from retinal_vessels.progress import Progress, tracked
from retinal_vessels.vessels.examples import Example, require_both_classes
from retinal_vessels.vessels.features.sets import pixel_features
from retinal_vessels.vessels.settings import SupervisedSettings

_UNPAINTED_ROWS = 4000
_FEWEST_TO_COMPARE = 50
_PLAIN, _VESSEL_LIKE = 0.25, 1  # darkness: background strokes have about -0.2, and vessel ones 2


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows of features with their classes.

    `weight` is how much each row counts in the fit. `pixels` is how many labelled pixels each
    stands for, which restores the classes' true shares after a balanced draw. `painted` rows came
    as strokes, however dense. `unpainted` holds rows from all over the photographs whose strokes
    leave most of the retina open.
    """

    features: Floats
    vessel: Mask
    weight: Floats
    pixels: Floats
    painted: Mask
    unpainted: Floats

    def __len__(self) -> int:
        return len(self.vessel)

    @property
    def has_strokes(self) -> bool:
        return len(self.unpainted) > 0

    def take(self, rows: AnyArray) -> "Sample":
        columns: list[AnyArray] = [self.features, self.vessel, self.weight, self.pixels]
        features, vessel, weight, pixels = (column[rows] for column in columns)
        return Sample(features, vessel, weight, pixels, self.painted[rows], self.unpainted)

    def thinned(self, labelled: int, unpainted: int, seed: int) -> "Sample":
        """Return about so many rows, as evenly split between the classes as they allow."""
        rows, pixels = balanced_draw(self.vessel, ~self.vessel, labelled, seed)
        part = self.take(rows)
        step = max(1, len(self.unpainted) // max(unpainted, 1))
        return replace(part, pixels=part.pixels * pixels, unpainted=self.unpainted[::step].copy())


def join(samples: Sequence[Sample]) -> Sample:
    columns = zip(*(vars(sample).values() for sample in samples), strict=True)
    return Sample(*map(np.concatenate, columns))


def sample_example(
    example: Example, settings: SupervisedSettings, further: Floats | None = None
) -> Sample:
    """Draw from one example's labelled pixels, and note what its other pixels look like.

    `further` has more columns of features.
    """
    photograph, labels = example.read_labels()
    is_mask = labels.dtype == bool
    working = photograph.working(settings.diameter)
    features = pixel_features(photograph, "classifier", settings.features, settings.diameter)
    if further is not None:
        features = np.hstack([features, further])
    vessel, background = (mask[working.fov] for mask in working.classes(labels, photograph.fov))
    if not is_mask and vessel.sum() > background.sum() >= _FEWEST_TO_COMPARE:
        dark = photograph.remember(("darkness", settings.diameter), partial(_darkness, working))
        _refuse_swapped(dark, vessel, background)
    rows, pixels = balanced_draw(vessel, background, settings.samples, settings.seed)
    # Labels that cover most of the retina are as good as a complete mask.
    complete = (vessel | background).mean() > 0.5
    weight = np.full(len(rows), 1 if complete else settings.stroke_weight, np.float32)
    step = max(1, len(features) // _UNPAINTED_ROWS)
    unpainted = features[:0] if complete else features[::step]
    painted = np.full(len(rows), not is_mask)
    return Sample(features[rows], vessel[rows], weight, pixels, painted, unpainted.copy())


def draw_samples(
    examples: Sequence[Example], settings: SupervisedSettings, progress: Progress
) -> list[Sample]:
    """Return each example's share of ``settings.samples`` rows, holding one image at a time."""
    samples = [
        example.remember(settings.sampling, partial(sample_example, example, settings)).thinned(
            settings.samples // len(examples), _UNPAINTED_ROWS // len(examples), settings.seed
        )
        for example in tracked(examples, progress, "Computing Gabor features")
    ]
    vessels = sum(int(sample.vessel.sum()) for sample in samples)
    require_both_classes(vessels, sum(map(len, samples)) - vessels)
    return samples


def _darkness(working: WorkingImage) -> Floats:
    return darkness(fill_surround(working)[..., 1], working.fov)[working.fov]


def _refuse_swapped(dark: Floats, vessel: Mask, background: Mask) -> None:
    """Refuse strokes numbered the other way round, as several other tools number them."""
    if np.median(dark[vessel]) < _PLAIN and np.median(dark[background]) > _VESSEL_LIKE:
        raise InputError(
            "Label 1 lies on plain retina and label 2 on vessels, so they seem to be swapped. "
            "Paint vessels with 1, and background with 2."
        )


def balanced_draw(vessel: Mask, background: Mask, count: int, seed: int) -> tuple[AnyArray, Floats]:
    """Return a balanced draw of row numbers, and how many rows of its class each stands for."""
    rng = np.random.default_rng(seed)
    classes = np.flatnonzero(vessel), np.flatnonzero(background)
    drawn = [
        rng.choice(rows, min(len(rows), max(count // 2, 1)), replace=False) for rows in classes
    ]
    shares = [len(rows) / max(len(part), 1) for rows, part in zip(classes, drawn, strict=True)]
    return np.concatenate(drawn), np.repeat(shares, list(map(len, drawn))).astype(np.float32)
