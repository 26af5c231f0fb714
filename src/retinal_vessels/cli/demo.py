"""``retinal-vessels demo`` and ``retinal-vessels view``."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

import retinal_vessels as rv
from retinal_vessels.cli.console import note, say
from retinal_vessels.cli.options import OutputFolder
from retinal_vessels.errors import InputError


def demo(
    output: OutputFolder = Path("retinal-vessels-demo"),
    viewer: Annotated[bool, typer.Option(help="Open napari, if there is a display.")] = True,
) -> None:
    """Segment the sample photograph, write its overlay, and show it in napari."""
    from retinal_vessels.io.results import overlay, result_paths, write_result
    from retinal_vessels.sample import sample_photograph

    image = sample_photograph()
    result = rv.segment(image)
    write_result(
        output / "sample",
        result.mask,
        result.probability,
        result.fov,
        overlay(image, result.mask, result.fov),
    )
    say(f"Wrote {result_paths(output / 'sample')[-1]}, with the mask and probability beside it.")
    if viewer and (reason := _why_no_viewer()):
        note(reason)
    elif viewer:
        from retinal_vessels.plugin.launch import show_sample

        show_sample(image, result)


def view(
    path: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE_OR_DATASET]", help="A photograph, folder, zip or project."),
    ] = None,
) -> None:
    """Open napari with the workflow panel."""
    if path and not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if reason := _why_no_viewer():
        raise InputError(reason)
    from retinal_vessels.plugin.launch import show_path

    show_path(path)


def _why_no_viewer() -> str:
    if not find_spec("napari"):
        return "napari is not installed. Install with the 'gui' extra to use the viewer."
    if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        return "There is no display, so napari is not opened."
    return ""
