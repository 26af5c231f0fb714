"""The ``retinal-vessels`` command. Each command imports the engine only once it runs."""

import sys
from io import TextIOWrapper

import typer

from retinal_vessels.cli import demo, evaluate, experiments, measure, segment, train
from retinal_vessels.cli.console import fail
from retinal_vessels.errors import InputError

app = typer.Typer(
    help="Segment and measure blood vessels in photographs of the retina. For research only.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    demo.view,
    segment.segment,
    train.train,
    evaluate.evaluate,
    measure.measure,
    experiments.cross_validate,
    experiments.papers,
):
    app.command()(command)


def main() -> None:
    """Run the command line. Exit status 2 is wrong usage, and 1 is work that failed."""
    if isinstance(sys.stdout, TextIOWrapper):  # on Windows, a redirected one is not UTF-8
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="retinal-vessels")
    except InputError as error:
        fail(str(error))
        sys.exit(2)
    except OSError as error:
        fail(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}")
        sys.exit(1)
