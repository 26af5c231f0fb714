"""Options that several commands share."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from retinal_vessels.cli.console import note
from retinal_vessels.errors import InputError
from retinal_vessels.methods.registry import BUILT_IN

if TYPE_CHECKING:
    from retinal_vessels.io.datasets import Dataset

MODEL_HELP = f"An .rvm file, or one of: {', '.join(BUILT_IN)}."
OutputFolder = Annotated[
    Path, typer.Option("--output", "-o", file_okay=False, help="The folder to write to.")
]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Change one of the method's settings."),
]


def parse_changes(changes: list[str] | None) -> dict[str, Any]:
    """Read ``NAME=VALUE`` pairs. A value is JSON, or else a plain word."""
    parsed = {}
    for change in changes or ():
        name, equals, value = change.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {change!r}.")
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
