"""What the commands print. Results go to standard output, and everything else to standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from retinal_vessels.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

_PLAIN_REPORTS = 10


def say(text: str) -> None:
    print(_printable(text))


def note(text: str) -> None:
    print(_printable(text), file=sys.stderr)


def fail(text: str) -> None:
    note("Error: " + " ".join(text.splitlines()))


def show_table(table: "pd.DataFrame") -> None:
    """Print a table, with its protocol once underneath."""
    say(table.drop(columns="protocol").to_string(index=False, float_format="{:.4f}".format))
    for protocol in table["protocol"].unique():
        say(f"Protocol: {protocol}")


def _printable(text: str) -> str:
    """Escape what a file name could use to steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a callback that draws a bar on a terminal, and writes a few lines to a log."""
    if not sys.stderr.isatty():
        reported = 0

        def log(fraction: float, message: str) -> None:
            nonlocal reported
            if fraction < 1 and int(fraction * _PLAIN_REPORTS) > reported:
                reported = int(fraction * _PLAIN_REPORTS)
                note(f"{fraction:4.0%} {message}")

        yield log
        return

    from rich import progress as bars
    from rich.console import Console

    text = bars.TextColumn("{task.description}", markup=False)
    columns = bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeRemainingColumn(), text
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda done, message: bar.update(
            task, completed=done, description=_printable(message)
        )
