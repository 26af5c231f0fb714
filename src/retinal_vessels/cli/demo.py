"""``retinal-vessels demo``."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace

import retinal_vessels as rv
from retinal_vessels.cli.console import note, say
from retinal_vessels.cli.options import add_output
from retinal_vessels.cli.view import open_viewer, why_no_viewer
from retinal_vessels.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add_output(parser, "The folder to write to (%(default)s).", default="retinal-vessels-demo")
    help = "Open napari, if there is a display."
    parser.add_argument("--viewer", action=BooleanOptionalAction, default=True, help=help)


def run(options: Namespace) -> None:
    """Analyse the sample photograph, and show its results in napari."""
    from retinal_vessels.io.files import atomic_write
    from retinal_vessels.io.results import encode_png
    from retinal_vessels.sample import sample_photograph
    from retinal_vessels.study.folder import make_folder

    output = options.output
    make_folder(output)
    sample, content = output / "sample.png", encode_png(sample_photograph())
    if sample.exists() and sample.read_bytes() != content:
        raise InputError(f"{output} has a sample.png of its own. Choose another folder.")
    with atomic_write(sample) as stream:
        stream.write(content)
    rv.run_batch(sample, output, measure=rv.MeasureSettings(), overwrite=True)
    say(f"Wrote {output / 'sample_overlay.jpg'}, with the masks, table and report beside it.")
    if options.viewer and (reason := why_no_viewer()):
        note(reason)
    elif options.viewer:
        open_viewer(output)
