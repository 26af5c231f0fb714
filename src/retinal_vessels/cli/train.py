"""``retinal-vessels train``."""

from pathlib import Path
from typing import Annotated

import typer

import retinal_vessels as rv
from retinal_vessels.cli.console import progress_bar, say
from retinal_vessels.cli.options import Changes, Datasets, Preset, parse_changes, training_cases
from retinal_vessels.errors import InputError
from retinal_vessels.methods.registry import (
    DEFAULT_METHOD,
    DEFAULT_PRESET,
    TRAINABLE,
    find_method,
)


def train(
    datasets: Datasets,
    output: Annotated[
        Path, typer.Option("--output", "-o", dir_okay=False, help="The .rvm file to write.")
    ],
    method: Annotated[str, typer.Option(help=f"One of: {', '.join(TRAINABLE)}.")] = DEFAULT_METHOD,
    preset: Preset = DEFAULT_PRESET,
    changes: Changes = None,
    minutes: Annotated[float | None, typer.Option(help="Network: the time budget.")] = None,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Network: do not start from the built-in one.")
    ] = False,
    checkpoint: Annotated[
        Path | None,
        typer.Option(
            help="Network: the file to resume from and keep. By default OUTPUT.checkpoint, "
            "which is removed at the end."
        ),
    ] = None,
) -> None:
    """Train a model on complete labels or painted strokes."""
    settings = parse_changes(changes)
    if minutes is not None:
        settings["minutes"] = minutes
    if from_scratch:
        settings["start"] = "scratch"
    if method != "network" and (minutes or from_scratch or checkpoint):
        raise InputError("--minutes, --from-scratch and --checkpoint need --method network.")
    find_method(method).preset(preset, **settings)
    temporary = output.with_name(f"{output.name}.checkpoint")
    if method == "network":
        settings["checkpoint"] = checkpoint or temporary
    if output.exists() and output.suffix != ".rvm":
        raise InputError(f"{output} exists and is no .rvm file. Choose another name.")

    cases = training_cases(datasets)
    output.parent.mkdir(parents=True, exist_ok=True)
    with progress_bar() as progress:
        model = rv.train(cases, method, preset=preset, progress=progress, **settings)
    model.save(output)
    if method == "network" and not checkpoint:
        temporary.unlink()
    say(f"Trained on {model.card['photographs']} photographs, and saved {output}")
