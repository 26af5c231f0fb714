"""A model's result while the user paints, when only its mask is needed at once."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.models import Models, name_of
from retinal_vessels.analysis.running import with_predictions
from retinal_vessels.arrays import Floats
from retinal_vessels.findings.values import PROBABILITY, Value, digest_of
from retinal_vessels.plugin.session import segmented
from retinal_vessels.progress import Progress
from retinal_vessels.threads import serial_blas
from retinal_vessels.vessels.model import Model
from retinal_vessels.vessels.remarks import find_remarks
from retinal_vessels.vessels.segmentation import THRESHOLD
from retinal_vessels.vessels.supervised.model import SupervisedModel


class DeferredProbability(Value):
    """Is worked out whenever it is read. That of a 24 megapixel photograph takes 96 MB."""

    def __init__(self, digest: str, compute: Callable[[], Floats]) -> None:
        super().__init__(PROBABILITY, digest, lambda _: PROBABILITY.encode(compute()))
        self._compute = compute

    def get(self) -> Floats:
        return self._compute()


def segmented_live(eye: Analysis, model: Model[Any], progress: Progress) -> Analysis:
    """Do as `segmented`, but defer a classifier's probability on a large photograph."""
    threshold = eye.record.recipe.threshold
    known_fov = eye.record["fov"].value
    if not (eye.record.origin.digest and known_fov and isinstance(model, SupervisedModel)):
        return segmented(eye, model, threshold, False, progress)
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

    recipe = replace(eye.record.recipe, model=name_of(model), best=False)
    found = {"vessels": mask, "probability": None, "remarks": {"problem": problem, "doubt": doubt}}
    record = with_predictions(replace(eye.record, recipe=recipe), "vessels", found)
    digest = digest_of(small.tobytes() + known_fov.digest.encode())
    record = record.with_finding("probability", predicted=DeferredProbability(digest, probability))
    return replace(eye, record=record, models=Models([model]))
