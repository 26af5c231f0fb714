"""``retinal-vessels segment``."""

from pathlib import Path
from typing import Annotated

import typer

import retinal_vessels as rv
from retinal_vessels.cli.console import note, progress_bar, say
from retinal_vessels.cli.options import (
    MODEL_HELP,
    DiscSize,
    DiscTable,
    EtdrsGrid,
    Grader,
    ModelChanges,
    OutputFolder,
    Overrule,
    PixelSize,
    Quadrants,
    Unit,
    measure_settings,
    parse_changes,
)
from retinal_vessels.errors import InputError
from retinal_vessels.photograph.settings import PhotographSettings
from retinal_vessels.vessels.registry import DEFAULT_MODEL
from retinal_vessels.vessels.segmentation import THRESHOLD

_MOST_LISTED = 20


def segment(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT...", readable=False, help="Files, folders, zips or patterns."
        ),
    ],
    output: OutputFolder,
    model: Annotated[
        str | None, typer.Option(help=f"{MODEL_HELP} By default, the one that the folder has.")
    ] = None,
    changes: ModelChanges = None,
    threshold: Annotated[
        float | None, typer.Option(help=f"Above {THRESHOLD} gives thinner vessels.")
    ] = None,
    best: Annotated[bool | None, typer.Option(help="Average four flips: slower.")] = None,
    diameter: Annotated[
        float | None, typer.Option(help=PhotographSettings.help("diameter"))
    ] = None,
    vessels: Annotated[
        str | None,
        typer.Option(metavar="auto|dark|bright", help=PhotographSettings.help("vessels")),
    ] = None,
    measure: Annotated[
        bool,
        typer.Option("--measure", help="Find the disc, fovea, arteries and veins, and measure."),
    ] = False,
    sheet: Annotated[
        Path | None,
        typer.Option(
            help="A CSV or Excel sheet with the column file, and any of person, eye, visit, date, "
            "camera, pixel_size, axial_length and your own."
        ),
    ] = None,
    names: Annotated[
        str | None,
        typer.Option(
            metavar="PATTERN", help="The same from each file's path, as in {person}_{eye}_{visit}."
        ),
    ] = None,
    discs: DiscTable = None,
    pixel_size: PixelSize = None,
    unit: Unit = None,
    disc_size: DiscSize = None,
    quadrants: Quadrants = None,
    etdrs_grid: EtdrsGrid = None,
    disc_model: Annotated[
        str | None, typer.Option(help="An .rvm file that finds the disc and fovea.")
    ] = None,
    kinds_model: Annotated[
        str | None, typer.Option(help="An .rvm file that tells arteries from veins.")
    ] = None,
    overrule: Overrule = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Processes to run. By default, one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this dask scheduler's workers.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Do again what is done. Corrections are kept.")
    ] = False,
    grader: Grader = None,
) -> None:
    """Analyse photographs into a study's folder. Run it again to do whatever is stale."""
    scale = measure_settings(
        pixel_size, unit, disc_size, quadrants=quadrants, etdrs_grid=etdrs_grid
    )
    if (discs or scale.given() or disc_model or kinds_model) and not measure:
        raise InputError(
            "--discs, --pixel-size, --disc-model, --kinds-model and the other options for "
            "measurements need --measure. Add that."
        )
    given = {"diameter": diameter, "vessels": vessels}
    own = {name: value for name, value in given.items() if value is not None}
    changed = parse_changes(changes)
    with progress_bar() as progress:
        result = rv.run_batch(
            inputs,
            output,
            rv.load_model(model or DEFAULT_MODEL, **changed) if model or changed else None,
            settings=PhotographSettings.from_dict(own) if own else None,
            threshold=threshold,
            best=best,
            measure=scale if measure else None,
            discs=discs,
            sheet=sheet,
            names=names,
            disc_model=disc_model,
            kinds_model=kinds_model,
            overrule=overrule,
            workers=workers,
            scheduler=scheduler,
            overwrite=overwrite,
            grader=grader,
            progress=progress,
        )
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
        note(f"These are no images: {', '.join(others[:_MOST_LISTED])}{more}.")
    say(f"{str(result).removesuffix('.')}. See results.csv and report.html in {output}")
    raise typer.Exit(1 if result.failed else 0)
