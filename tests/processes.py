"""Processes for tests, forked from one that has already imported the libraries.

Importing them takes longer than most tests' work. Nothing that a test has patched reaches such a
process. Tests of how a process starts use `subprocess`, and so do a command's own workers.
"""

import multiprocessing
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

_context = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
_context.set_forkserver_preload(
    [
        "retinal_vessels.study.batch",
        "retinal_vessels.anatomy.kinds.api",
        "retinal_vessels.measurement.api",
        "onnxruntime",
        "pandas",
        "skimage.filters",
        "skimage.morphology",
    ]
)


def quick_process(target, args=(), env=None, daemon=False):
    """Stands in for loky's process."""
    environment = {**os.environ, **(env or {})}
    return _context.Process(target=_run, args=(environment, target, args), daemon=daemon)


def run_command(arguments):
    """Run ``retinal-vessels``. Return its exit status, its output and its errors."""
    with TemporaryDirectory() as folder:
        output, errors = Path(folder, "output"), Path(folder, "errors")
        process = quick_process(_main, (arguments, output, errors))
        process.start()
        process.join()
        return process.exitcode, output.read_text("utf-8"), errors.read_text("utf-8")


def _run(environment, target, args):
    os.environ.clear()
    os.environ.update(environment)
    target(*args)


def _main(arguments, output, errors):
    from retinal_vessels.cli import main

    for stream, path in ((sys.stdout, output), (sys.stderr, errors)):
        with path.open("wb") as file:
            os.dup2(file.fileno(), stream.fileno())
        stream.reconfigure(encoding="utf-8")
    sys.argv[1:] = arguments
    main()
