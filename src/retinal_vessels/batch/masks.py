"""Measuring many masks into one folder."""

from pathlib import Path
from typing import Any

from retinal_vessels.batch.discs import find_disc, read_discs
from retinal_vessels.batch.inputs import Inputs, candidate_stems, find_inputs, is_result
from retinal_vessels.errors import InputError
from retinal_vessels.io.files import Source, file_of
from retinal_vessels.io.labels import read_values
from retinal_vessels.io.photographs import image_stem
from retinal_vessels.io.results import SUFFIXES
from retinal_vessels.io.tables import write_csv, write_json, write_table
from retinal_vessels.measurement.api import measure
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.progress import Progress, silent, tracked

MEASUREMENTS_FILE = "measurements.csv"
_KINDS = "_kinds.png"


def measure_masks(
    inputs: Inputs,
    output: Path,
    settings: MeasureSettings,
    *,
    fov: Path | None = None,
    discs: Path | None = None,
    progress: Progress = silent,
) -> list[dict[str, Any]]:
    """Write each mask's tables, and one table with a row for each mask. Return those rows."""
    masks = [entry for entry in find_inputs(inputs).items() if not _is_companion(entry[0])]
    if not any(file_of(source).exists() for source, _ in masks):
        raise InputError("No masks were found. Check the paths.")
    circles = read_discs(discs) if discs else {}
    rows: list[dict[str, Any]] = []
    taken: set[str] = set()
    for source, name in tracked(masks, progress, "Measuring"):
        stem = next(stem for stem in candidate_stems(name) if stem.casefold() not in taken)
        taken.add(stem.casefold())
        try:
            kinds = _beside(source, _KINDS)
            measured = measure(
                source,
                fov=fov or _beside(source, "_fov.png"),
                disc=find_disc(circles, str(name)),
                kinds=read_values(kinds) if kinds else None,
                settings=settings,
            )
        except InputError as error:
            rows.append({"file": str(name), "status": "failed", "message": str(error)})
            continue
        for kind, table in measured.tables().items():
            write_table(output / f"{stem}_{kind}.csv", table)
        rows.append({"file": str(name), "status": "ok", "message": "", **measured.row()})
    write_csv(output / MEASUREMENTS_FILE, rows, list({name: 0 for row in rows for name in row}))
    write_json(output / "measure_settings.json", settings.to_dict())
    return rows


def _is_companion(source: Source) -> bool:
    """Say whether a file belongs to a mask, as its FOV does, and is not one itself."""
    if not isinstance(source, Path):
        return False
    return source.name.endswith((_KINDS, "_fov.png")) or (
        is_result(source) and not source.name.endswith(SUFFIXES[0])
    )


def _beside(mask: Source, suffix: str) -> Path | None:
    if not isinstance(mask, Path):
        return None
    path = mask.with_name((image_stem(mask.name) or mask.stem).removesuffix("_vessels") + suffix)
    return path if path.exists() else None
