"""``retinal-vessels demo`` and ``retinal-vessels view``."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

import retinal_vessels as rv
from retinal_vessels.cli.console import note, say
from retinal_vessels.cli.options import Grader, OutputFolder
from retinal_vessels.errors import InputError


def demo(
    output: OutputFolder = Path("retinal-vessels-demo"),
    viewer: Annotated[bool, typer.Option(help="Open napari, if there is a display.")] = True,
) -> None:
    """Analyse the sample photograph, and show its results in napari."""
    from retinal_vessels.io.files import atomic_write
    from retinal_vessels.io.results import encode_png
    from retinal_vessels.sample import sample_photograph
    from retinal_vessels.study.folder import make_folder

    make_folder(output)
    sample, content = output / "sample.png", encode_png(sample_photograph())
    if sample.exists() and sample.read_bytes() != content:
        raise InputError(f"{output} has a sample.png of its own. Choose another folder.")
    with atomic_write(sample) as stream:
        stream.write(content)
    rv.run_batch(sample, output, measure=rv.MeasureSettings(), overwrite=True)
    say(f"Wrote {output / 'sample_overlay.jpg'}, with the masks, table and report beside it.")
    if viewer and (reason := _why_no_viewer()):
        note(reason)
    elif viewer:
        _open_viewer(output)


def view(
    path: Annotated[
        Path | None,
        typer.Argument(
            metavar="[PATH]", help="A results folder, photograph, folder, zip or project."
        ),
    ] = None,
    grader: Grader = None,
    reading: Annotated[
        str | None,
        typer.Option(help="Grade afresh under this name, without seeing other readings."),
    ] = None,
    masked: Annotated[
        bool, typer.Option("--masked", help="Hide a study's names and numbers, and shuffle it.")
    ] = False,
    sample: Annotated[
        int | None,
        typer.Option(min=1, help="List only so many of a study's eyes, drawn at random."),
    ] = None,
) -> None:
    """Open napari with the workflow panel."""
    if path and not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if masked or sample:
        from retinal_vessels.study.folder import is_study

        if not (path and is_study(path)):
            raise InputError("--masked and --sample need a results folder. Name one.")
    if reason := _why_no_viewer():
        raise InputError(reason)
    _open_viewer(path, grader=grader, reading=reading, masked=masked, sample=sample)


def _open_viewer(path: Path | None, **options: Any) -> None:
    from retinal_vessels.networks.runtime import import_onnxruntime

    import_onnxruntime()  # before Qt
    from retinal_vessels.plugin.launch import show_path

    show_path(path, **options)


def _why_no_viewer() -> str:
    if not find_spec("napari"):
        return "napari is not installed. Install with the 'gui' extra to use the viewer."
    if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        return "There is no display, so napari is not opened."
    return ""
