"""Fine-tuning the model for the disc and fovea, or the one for arteries and veins."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from retinal_vessels import __version__
from retinal_vessels.anatomy.examples import AnatomyExample, as_anatomy_example
from retinal_vessels.anatomy.model import AnatomyModel, AnatomyModelLike, load_anatomy_model
from retinal_vessels.errors import InputError
from retinal_vessels.io.datasets import Case
from retinal_vessels.networks.runtime import require_training_packages
from retinal_vessels.progress import Progress, between, silent
from retinal_vessels.settings import setting
from retinal_vessels.vessels.registry import DEFAULT_MODEL
from retinal_vessels.vessels.settings import SeededSettings

_WHERE_LABELS_GO = {
    "disc": "a labelled disc or fovea. Put masks in a 'disc' folder beside an 'images' folder, or "
    "centres in centres.csv",
    "kinds": "labelled arteries and veins. Put them in an 'av' folder beside an 'images' folder",
}


@dataclass(frozen=True, kw_only=True)
class AnatomySettings(SeededSettings):
    steps: int | None = setting(None, "Training steps. Each method has its default.", (1, 10**7))
    minutes: float | None = setting(
        None, "Train for this long, however many steps that makes.", (0.001, 10**5)
    )


def train_anatomy(
    examples: Iterable[AnatomyExample | Case],
    method: str,
    *,
    start: AnatomyModelLike = DEFAULT_MODEL,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> AnatomyModel:
    """Fine-tune a model on labelled photographs. This needs the ``train`` extra.

    Parameters
    ----------
    examples
        `AnatomyExample` objects, or the cases of `open_anatomy`. Those that have no labels for the
        method are passed over.
    method
        ``"disc"`` for the disc and the fovea, or ``"kinds"`` for arteries and veins.
    start
        The model to go on from.
    checkpoint
        A file to save the state in, and to resume from.
    **settings
        ``steps`` or ``minutes``, and ``seed``.
    """
    chosen, start = AnatomySettings.from_dict(settings), load_anatomy_model(start, method)
    labelled = [each for each in map(as_anatomy_example, examples) if each.teaches(method)]
    if not labelled:
        raise InputError(f"No photograph has {_WHERE_LABELS_GO[method]}.")
    require_training_packages()
    from retinal_vessels.training.kinds.task import KindsTuning
    from retinal_vessels.training.landmarks.fine_tuning import LandmarkTuning
    from retinal_vessels.training.trainer import Schedule, train

    with TemporaryFile() as scratch:
        reading = between(progress, 0, 0.05)
        task: KindsTuning | LandmarkTuning
        if method == "kinds":
            task = KindsTuning(labelled, start, scratch, reading)
        else:
            task = LandmarkTuning(labelled, start, reading)
        task.identity += start.fingerprint
        schedule = Schedule(
            steps=chosen.steps or task.steps,
            minutes=chosen.minutes,
            learning_rate=task.learning_rate,
            seed=chosen.seed,
        )
        path = Path(checkpoint) if checkpoint else None
        effort = train(task, schedule, between(progress, 0.05, 0.95), path)
    progress(0.95, "Exporting")
    card = {
        "start": start.fingerprint,
        "photographs": task.photographs,
        "steps": effort.steps,
        "seed": chosen.seed,
        "version": __version__,
    }
    model = AnatomyModel(method, start.parts | task.graphs(), card)
    progress(1, "Done")
    return model
