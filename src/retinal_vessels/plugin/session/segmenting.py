"""Giving an eye a model's result. These take a while, and `Session.answer` takes what they find."""

import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from retinal_vessels.analysis.corrections import identified
from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.models import Models, name_of
from retinal_vessels.analysis.running import up_to_date, with_predictions
from retinal_vessels.arrays import Floats
from retinal_vessels.errors import InputError
from retinal_vessels.findings.steps import vessel_findings
from retinal_vessels.findings.values import PROBABILITY, Value, digest_of
from retinal_vessels.progress import Progress, silent
from retinal_vessels.threads import serial_blas
from retinal_vessels.vessels.api import segment
from retinal_vessels.vessels.model import Model
from retinal_vessels.vessels.remarks import find_remarks
from retinal_vessels.vessels.segmentation import THRESHOLD
from retinal_vessels.vessels.supervised.model import SupervisedModel


class DeferredProbability(Value):
    """Is worked out when it is read, and not kept. That of 24 megapixels takes 96 MB."""

    def __init__(self, digest: str, compute: Callable[[], Floats]) -> None:
        super().__init__(PROBABILITY, digest, lambda _: PROBABILITY.encode(self.get()))
        self._compute = compute
        self._in_use: Callable[[], Floats | None] = lambda: None

    def get(self) -> Floats:
        if (probability := self._in_use()) is None:
            probability = self._compute()
            self._in_use = weakref.ref(probability)
        return probability

    def compact(self) -> Value:
        return self


def segmented(
    eye: Analysis, model: Model[Any], threshold: float, best: bool, progress: Progress = silent
) -> Analysis:
    """Return the eye with a model's result."""
    eye = _with_fov(eye)
    result = segment(
        eye.photograph, model, threshold=threshold, best=best, warn=False, progress=progress
    )
    return _with_result(eye, model, vessel_findings(result), threshold=threshold, best=best)


def cut_at(eye: Analysis, threshold: float) -> Analysis:
    """Return the eye with its probability cut at another threshold."""
    record = replace(eye.record, recipe=replace(eye.record.recipe, threshold=threshold))
    found = vessel_findings(eye.vessels.at_threshold(threshold))
    return eye.with_record(with_predictions(record, "vessels", found))


def has_probability(eye: Analysis) -> bool:
    """Say whether `probability_of` can answer."""
    known = eye.record["probability"].value
    if known and not known.at_hand:
        return bool(eye.original and eye.models.get(eye.record["vessels"].maker))
    return bool(known)


def probability_of(eye: Analysis) -> Floats:
    """Return the model's probability. Only a results folder stores it, so the model may run."""
    known = eye.record["probability"].value
    if known and known.at_hand:
        return known.get()  # past the cache, from which it would push much
    model = model_of(eye)
    return segment(eye.photograph, model, best=eye.recipe.best, warn=False).probability


def model_of(eye: Analysis) -> Model[Any]:
    """Return the model that made an eye's mask, to work out its probability again."""
    model = eye.models.get(eye.record["vessels"].maker)
    if not isinstance(model, Model):
        raise InputError("This mask has no probability, and its model is not here. Press Segment.")
    return model


def segmented_live(eye: Analysis, model: Model[Any], progress: Progress) -> Analysis:
    """Do as `segmented`, but defer a classifier's probability: painting needs only the mask."""
    threshold = eye.record.recipe.threshold
    if not isinstance(model, SupervisedModel):
        return segmented(eye, model, threshold, False, progress)
    eye = _with_fov(eye)
    photograph = eye.photograph
    working, fov = photograph.working(model.settings.diameter), photograph.fov
    if not working.is_much_smaller:
        return segmented(eye, model, threshold, False, progress)
    with serial_blas:
        small = model.working_probability(photograph, progress)
    mask = working.restore_mask(small, threshold)
    mask &= fov
    usual = mask if threshold == THRESHOLD else working.restore_mask(small, THRESHOLD) & fov
    problem, doubt = find_remarks(photograph, usual)

    def probability() -> Floats:
        whole = working.restore(small)
        whole *= fov
        return whole

    found = {"vessels": mask, "probability": None, "remarks": {"problem": problem, "doubt": doubt}}
    eye = _with_result(eye, model, found, best=False)
    known_fov = eye.record["fov"].value
    assert known_fov
    digest = digest_of(small.tobytes() + known_fov.digest.encode())
    deferred = DeferredProbability(digest, probability)
    return eye.with_record(eye.record.with_finding("probability", predicted=deferred))


def _with_result(
    eye: Analysis, model: Model[Any], found: dict[str, Any], **choices: Any
) -> Analysis:
    recipe = replace(eye.record.recipe, model=name_of(model), **choices)
    record = with_predictions(replace(eye.record, recipe=recipe), "vessels", found)
    return replace(eye, record=record, models=Models([model]))


def _with_fov(eye: Analysis) -> Analysis:
    return up_to_date(eye if eye.record.origin.digest else identified(eye), ["fov"])
