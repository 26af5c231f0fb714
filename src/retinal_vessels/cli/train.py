"""``retinal-vessels train``."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Any

import retinal_vessels as rv
from retinal_vessels.cli.console import progress_bar, say
from retinal_vessels.cli.options import add_kinds_labels, add_preset, given
from retinal_vessels.errors import InputError, require_choice
from retinal_vessels.vessels.registry import DEFAULT_METHOD, DEFAULT_PRESET, TRAINABLE, find_method

_ANATOMY = ("disc", "kinds")
_NETWORKS = ("network", *_ANATOMY)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "datasets",
        type=Path,
        nargs="+",
        metavar="DATASET",
        help="Folders or zips of labelled photographs, or corrected studies or projects.",
    )
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="The .rvm file to write.")
    add(
        "--method",
        default=DEFAULT_METHOD,
        help=f"For vessels, one of: {', '.join(TRAINABLE)}. Or disc, for the disc and the fovea, "
        "or kinds, for arteries and veins. By default, %(default)s.",
    )
    add_preset(parser)
    add_kinds_labels(parser)
    add("--minutes", type=float, help="Networks: the time budget.")
    add("--from-scratch", action="store_true", help="Vessel network: start from random weights.")
    add(
        "--checkpoint",
        type=Path,
        help="Networks: the file to resume from and keep. By default OUTPUT.checkpoint, which is "
        "removed at the end.",
    )


def run(options: Namespace) -> None:
    """Train a model on complete labels, painted strokes, or a study's corrections."""
    method, output, settings = options.method, options.output, _checked_settings(options)
    if output.is_dir() or (output.exists() and output.suffix != ".rvm"):
        raise InputError(f"{output} exists and is no .rvm file. Choose another name.")
    temporary = output.with_name(f"{output.name}.checkpoint")
    if method in _NETWORKS:
        settings["checkpoint"] = options.checkpoint or temporary

    from retinal_vessels.cli.labelled import anatomy_examples, vessel_examples

    if method in _ANATOMY:
        examples = anatomy_examples(options.datasets, method, options.kinds_labels)
        learn: Any = partial(rv.train_anatomy, examples)
    else:
        learn = partial(rv.train, vessel_examples(options.datasets), preset=options.preset)
    output.parent.mkdir(parents=True, exist_ok=True)
    with progress_bar() as progress:
        model = learn(method, progress=progress, **settings)
    model.save(output)
    if method in _NETWORKS and not options.checkpoint:
        temporary.unlink()
    say(f"Trained on {model.card['photographs']} photographs, and saved {output}")


def _checked_settings(options: Namespace) -> dict[str, Any]:
    """Return the changes to the preset, and refuse wrong ones before any photograph is read."""
    method = options.method
    require_choice("method", method, (*TRAINABLE, *_ANATOMY))
    if method not in _NETWORKS and given(options, "minutes", "checkpoint"):
        raise InputError("--minutes and --checkpoint need --method network, disc or kinds.")
    if method != "network" and options.from_scratch:
        raise InputError("--from-scratch needs --method network.")
    if method != "kinds" and options.kinds_labels:
        raise InputError("--kinds-labels needs --method kinds.")
    settings = dict(options.set) | given(options, "minutes")
    if options.from_scratch:
        settings["start"] = "scratch"
    if method in _ANATOMY:
        from retinal_vessels.training.api import AnatomySettings

        require_choice("preset", options.preset, [DEFAULT_PRESET])
        AnatomySettings.from_dict(settings)
    else:
        find_method(method).preset(options.preset, **settings)
    return settings
