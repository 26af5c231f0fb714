"""``retinal-vessels segment``."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import retinal_vessels as rv
from retinal_vessels.cli.console import note, progress_bar, say
from retinal_vessels.cli.options import (
    add_grader,
    add_measuring,
    add_models,
    add_output,
    count,
    given,
    measure_settings,
)
from retinal_vessels.errors import InputError
from retinal_vessels.photograph.settings import PhotographSettings
from retinal_vessels.vessels.registry import DEFAULT_MODEL

if TYPE_CHECKING:
    from retinal_vessels.study.batch import BatchResult

_MOST_LISTED = 20
_AS_IN_RUN_BATCH = (
    *("threshold", "best", "discs", "sheet", "names", "disc_model", "kinds_model"),
    *("overrule", "workers", "scheduler", "overwrite", "grader"),
)


def add_arguments(parser: ArgumentParser) -> None:
    add, about = parser.add_argument, PhotographSettings.help
    add("inputs", type=Path, nargs="+", metavar="INPUT", help="Files, folders, zips or patterns.")
    add_output(parser, required=True)
    add(
        "--measure",
        action="store_true",
        help="Find the disc, fovea, arteries and veins, and measure.",
    )
    add_models(parser, "By default, the one that the folder has.")
    add("--threshold", type=float, help="Above 0.5 gives thinner vessels.")
    add("--best", action=BooleanOptionalAction, help="Average four flips: slower.")
    add("--diameter", type=float, help=about("diameter"))
    add("--vessels", metavar="auto|dark|bright", help=about("vessels"))
    add(
        "--sheet",
        type=Path,
        help="A CSV or Excel sheet with the column file, and any of person, eye, visit, date, "
        "camera, pixel_size, axial_length and your own.",
    )
    add("--names", help="The same from each file's path, as in {person}_{eye}_{visit}.")
    add("--workers", type=count, help="Processes to run. By default, one a core.")
    add("--scheduler", metavar="ADDRESS", help="Run on this dask scheduler's workers.")
    add("--overwrite", action="store_true", help="Do again what is done. Corrections are kept.")
    add_grader(parser)
    add_measuring(parser)


def run(options: Namespace) -> int:
    """Analyse photographs into a study's folder. Run it again to do whatever is stale."""
    scale = measure_settings(options)
    for_measuring = scale.given() | given(options, "discs", "disc_model", "kinds_model")
    if for_measuring and not options.measure:
        raise InputError(
            "--discs, --pixel-size, --disc-model, --kinds-model and the other options for "
            "measurements need --measure. Add that."
        )
    own = given(options, "diameter", "vessels")
    model = None
    if options.model or options.set:
        model = rv.load_model(options.model or DEFAULT_MODEL, **dict(options.set))
    with progress_bar() as progress:
        result = rv.run_batch(
            options.inputs,
            options.output,
            model,
            settings=PhotographSettings.from_dict(own) if own else None,
            measure=scale if options.measure else None,
            progress=progress,
            **given(options, *_AS_IN_RUN_BATCH),
        )
    _note_remarks(result)
    say(f"{str(result).removesuffix('.')}. See results.csv and report.html in {options.output}")
    return 1 if result.failed else 0


def _note_remarks(result: "BatchResult") -> None:
    from retinal_vessels.findings.record import MIX_UP, REJECTED

    doubtful = [r for r in result.records if r.status == "ok" and r.message]
    remarks = sorted([*result.failed, *doubtful], key=lambda record: MIX_UP not in record.message)
    for record in remarks[:_MOST_LISTED]:
        note(f"{record.file}: {record.message}")
    if len(remarks) > _MOST_LISTED:
        note(f"results.csv has the messages of {len(remarks) - _MOST_LISTED} more photographs.")
    if poor := sum(REJECTED in record.message for record in result.records):
        note(f"Rejected for their quality: {poor} of {len(result.records)} photographs.")
    if others := result.passed_over.get("files that are no images"):
        more = ", and more that the report names" if len(others) > _MOST_LISTED else ""
        note(f"These are in formats that are not read: {', '.join(others[:_MOST_LISTED])}{more}.")
