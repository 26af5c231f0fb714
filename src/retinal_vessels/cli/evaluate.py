"""``retinal-vessels evaluate``."""

from pathlib import Path
from typing import Annotated

import typer

from retinal_vessels.cli.console import progress_bar, say
from retinal_vessels.cli.options import MODEL_HELP, ModelChanges, open_labelled, parse_changes
from retinal_vessels.errors import InputError
from retinal_vessels.methods.registry import load_model


def evaluate(
    dataset: Annotated[Path, typer.Argument(help="A folder or zip of labelled photographs.")],
    model: Annotated[str | None, typer.Option(help=MODEL_HELP)] = None,
    changes: ModelChanges = None,
    predictions: Annotated[
        Path | None, typer.Option(help="A folder of results to score, in place of a model.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", file_okay=False, help="A folder for tables and curves."),
    ] = None,
    tolerance: Annotated[
        float | None, typer.Option(help="Pixels that a centreline may be off by.")
    ] = None,
) -> None:
    """Score a model or saved results against the first observer."""
    if bool(model) == bool(predictions):
        raise InputError("Give either --model or --predictions.")
    if changes and predictions:
        raise InputError("--set changes a model, so it does not go with --predictions.")
    from retinal_vessels.evaluation.datasets import evaluate_dataset, saved_predictions
    from retinal_vessels.evaluation.scores import SCORES, EvaluationSettings

    settings = None if tolerance is None else EvaluationSettings(tolerance=tolerance)
    cases = open_labelled(dataset)
    source = (
        saved_predictions(predictions)
        if predictions
        else load_model(str(model), **parse_changes(changes))
    )
    with progress_bar() as progress:
        result = evaluate_dataset(cases, source, settings=settings, progress=progress)
    table = result.summary().set_index("scope")[list(SCORES)].T.rename_axis(columns=None)
    say(table.to_string(float_format="{:.4f}".format))
    for name, reason in result.pooled.reasons.items():
        say(f"{name} is undefined: {reason}")
    say(f"Protocol: {len(result.per_image)} photographs; {result.pooled.protocol}")
    if output:
        result.save(output)
