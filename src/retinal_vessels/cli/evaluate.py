"""``retinal-vessels evaluate``."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import retinal_vessels as rv
from retinal_vessels.cli.console import note, progress_bar, say, show_table
from retinal_vessels.cli.options import add_kinds_labels, add_models, add_output, given
from retinal_vessels.errors import InputError
from retinal_vessels.vessels.registry import DEFAULT_MODEL

if TYPE_CHECKING:
    from retinal_vessels.io.datasets import Case


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", type=Path, help="A folder or zip of labelled photographs.")
    add_models(parser, "By default, the built-in network.")
    add("--predictions", type=Path, help="A folder of results to score, in place of the models.")
    add_kinds_labels(parser)
    add_output(parser, "A folder for tables and curves.")
    add("--tolerance", type=float, help="Pixels that a vessel's centreline may be off by.")


def run(options: Namespace) -> None:
    """Score models or saved results against a data set's vessels, discs, foveas and kinds."""
    from retinal_vessels.anatomy.model import load_anatomy_model
    from retinal_vessels.cli.labelled import saved_anatomy
    from retinal_vessels.evaluation.anatomy import evaluate_anatomy, score_anatomy
    from retinal_vessels.evaluation.datasets import saved_predictions

    cases, has_anatomy = _checked_cases(options)
    has_vessels = any(case.labels_file for case in cases)
    score: Any = None
    if predictions := options.predictions:
        saved = saved_anatomy(predictions) if has_anatomy else None
        if saved:
            score = partial(score_anatomy, cases, *saved)
        elif has_anatomy and has_vessels:
            note(f"Only vessels are scored: {predictions} is not the output of segment --measure.")
        elif has_anatomy:
            raise InputError(
                f"{predictions} holds no anatomy. Give the output of segment --measure."
            )
        vessels: Any = saved_predictions(predictions)
    else:
        vessels = rv.load_model(options.model or DEFAULT_MODEL, **dict(options.set))
        disc = load_anatomy_model(options.disc_model or DEFAULT_MODEL, "disc")
        kinds = load_anatomy_model(options.kinds_model or DEFAULT_MODEL, "kinds")
        score = partial(evaluate_anatomy, cases, model=vessels, disc_model=disc, kinds_model=kinds)

    if has_vessels or not has_anatomy:
        _score_vessels(options, vessels)
    if has_anatomy and score:
        with progress_bar() as progress:
            anatomy = score(progress=progress)
        show_table(anatomy.summary())
        if options.output:
            anatomy.save(options.output)


def _checked_cases(options: Namespace) -> "tuple[list[Case], bool]":
    """Return the cases and whether any has labels of anatomy, if they suit the options."""
    dataset = options.dataset
    if options.predictions and options.model:
        raise InputError("Give either --model or --predictions.")
    if options.predictions and (options.set or options.disc_model or options.kinds_model):
        raise InputError("--set, --disc-model and --kinds-model do not go with --predictions.")
    cases = rv.open_anatomy(dataset, options.kinds_labels)
    has_landmarks = any(case.has_landmarks for case in cases)
    has_kinds = any(case.kinds_file for case in cases)
    if options.disc_model and not has_landmarks:
        raise InputError(f"{dataset} has no 'disc' folder or centres.csv to score the model on.")
    if options.kinds_model and not has_kinds:
        raise InputError(
            f"{dataset} has no 'av' folder to score the model on. Give --kinds-labels."
        )
    return cases, has_landmarks or has_kinds


def _score_vessels(options: Namespace, model: Any) -> None:
    from retinal_vessels.cli.labelled import open_labelled
    from retinal_vessels.evaluation.scores import SCORES, EvaluationSettings

    settings = EvaluationSettings(**given(options, "tolerance"))
    dataset = open_labelled(options.dataset)
    with progress_bar() as progress:
        result = rv.evaluate_dataset(dataset, model, settings=settings, progress=progress)
    table = result.summary().set_index("scope")[list(SCORES)].T.rename_axis(columns=None)
    say(table.to_string(float_format="{:.4f}".format))
    for name, reason in result.pooled.reasons.items():
        say(f"{name} is undefined: {reason}")
    say(f"Protocol: {len(result.per_image)} photographs; {result.pooled.protocol}")
    if options.output:
        result.save(options.output)
