"""``retinal-vessels measure``."""

from pathlib import Path
from typing import Annotated

import typer

from retinal_vessels.cli.console import note, progress_bar, say
from retinal_vessels.cli.options import DiscTable, OutputFolder, PixelSize, Unit
from retinal_vessels.measurement.settings import MeasureSettings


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
    pixel_size: PixelSize = None,
    unit: Unit = MeasureSettings.unit,
) -> None:
    """Measure vessel masks. NAME_kinds.png beside one gives its arteries (1) and veins (2)."""
    from retinal_vessels.batch.masks import MEASUREMENTS_FILE, measure_masks

    settings = MeasureSettings(pixel_size=pixel_size, unit=unit)
    with progress_bar() as progress:
        rows = measure_masks(masks, output, settings, fov=fov, discs=discs, progress=progress)
    failed = [row for row in rows if row["status"] != "ok"]
    for row in failed:
        note(f"{row['file']}: {row['message']}")
    say(
        f"{len(rows) - len(failed)} measured, {len(failed)} failed. "
        f"See {output / MEASUREMENTS_FILE}"
    )
    raise typer.Exit(1 if failed else 0)
