"""``retinal-vessels cross-validate``."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import retinal_vessels as rv
from retinal_vessels.cli.console import progress_bar, say, show_table
from retinal_vessels.cli.options import add_output, add_preset, change
from retinal_vessels.progress import between
from retinal_vessels.vessels.registry import DEFAULT_METHOD, find_method


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("datasets", type=Path, nargs="+", metavar="DATASET", help="Labelled folders or zips.")
    add("--method", choices=("svm", "gmm"), default=DEFAULT_METHOD, help="By default, %(default)s.")
    add_preset(parser)
    add("--search", action="store_true", help="Try values around C and the kernel's parameters.")
    add(
        "--grid",
        type=change,
        action="append",
        default=[],
        metavar="NAME=LIST",
        help="Try these values of a setting, as in c=[1,2].",
    )
    add_output(parser, "A folder for the table and curves.")


def run(options: Namespace) -> None:
    """Score a GMM or SVM by 5-fold cross-validation, split by photograph."""
    from retinal_vessels.cli.labelled import training_cases
    from retinal_vessels.evaluation.papers import write_curves, write_search
    from retinal_vessels.evaluation.validation import best_settings, search_grid
    from retinal_vessels.io.tables import write_table

    method, preset, output = options.method, options.preset, options.output
    changes = dict(options.set)
    settings: Any = find_method(method).preset(preset, **changes)
    grid = dict(search_grid(settings)) if options.search else {}
    for name, values in options.grid:
        grid[name] = values if isinstance(values, list) else [values]
    cases = training_cases(options.datasets)
    with progress_bar() as progress:
        step = between(progress, 0, 0.85 if output else 1)
        table = rv.cross_validate(cases, method, preset=preset, grid=grid, progress=step, **changes)
        best = best_settings(table)
        if output:
            write_table(output / "cross_validation.csv", table)
            step = between(progress, 0.85, 1)
            model = rv.train(cases, method, preset=preset, progress=step, **changes | best)
            write_curves(model, output)
        if output and best:
            write_search(table, output / "search.png")
    show_table(table)
    if best:
        say("Best: " + " ".join(f"--set {name}={value}" for name, value in best.items()))
