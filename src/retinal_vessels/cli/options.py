"""Options that several commands share."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from retinal_vessels.cli.console import note
from retinal_vessels.errors import InputError
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.vessels.registry import BUILT_IN, PRESETS

if TYPE_CHECKING:
    from retinal_vessels.io.datasets import Case, Dataset

_TAKEN = ("model", "method", "preset", "grid", "progress", "examples")  # by the functions called
MODEL_HELP = f"An .rvm file, or one of: {', '.join(BUILT_IN)}."
OutputFolder = Annotated[
    Path, typer.Option("--output", "-o", file_okay=False, help="The folder to write to.")
]
Datasets = Annotated[
    list[Path],
    typer.Argument(metavar="DATASET...", help="Folders or zips of labelled photographs."),
]
KindsLabels = Annotated[
    Path | None,
    typer.Option(help="A folder or zip of artery-vein labels that lie apart from the photographs."),
]
Preset = Annotated[str, typer.Option(help=f"One of: {', '.join(PRESETS)}.")]
DiscTable = Annotated[
    Path | None,
    typer.Option(help="A sheet of optic discs in pixels, with the columns file, x, y and radius."),
]
PixelSize = Annotated[
    str | None, typer.Option(metavar="NUMBER|disc", help=MeasureSettings.help("pixel_size"))
]
DiscSize = Annotated[
    float | None,
    typer.Option(
        help=f"{MeasureSettings.help('disc_size')} At first, {MeasureSettings.disc_size:g}."
    ),
]
Unit = Annotated[
    str | None,
    typer.Option(help=f"{MeasureSettings.help('unit')} By default, {MeasureSettings.unit}."),
]
Grader = Annotated[
    str | None, typer.Option(help="Who signs the edits. By default, the login name.")
]
Quadrants = Annotated[bool | None, typer.Option(help=MeasureSettings.help("quadrants"))]
EtdrsGrid = Annotated[bool | None, typer.Option(help=MeasureSettings.help("etdrs_grid"))]
Overrule = Annotated[
    bool | None,
    typer.Option(help="Measure even what is refused as no retina, or rejected for its quality."),
]
ModelChanges = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Change a setting of fcm or fcm-paper."),
]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Change one of the method's settings."),
]


def measure_settings(
    pixel_size: str | None, unit: str | None, disc_size: float | None, **regions: bool | None
) -> MeasureSettings:
    """Return settings that know which options were given."""
    size: Any = pixel_size
    with suppress(ValueError):
        size = pixel_size and float(pixel_size)
    given = {"pixel_size": size, "unit": unit, "disc_size": disc_size, **regions}
    return MeasureSettings.from_dict({n: value for n, value in given.items() if value is not None})


def parse_changes(changes: list[str] | None) -> dict[str, Any]:
    """Read ``NAME=VALUE`` pairs. A value is JSON, or else a plain word."""
    parsed = {}
    for change in changes or ():
        name, equals, value = change.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {change!r}.")
        if name in _TAKEN:
            raise InputError(
                f"{name} is not a setting. Give it as --{name}, if the command has that."
            )
        try:
            parsed[name] = json.loads(value)
        except ValueError:
            parsed[name] = value
    return parsed


def open_labelled(path: Path) -> "Dataset":
    """Open a data set that must have labels, and name the files that are left out."""
    from retinal_vessels.io.datasets import open_dataset

    dataset = open_dataset(path)
    dataset.labelled()
    if left_out := dataset.left_out():
        note(f"Left out of {dataset.name}, for want of a partner: {', '.join(left_out)}")
    return dataset


def training_cases(paths: list[Path]) -> "list[Case]":
    """Return the labelled cases, without those that a data set keeps for testing."""
    cases = []
    for path in paths:
        training, test = open_labelled(path).splits()
        cases += training
        if test:
            note(f"The {len(test)} photographs in the test folder of {path} are not trained on.")
    return cases
