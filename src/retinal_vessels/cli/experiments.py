"""``retinal-vessels cross-validate`` and ``retinal-vessels papers``."""

from pathlib import Path
from typing import Annotated, Any

import typer

import retinal_vessels as rv
from retinal_vessels.cli import options
from retinal_vessels.cli.console import progress_bar, say, show_table
from retinal_vessels.progress import between
from retinal_vessels.vessels.registry import DEFAULT_METHOD, DEFAULT_PRESET, find_method


def cross_validate(
    datasets: options.Datasets,
    method: Annotated[str, typer.Option(help="svm or gmm.")] = DEFAULT_METHOD,
    preset: options.Preset = DEFAULT_PRESET,
    changes: options.Changes = None,
    search: Annotated[
        bool, typer.Option("--search", help="Try values around C and the kernel's parameters.")
    ] = False,
    grid: Annotated[
        list[str] | None, typer.Option(metavar="NAME=[A,B]", help="Try these values of a setting.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", file_okay=False, help="A folder for the table and curves."),
    ] = None,
) -> None:
    """Score a GMM or SVM by 5-fold cross-validation, split by photograph."""
    from retinal_vessels.evaluation import plots
    from retinal_vessels.evaluation.papers import write_curves
    from retinal_vessels.evaluation.validation import best_settings, search_grid
    from retinal_vessels.io.tables import write_table

    changed = options.parse_changes(changes)
    settings: Any = find_method(method).preset(preset, **changed)
    tried = dict(search_grid(settings)) if search and method in ("svm", "gmm") else {}
    for name, values in options.parse_changes(grid).items():
        tried[name] = values if isinstance(values, list) else [values]
    cases = options.training_cases(datasets)
    with progress_bar() as progress:
        step = between(progress, 0, 0.85 if output else 1)
        table = rv.cross_validate(
            cases, method, preset=preset, grid=tried, progress=step, **changed
        )
        best = best_settings(table)
        if output:
            write_table(output / "cross_validation.csv", table)
            step = between(progress, 0.85, 1)
            write_curves(
                rv.train(cases, method, preset=preset, progress=step, **changed | best), output
            )
    show_table(table)
    if best:
        say("Best: " + " ".join(f"--set {name}={value}" for name, value in best.items()))
        if output:
            with plots.saved_figure(output / "search.png", table["protocol"][0]) as axes:
                plots.plot_search(axes, table)


def papers(
    dataset: Annotated[
        Path,
        typer.Argument(
            help="Labelled photographs. With no test folder, half are kept for testing."
        ),
    ],
    output: options.OutputFolder,
    test: Annotated[Path | None, typer.Option(help="Another data set to test on.")] = None,
) -> None:
    """Repeat both papers' experiments, and write their tables and figures."""
    from retinal_vessels.evaluation.papers import repeat_papers, split_for_testing

    if test:
        split = options.training_cases([dataset]), options.open_labelled(test).labelled()
    else:
        split = split_for_testing(options.open_labelled(dataset))
    with progress_bar() as progress:
        tables = repeat_papers(*split, output, progress)
    centrelines = tables["centrelines"]
    tables["centrelines"] = centrelines[centrelines["image"].str.startswith("mean of")]
    for name, table in tables.items():
        say(f"\n{name}.csv")
        show_table(table)
    say(f"\nTrained on {len(split[0])} photographs and tested on {len(split[1])}. See {output}")
