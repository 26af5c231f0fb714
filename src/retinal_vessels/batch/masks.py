"""Measuring many masks into one folder."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from retinal_vessels.batch.discs import match_discs, read_discs
from retinal_vessels.batch.inputs import Inputs, candidate_stems, find_inputs
from retinal_vessels.errors import InputError
from retinal_vessels.io.files import Source, ZipMember, file_of
from retinal_vessels.io.labels import read_values
from retinal_vessels.io.photographs import image_stem
from retinal_vessels.io.results import KINDS_SUFFIX, SUFFIXES
from retinal_vessels.io.tables import write_csv, write_json, write_table
from retinal_vessels.measurement.api import measure
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.progress import Progress, silent, tracked

MEASUREMENTS_FILE = "measurements.csv"
_COMPANIONS = (KINDS_SUFFIX, *SUFFIXES[1:])  # files that belong to a mask, and are not one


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
    found = find_inputs(inputs)
    masks = [entry for entry in found.items() if not entry[1].name.endswith(_COMPANIONS)]
    if not any(file_of(source).exists() for source, _ in masks):
        raise InputError("No masks were found. Check the paths.")
    circles = match_discs(read_discs(discs), [str(name) for _, name in masks]) if discs else {}
    rows: list[dict[str, Any]] = []
    taken: set[str] = set()
    for source, name in tracked(masks, progress, "Measuring"):
        stem = next(stem for stem in candidate_stems(name) if stem.casefold() not in taken)
        taken.add(stem.casefold())
        try:
            kinds = _beside(source, KINDS_SUFFIX, found)
            measured = measure(
                source,
                fov=fov or _beside(source, "_fov.png", found),
                disc=circles.get(str(name)),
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


def _beside(mask: Source, suffix: str, found: Collection[Source]) -> Source | None:
    whole = mask.member if isinstance(mask, ZipMember) else str(mask)
    name = (image_stem(whole) or whole).removesuffix("_vessels") + suffix
    if isinstance(mask, ZipMember):
        return member if (member := ZipMember(mask.archive, name)) in found else None
    return Path(name) if Path(name).exists() else None
