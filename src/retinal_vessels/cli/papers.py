"""``retinal-vessels papers``."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from retinal_vessels.cli.console import progress_bar, say, show_table
from retinal_vessels.cli.options import add_output


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", type=Path, help="Labelled photographs. With no test folder, half are tested on.")
    add_output(parser, required=True)
    add("--test", type=Path, help="Another data set to test on.")


def run(options: Namespace) -> None:
    """Repeat both papers' experiments, and write their tables and figures."""
    from retinal_vessels.cli.labelled import open_labelled, training_cases
    from retinal_vessels.evaluation.papers import repeat_papers, split_for_testing

    if options.test:
        training, test = training_cases([options.dataset]), open_labelled(options.test).labelled()
    else:
        training, test = split_for_testing(open_labelled(options.dataset))
    with progress_bar() as progress:
        tables = repeat_papers(training, test, options.output, progress)
    centrelines = tables["centrelines"]
    tables["centrelines"] = centrelines[centrelines["image"].str.startswith("mean of")]
    for name, table in tables.items():
        say(f"\n{name}.csv")
        show_table(table)
    say(f"\nTrained on {len(training)} photographs and tested on {len(test)}. See {options.output}")
