"""``retinal-vessels segment``."""

from pathlib import Path
from typing import Annotated

import typer

import retinal_vessels as rv
from retinal_vessels.cli.console import note, progress_bar, say
from retinal_vessels.cli.options import (
    MODEL_HELP,
    DiscTable,
    ModelChanges,
    OutputFolder,
    PixelSize,
    Unit,
    parse_changes,
)
from retinal_vessels.errors import InputError
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.methods.registry import DEFAULT_MODEL
from retinal_vessels.preprocess.settings import PhotographSettings
from retinal_vessels.segmentation import THRESHOLD

_MOST_LISTED = 20


def segment(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT...", readable=False, help="Files, folders, zips or patterns."
        ),
    ],
    output: OutputFolder,
    model: Annotated[str, typer.Option(help=MODEL_HELP)] = DEFAULT_MODEL,
    changes: ModelChanges = None,
    threshold: Annotated[
        float, typer.Option(help="A higher one gives thinner vessels.")
    ] = THRESHOLD,
    best: Annotated[bool, typer.Option("--best", help="Average four flips: slower.")] = False,
    diameter: Annotated[
        float | None, typer.Option(help=PhotographSettings.help("diameter"))
    ] = None,
    vessels: Annotated[
        str, typer.Option(metavar="auto|dark|bright", help=PhotographSettings.help("vessels"))
    ] = PhotographSettings.vessels,
    measure: Annotated[
        bool, typer.Option("--measure", help="Add measurements to each row of results.csv.")
    ] = False,
    discs: DiscTable = None,
    pixel_size: PixelSize = None,
    unit: Unit = MeasureSettings.unit,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Processes to run. By default, one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this dask scheduler's workers.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Segment again what is already done.")
    ] = False,
) -> None:
    """Segment photographs into a folder. Run it again to finish an interrupted batch."""
    if (discs or pixel_size) and not measure:
        raise InputError("--discs and --pixel-size are for measurements. Add --measure.")
    with progress_bar() as progress:
        result = rv.run_batch(
            inputs,
            output,
            rv.load_model(model, **parse_changes(changes)),
            settings=PhotographSettings.from_dict({"diameter": diameter, "vessels": vessels}),
            threshold=threshold,
            best=best,
            measure=MeasureSettings(pixel_size=pixel_size, unit=unit) if measure else None,
            discs=discs,
            workers=workers,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=progress,
        )
    remarks = [*result.failed, *(r for r in result.records if r.status == "ok" and r.message)]
    for record in remarks[:_MOST_LISTED]:
        note(f"{record.file}: {record.message}")
    say(f"{result}. See results.csv and report.html in {output}")
    raise typer.Exit(1 if result.failed else 0)
