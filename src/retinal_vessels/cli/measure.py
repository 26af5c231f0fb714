"""``retinal-vessels measure``."""

from pathlib import Path
from typing import Annotated

import typer

from retinal_vessels.cli.console import note, progress_bar, say
from retinal_vessels.cli.options import (
    DiscSize,
    DiscTable,
    EtdrsGrid,
    OutputFolder,
    Overrule,
    PixelSize,
    Quadrants,
    Unit,
    measure_settings,
)


def measure(
    masks: Annotated[
        list[Path],
        typer.Argument(metavar="MASK...", readable=False, help="Mask files, folders or patterns."),
    ],
    output: OutputFolder,
    fov: Annotated[
        Path | None,
        typer.Option(help="The FOV mask of all. By default, NAME_fov.png beside NAME_vessels.png."),
    ] = None,
    discs: DiscTable = None,
    artery: Annotated[
        str | None,
        typer.Option(help="The grey level or colour of the arteries, in masks that do not say."),
    ] = None,
    pixel_size: PixelSize = None,
    unit: Unit = None,
    disc_size: DiscSize = None,
    quadrants: Quadrants = None,
    etdrs_grid: EtdrsGrid = None,
    overrule: Overrule = None,
) -> None:
    """Write every table for each mask. A study's masks come with its findings and settings."""
    from retinal_vessels.study.masks import MEASUREMENTS_FILE, measure_masks

    settings = measure_settings(
        pixel_size, unit, disc_size, quadrants=quadrants, etdrs_grid=etdrs_grid
    )
    with progress_bar() as progress:
        rows, remark = measure_masks(
            masks,
            output,
            settings,
            fov=fov,
            discs=discs,
            artery=artery,
            overrule=bool(overrule),
            progress=progress,
        )
    failed = [row for row in rows if row["status"] != "ok"]
    for row in rows:
        if row["message"]:
            note(f"{row['file']}: {row['message']}")
    if remark:
        note(remark)
    say(
        f"{len(rows) - len(failed)} measured, {len(failed)} failed. "
        f"See {output / MEASUREMENTS_FILE}"
    )
    raise typer.Exit(1 if failed else 0)
