"""The ``retinal-vessels`` command.

Each command is a module with `add_arguments` and `run`, whose docstring is its help. `run` imports
the engine, so that ``--help`` is quick, and returns an exit status unless that is 0.
"""

import gc
import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper
from typing import NoReturn

from retinal_vessels.cli import (
    cross_validate,
    demo,
    evaluate,
    measure,
    papers,
    segment,
    train,
    view,
)
from retinal_vessels.cli.console import fail
from retinal_vessels.errors import InputError

_PURPOSE = "Segment and measure blood vessels in photographs of the retina. For research only."
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_COMMANDS = {
    "demo": demo,
    "view": view,
    "segment": segment,
    "train": train,
    "evaluate": evaluate,
    "measure": measure,
    "cross-validate": cross_validate,
    "papers": papers,
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help")


def main() -> None:
    """Run the command line. Exit status 2 is wrong usage, and 1 is work that failed."""
    if isinstance(sys.stdout, TextIOWrapper):  # on Windows, a redirected one is not UTF-8
        sys.stdout.reconfigure(errors="backslashreplace")
    if sys.argv[1:2] in (["segment"], ["measure"], ["evaluate"]):
        _start_quickly()
    try:
        status = run(sys.argv[1:])
    except InputError as error:
        fail(str(error))
        status = 2
    except OSError as error:
        fail(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}")
        status = 1
    except KeyboardInterrupt:
        status = 130
    gc.freeze()  # so that Python does not search the libraries for garbage on its way out
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run the command that the first argument names, and return its exit status."""
    program = _Parser(prog="retinal-vessels", description=_PURPOSE)
    commands = program.add_subparsers(dest="command", metavar="COMMAND")
    for name, module in _COMMANDS.items():
        purpose = module.run.__doc__
        commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
    if not arguments or arguments[0] not in _COMMANDS:
        program.parse_args(arguments)  # which answers --help, and refuses anything else
        program.print_help()
        return 2
    command, parser = _COMMANDS[arguments[0]], commands.choices[arguments[0]]
    command.add_arguments(parser)
    # Files may stand between the options. After "--", their names may start with a dash.
    parse = parser.parse_args if "--" in arguments else parser.parse_intermixed_args
    options = parse(arguments[1:])
    # From here, and not from deep inside other imports: where SciPy's loops straddle two blocks of
    # Python's call stack, each call maps and frees a block.
    import_module("scipy.ndimage")
    return command.run(options) or 0


def _start_quickly() -> None:
    """Spare a run on a few files what it does not need, since most of its time goes to imports."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the engine uses no more, and they spin
