"""``retinal-vessels measure``."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from retinal_vessels.cli.console import note, progress_bar, say
from retinal_vessels.cli.options import add_measuring, add_output, given, measure_settings


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("masks", type=Path, nargs="+", metavar="MASK", help="Mask files, folders or patterns.")
    add_output(parser, required=True)
    add(
        "--fov",
        type=Path,
        help="The FOV mask of all. By default, NAME_fov.png beside NAME_vessels.png.",
    )
    add("--artery", help="The grey level or colour of the arteries, in masks that do not say.")
    add_measuring(parser)


def run(options: Namespace) -> int:
    """Write every table for each mask. A study's masks come with its findings and settings."""
    from retinal_vessels.study.masks import MEASUREMENTS_FILE, measure_masks

    settings = measure_settings(options)
    others = given(options, "fov", "discs", "artery", "overrule")
    with progress_bar() as progress:
        rows, remark = measure_masks(
            options.masks, options.output, settings, progress=progress, **others
        )
    for row in rows:
        if row["message"]:
            note(f"{row['file']}: {row['message']}")
    if remark:
        note(remark)
    failed = sum(row["status"] != "ok" for row in rows)
    say(f"{len(rows) - failed} measured, {failed} failed. See {options.output / MEASUREMENTS_FILE}")
    return 1 if failed else 0
