"""Options that several commands share."""

import json
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.vessels.registry import BUILT_IN, DEFAULT_PRESET, PRESETS

_TAKEN = ("model", "method", "preset", "grid", "progress", "examples")  # by the functions called
_MEASURING = ("pixel_size", "unit", "disc_size", "quadrants", "etdrs_grid")


def add_output(parser: ArgumentParser, help: str = "The folder to write to.", **how: Any) -> None:
    parser.add_argument("-o", "--output", type=_folder, metavar="DIR", help=help, **how)


def add_grader(parser: ArgumentParser) -> None:
    parser.add_argument("--grader", help="Who signs the edits. By default, the login name.")


def add_kinds_labels(parser: ArgumentParser) -> None:
    help = "A folder or zip of artery-vein labels that lie apart from the photographs."
    parser.add_argument("--kinds-labels", type=Path, metavar="DIR", help=help)


def add_models(parser: ArgumentParser, by_default: str) -> None:
    add = parser.add_argument
    add("--model", help=f"An .rvm file, or one of: {', '.join(BUILT_IN)}. {by_default}")
    _add_changes(parser, "Change a setting of fcm or fcm-paper.")
    add("--disc-model", metavar="FILE", help="An .rvm file that finds the disc and fovea.")
    add("--kinds-model", metavar="FILE", help="An .rvm file that tells arteries from veins.")


def add_preset(parser: ArgumentParser) -> None:
    parser.add_argument("--preset", default=DEFAULT_PRESET, help=f"One of: {', '.join(PRESETS)}.")
    _add_changes(parser, "Change one of the method's settings.")


def add_measuring(parser: ArgumentParser) -> None:
    add, about = parser.add_argument_group("measuring").add_argument, MeasureSettings.help
    add(
        "--discs",
        type=Path,
        help="A sheet of optic discs in pixels, with the columns file, x, y and radius.",
    )
    add("--pixel-size", type=_number_or_word, metavar="NUMBER|disc", help=about("pixel_size"))
    add("--unit", help=f"{about('unit')} By default, {MeasureSettings.unit}.")
    add(
        "--disc-size",
        type=float,
        help=f"{about('disc_size')} At first, {MeasureSettings.disc_size:g}.",
    )
    add("--quadrants", action=BooleanOptionalAction, help=about("quadrants"))
    add("--etdrs-grid", action=BooleanOptionalAction, help=about("etdrs_grid"))
    add(
        "--overrule",
        action=BooleanOptionalAction,
        help="Measure even what is refused as no retina, or rejected for its quality.",
    )


def measure_settings(options: Namespace) -> MeasureSettings:
    """Return settings that know which options were given."""
    return MeasureSettings.from_dict(given(options, *_MEASURING))


def given(options: Namespace, *names: str) -> dict[str, Any]:
    """Return those of the named options that the command line has."""
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"give a whole number from 1, not {text!r}")
    return int(text)


def change(text: str) -> tuple[str, Any]:
    """Read ``NAME=VALUE``. A value is JSON, or else a plain word."""
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"give NAME=VALUE, not {text!r}")
    if name in _TAKEN:
        raise ArgumentTypeError(
            f"{name} is not a setting. Give it as --{name}, if the command has that"
        )
    with suppress(ValueError):
        return name, json.loads(value)
    return name, value


def _add_changes(parser: ArgumentParser, help: str) -> None:
    parser.add_argument(
        "--set", type=change, action="append", default=[], metavar="NAME=VALUE", help=help
    )


def _folder(text: str) -> Path:
    if Path(text).is_file():
        raise ArgumentTypeError(f"{text} is a file. Name a folder")
    return Path(text)


def _number_or_word(text: str) -> float | str:
    with suppress(ValueError):
        return float(text)
    return text
