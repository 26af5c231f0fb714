"""Segmenting and training, whatever the method."""

import os
import warnings
from collections.abc import Iterable
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from retinal_vessels import __version__
from retinal_vessels.errors import UnreadableWarning
from retinal_vessels.io.datasets import Case
from retinal_vessels.io.files import Source
from retinal_vessels.photograph.photograph import Photograph, as_photograph
from retinal_vessels.photograph.pixels import stack_depth
from retinal_vessels.photograph.settings import PhotographSettings
from retinal_vessels.progress import Progress, between, silent, tracked
from retinal_vessels.threads import serial_blas
from retinal_vessels.vessels.examples import Example, as_examples
from retinal_vessels.vessels.model import Model
from retinal_vessels.vessels.registry import (
    DEFAULT_METHOD,
    DEFAULT_MODEL,
    DEFAULT_PRESET,
    find_method,
    load_model,
)
from retinal_vessels.vessels.remarks import find_remarks
from retinal_vessels.vessels.segmentation import THRESHOLD, Segmentation, require_threshold, stacked

ModelLike = str | os.PathLike[str] | Model[Any]


def segment(
    image: Photograph | ArrayLike | Source,
    model: ModelLike = DEFAULT_MODEL,
    *,
    fov: ArrayLike | Source | None = None,
    settings: PhotographSettings | None = None,
    threshold: float = THRESHOLD,
    best: bool = False,
    warn: bool = True,
    progress: Progress = silent,
) -> Segmentation:
    """Find the vessels in one photograph.

    Parameters
    ----------
    image
        An array of any numeric type, (H, W) or with channels first or last, or a file.
        A stack along a first axis gives a result of shape (N, H, W).
    model
        ``"default"``, ``"fcm"``, ``"fcm-paper"``, an ``.rvm`` file, or a model.
    fov
        The field of view, (H, W). By default it is found.
    settings
        Overrides for the scale and for whether vessels are dark or bright.
    threshold
        The probability from which a pixel is vessel. A higher one gives fewer, thinner vessels.
    best
        Average a network over four flips, which takes four times as long.
    warn
        Warn if the photograph cannot be read. The result's ``problem`` says so either way.
    """
    model = load_model(model)
    require_threshold(threshold)
    if depth := stack_depth(image):
        stack: Any = image
        fovs: Any = fov if len(getattr(fov, "shape", ())) == 3 else [fov] * depth
        one = partial(segment, settings=settings, threshold=threshold, best=best, warn=warn)
        indices = tracked(range(depth), progress, "Segmenting")
        return stacked([one(stack[index], model, fov=fovs[index]) for index in indices])
    photograph = as_photograph(image, fov, settings)
    progress(0, "Finding the field of view")
    inside = photograph.fov
    with serial_blas:
        probability = model.predict(photograph, between(progress, 0.1, 0.95), best=best)
    probability *= inside
    made = provenance(model, photograph.settings, best=best) | {"threshold": threshold}
    usual = probability >= THRESHOLD
    mask = usual if threshold == THRESHOLD else probability >= threshold
    problem, doubt = find_remarks(photograph, usual)
    if problem and warn:
        warnings.warn(problem, UnreadableWarning, stacklevel=2)
    known = photograph if photograph is image else photograph.bare()
    progress(1, "Done")
    return Segmentation(probability, mask, inside.copy(), problem, doubt, made, known)


def provenance(model: Model[Any], settings: PhotographSettings, *, best: bool) -> dict[str, Any]:
    """Describe how a result is made, in JSON values."""
    return {
        "version": __version__,
        "method": model.method,
        "model": model.fingerprint,
        "model_settings": model.settings.to_dict(),
        "photograph_settings": settings.to_dict(),
        "best": best,
    }


def train(
    examples: Iterable[Example | Case],
    method: str = DEFAULT_METHOD,
    *,
    preset: str = DEFAULT_PRESET,
    progress: Progress = silent,
    **settings: Any,
) -> Model[Any]:
    """Learn a model from painted strokes or complete labels, on one photograph or many.

    Parameters
    ----------
    examples
        `Example` objects, or the cases of a data set. Cases without labels are passed over.
    method
        ``"svm"``, ``"gmm"``, ``"refine"`` or ``"network"``.
    preset
        ``"tuned"``, or ``"paper"`` for Osareh and Shadgar's own choices.
    **settings
        Changes to the preset, by the names in the method's settings class. The SVM and the GMM
        take a `Features` as ``features``. With one example they also take ``layers``: other images
        of that photograph by name, as further features. Such a model fits no other photograph.
        ``"network"`` also takes ``checkpoint``, a file to save its state in and to resume from.
    """
    found = find_method(method)
    extras = {name: settings.pop(name) for name in found.model.fit_options if name in settings}
    chosen = found.preset(preset, **settings)
    with serial_blas:
        model = found.model.fit(as_examples(examples), chosen, progress, **extras)
    model.card["version"] = __version__
    progress(1, "Done")
    return model
