"""``retinal-vessels train``."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import retinal_vessels as rv
from retinal_vessels.cli.console import progress_bar, say
from retinal_vessels.cli.options import Changes, KindsLabels, Preset, parse_changes
from retinal_vessels.errors import InputError, require_choice
from retinal_vessels.vessels.registry import (
    DEFAULT_METHOD,
    DEFAULT_PRESET,
    TRAINABLE,
    find_method,
)

_ANATOMY = ("disc", "kinds")
_NETWORKS = ("network", *_ANATOMY)
_METHODS = (*TRAINABLE, *_ANATOMY)


def train(
    datasets: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATASET...",
            help="Folders or zips of labelled photographs, or corrected studies or projects.",
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", dir_okay=False, help="The .rvm file to write.")
    ],
    method: Annotated[
        str,
        typer.Option(
            help=f"For vessels, one of: {', '.join(TRAINABLE)}. Or disc, for the disc and the "
            "fovea, or kinds, for arteries and veins."
        ),
    ] = DEFAULT_METHOD,
    preset: Preset = DEFAULT_PRESET,
    changes: Changes = None,
    kinds_labels: KindsLabels = None,
    minutes: Annotated[float | None, typer.Option(help="Networks: the time budget.")] = None,
    from_scratch: Annotated[
        bool,
        typer.Option("--from-scratch", help="Vessel network: do not start from the built-in one."),
    ] = False,
    checkpoint: Annotated[
        Path | None,
        typer.Option(
            help="Networks: the file to resume from and keep. By default OUTPUT.checkpoint, "
            "which is removed at the end."
        ),
    ] = None,
) -> None:
    """Train a model on complete labels, painted strokes, or a study's corrections."""
    require_choice("method", method, _METHODS)
    settings = parse_changes(changes)
    if method not in _NETWORKS and (minutes is not None or checkpoint):
        raise InputError("--minutes and --checkpoint need --method network, disc or kinds.")
    if method != "network" and from_scratch:
        raise InputError("--from-scratch needs --method network.")
    if method != "kinds" and kinds_labels:
        raise InputError("--kinds-labels needs --method kinds.")
    if minutes is not None:
        settings["minutes"] = minutes
    if from_scratch:
        settings["start"] = "scratch"
    _check_settings(method, preset, settings)
    temporary = output.with_name(f"{output.name}.checkpoint")
    if method in _NETWORKS:
        settings["checkpoint"] = checkpoint or temporary
    if output.exists() and output.suffix != ".rvm":
        raise InputError(f"{output} exists and is no .rvm file. Choose another name.")

    from retinal_vessels.cli.labelled import anatomy_examples, vessel_examples

    if method in _ANATOMY:
        learn: Any = partial(rv.train_anatomy, anatomy_examples(datasets, method, kinds_labels))
    else:
        learn = partial(rv.train, vessel_examples(datasets), preset=preset)
    output.parent.mkdir(parents=True, exist_ok=True)
    with progress_bar() as progress:
        model = learn(method, progress=progress, **settings)
    model.save(output)
    if method in _NETWORKS and not checkpoint:
        temporary.unlink()
    say(f"Trained on {model.card['photographs']} photographs, and saved {output}")


def _check_settings(method: str, preset: str, settings: dict[str, Any]) -> None:
    """Refuse wrong settings before any photograph is read."""
    if method in _ANATOMY:
        from retinal_vessels.training.api import AnatomySettings

        require_choice("preset", preset, [DEFAULT_PRESET])
        AnatomySettings.from_dict(settings)
    else:
        find_method(method).preset(preset, **settings)
