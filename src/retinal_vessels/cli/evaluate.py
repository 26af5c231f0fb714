"""``retinal-vessels evaluate``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retinal_vessels.cli.console import note, progress_bar, say, show_table
from retinal_vessels.cli.options import (
    MODEL_HELP,
    KindsLabels,
    ModelChanges,
    open_labelled,
    parse_changes,
)
from retinal_vessels.errors import InputError
from retinal_vessels.vessels.registry import DEFAULT_MODEL, load_model

if TYPE_CHECKING:
    from retinal_vessels.evaluation.datasets import DatasetScores

_ONE_SOURCE = "Give either --model or --predictions."


def evaluate(
    dataset: Annotated[Path, typer.Argument(help="A folder or zip of labelled photographs.")],
    model: Annotated[str | None, typer.Option(help=MODEL_HELP)] = None,
    changes: ModelChanges = None,
    disc_model: Annotated[
        str | None, typer.Option(help="An .rvm file for the disc and the fovea.")
    ] = None,
    kinds_model: Annotated[
        str | None, typer.Option(help="An .rvm file for arteries and veins.")
    ] = None,
    predictions: Annotated[
        Path | None, typer.Option(help="A folder of results to score, in place of the models.")
    ] = None,
    kinds_labels: KindsLabels = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", file_okay=False, help="A folder for tables and curves."),
    ] = None,
    tolerance: Annotated[
        float | None, typer.Option(help="Pixels that a vessel's centreline may be off by.")
    ] = None,
) -> None:
    """Score models or saved results against a data set's vessels, discs, foveas and kinds."""
    if model and predictions:
        raise InputError(_ONE_SOURCE)
    if predictions and (changes or disc_model or kinds_model):
        raise InputError("--set, --disc-model and --kinds-model do not go with --predictions.")
    from retinal_vessels.anatomy.model import load_anatomy_model
    from retinal_vessels.cli.labelled import saved_anatomy
    from retinal_vessels.evaluation.anatomy import evaluate_anatomy, score_anatomy
    from retinal_vessels.evaluation.datasets import evaluate_dataset, saved_predictions
    from retinal_vessels.evaluation.scores import EvaluationSettings
    from retinal_vessels.io.anatomy_labels import open_anatomy

    settings = None if tolerance is None else EvaluationSettings(tolerance=tolerance)
    chosen = model or predictions or disc_model or kinds_model
    try:
        cases = open_anatomy(dataset, kinds_labels)
    except InputError as error:
        raise InputError(str(error) if chosen else f"{error} {_ONE_SOURCE}") from None
    has_landmarks = any(case.has_landmarks for case in cases)
    has_kinds = any(case.kinds_file for case in cases)
    if disc_model and not has_landmarks:
        raise InputError(f"{dataset} has no 'disc' folder or centres.csv to score the model on.")
    if kinds_model and not has_kinds:
        raise InputError(
            f"{dataset} has no 'av' folder to score the model on. Give --kinds-labels."
        )
    if not (chosen or has_landmarks or has_kinds):
        raise InputError(_ONE_SOURCE)
    vessel_model = load_model(model or DEFAULT_MODEL, **parse_changes(changes))
    models = {
        "disc_model": load_anatomy_model(disc_model or DEFAULT_MODEL, "disc"),
        "kinds_model": load_anatomy_model(kinds_model or DEFAULT_MODEL, "kinds"),
    }
    has_anatomy, has_vessels = has_landmarks or has_kinds, any(case.labels_file for case in cases)
    saved = saved_anatomy(predictions) if predictions and has_anatomy else None
    if predictions and has_anatomy and not saved:
        if not has_vessels:
            raise InputError(
                f"{predictions} holds no anatomy. Give the output of segment --measure."
            )
        note(f"Only vessels are scored: {predictions} is not the output of segment --measure.")

    if has_vessels or not has_anatomy:
        source = saved_predictions(predictions) if predictions else vessel_model
        labelled = open_labelled(dataset)
        with progress_bar() as progress:
            result = evaluate_dataset(labelled, source, settings=settings, progress=progress)
        _show_vessels(result)
        if output:
            result.save(output)
    if saved or (has_anatomy and not predictions):
        with progress_bar() as progress:
            if saved:
                anatomy = score_anatomy(cases, *saved, progress)
            else:
                anatomy = evaluate_anatomy(cases, model=vessel_model, **models, progress=progress)
        show_table(anatomy.summary())
        if output:
            anatomy.save(output)


def _show_vessels(result: "DatasetScores") -> None:
    from retinal_vessels.evaluation.scores import SCORES

    table = result.summary().set_index("scope")[list(SCORES)].T.rename_axis(columns=None)
    say(table.to_string(float_format="{:.4f}".format))
    for name, reason in result.pooled.reasons.items():
        say(f"{name} is undefined: {reason}")
    say(f"Protocol: {len(result.per_image)} photographs; {result.pooled.protocol}")
