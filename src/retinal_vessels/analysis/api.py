"""The whole analysis of one photograph."""

import warnings
from typing import Any

from numpy.typing import ArrayLike

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.models import Models
from retinal_vessels.analysis.running import up_to_date
from retinal_vessels.anatomy.model import AnatomyModelLike, load_anatomy_model
from retinal_vessels.errors import UnreadableWarning
from retinal_vessels.findings.origin import Origin
from retinal_vessels.findings.recipe import Recipe
from retinal_vessels.findings.record import Record
from retinal_vessels.findings.steps import STEPS
from retinal_vessels.io.files import FILES, Source, source_name
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.photograph.photograph import Photograph, as_photograph
from retinal_vessels.photograph.settings import PhotographSettings
from retinal_vessels.progress import Progress, silent
from retinal_vessels.vessels.api import ModelLike
from retinal_vessels.vessels.registry import DEFAULT_MODEL, load_model
from retinal_vessels.vessels.segmentation import THRESHOLD

WITHOUT_PICTURES = [name for name in STEPS if name != "overlay"]


def analyse(
    image: Photograph | ArrayLike | Source,
    model: ModelLike = DEFAULT_MODEL,
    *,
    fov: ArrayLike | Source | None = None,
    settings: PhotographSettings | None = None,
    threshold: float = THRESHOLD,
    best: bool = False,
    measure: MeasureSettings | None = None,
    disc_model: AnatomyModelLike = DEFAULT_MODEL,
    kinds_model: AnatomyModelLike = DEFAULT_MODEL,
    overrule: bool = False,
    warn: bool = True,
    progress: Progress = silent,
) -> Analysis:
    """Find the vessels, the disc, the fovea, and the arteries and veins, and measure them.

    Parameters
    ----------
    image, model, fov, settings, threshold, best, warn
        As in `segment`, for one photograph.
    measure
        The pixel size and the other settings for measuring.
    disc_model, kinds_model
        Fine-tuned networks for the disc and fovea, and for arteries and veins.
    overrule
        Measure the photograph even if it is refused as no retina, or rejected for its quality.
    """
    photograph, models = as_photograph(image, fov, settings), Models()
    recipe = Recipe(
        models.add(load_model(model)),
        threshold,
        best,
        photograph.settings,
        measure or MeasureSettings(),
        models.add(load_anatomy_model(disc_model, "disc")),
        models.add(load_anatomy_model(kinds_model, "kinds")),
        overrule,
    )
    given: Any = image.image if isinstance(image, Photograph) else image
    file = given if isinstance(given, FILES) else None
    record = Record(source_name(file) if file else "", Origin().described(photograph, file), recipe)
    eye = Analysis(record, photograph, models)
    eye = up_to_date(eye, WITHOUT_PICTURES, progress, side_by_side=True)
    if eye.record.refusal and warn:
        warnings.warn(eye.record.refusal, UnreadableWarning, stacklevel=2)
    progress(1, "Done")
    return eye
