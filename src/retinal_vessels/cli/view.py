"""``retinal-vessels view``."""

import os
import sys
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from retinal_vessels.cli.options import add_grader, count, given
from retinal_vessels.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("path", type=Path, nargs="?", help="A results folder, photograph, folder, zip or project.")
    add_grader(parser)
    add("--reading", help="Grade afresh under this name, without seeing other readings.")
    add("--masked", action="store_true", help="Hide a study's names and numbers, and shuffle it.")
    add("--sample", type=count, help="List only so many of a study's eyes, drawn at random.")


def run(options: Namespace) -> None:
    """Open napari with the workflow panel."""
    path = options.path
    if path and not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if options.masked or options.sample:
        from retinal_vessels.study.folder import is_study

        if not (path and is_study(path)):
            raise InputError("--masked and --sample need a results folder. Name one.")
    if reason := why_no_viewer():
        raise InputError(reason)
    open_viewer(path, **given(options, "grader", "reading", "masked", "sample"))


def open_viewer(path: Path | None, **options: Any) -> None:
    from retinal_vessels.networks.runtime import import_onnxruntime

    import_onnxruntime()  # before Qt
    from retinal_vessels.plugin.launch import show_path

    show_path(path, **options)


def why_no_viewer() -> str:
    if not find_spec("napari"):
        return "napari is not installed. Install with the 'gui' extra to use the viewer."
    if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        return "There is no display, so napari is not opened."
    return ""
