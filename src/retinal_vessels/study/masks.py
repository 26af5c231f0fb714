"""Measuring many masks into one folder. Those of a study are measured as the study has them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from retinal_vessels.analysis.api import WITHOUT_PICTURES
from retinal_vessels.analysis.corrections import as_correction
from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.running import up_to_date
from retinal_vessels.analysis.table import SCALE_COLUMNS
from retinal_vessels.errors import InputError
from retinal_vessels.findings.details import Details
from retinal_vessels.findings.edits import DISCS, TABLE, is_repeated
from retinal_vessels.findings.names import Names
from retinal_vessels.findings.origin import Place
from retinal_vessels.findings.recipe import given_choices
from retinal_vessels.findings.steps import SUFFIXES
from retinal_vessels.findings.values import JSON, Value
from retinal_vessels.io.content import require_vessels
from retinal_vessels.io.files import Source, stamp_of
from retinal_vessels.io.labels import read_kinds, read_own_kinds, read_vessels
from retinal_vessels.io.photographs import image_stem
from retinal_vessels.io.tables import write_csv, write_json, write_table
from retinal_vessels.measurement.api import measure
from retinal_vessels.measurement.result import Measurements
from retinal_vessels.measurement.scale import Scale, find_scale
from retinal_vessels.measurement.settings import FROM_DISC, MeasureSettings
from retinal_vessels.progress import Progress, silent, tracked
from retinal_vessels.study.folder import is_study, open_ledger
from retinal_vessels.study.intake.inputs import Input, Inputs, find_inputs
from retinal_vessels.study.sheets.describing import Description
from retinal_vessels.study.sheets.discs import Circle
from retinal_vessels.study.sheets.matching import known_by
from retinal_vessels.study.storage.ledger import Ledger
from retinal_vessels.study.storage.result_files import path_of
from retinal_vessels.study.storage.rows import PackedRow, Table
from retinal_vessels.study.storage.slots import Slot

Row = dict[str, Any]
MEASUREMENTS_FILE = "measurements.csv"
_NO_MASKS = (".csv", ".html", ".json", ".jsonl", ".lock", ".sqlite", "readme.txt")
_COMPANIONS = tuple(suffix for name, suffix in SUFFIXES.items() if name != "vessels")


class _Owner(NamedTuple):
    ledger: Ledger
    slot: Slot


def measure_masks(
    inputs: Inputs,
    output: Path,
    settings: MeasureSettings | None = None,
    *,
    fov: Path | None = None,
    discs: Path | None = None,
    artery: str | None = None,
    overrule: bool = False,
    progress: Progress = silent,
) -> tuple[list[Row], str]:
    """Write each mask's tables, and one table with a row for each mask. No study is changed.

    Return those rows, and a remark on the files passed over and the discs that match no mask.
    """
    found, others = find_inputs(inputs)
    masks, strays = _sort_out(found)
    passed_over = _passed_over(others, strays)
    if not any(stamp_of(entry.place.path) for entry in masks):
        raise InputError(f"No masks were found. {passed_over or 'Check the paths.'}")
    owners, places = _owners_of(masks), {entry.place for entry in found}
    photographs = {entry: known_by(slot.file, slot.place) for entry, (_, slot) in owners.items()}
    paths = [known_by(*entry) + photographs.get(entry, []) for entry in masks]
    told, remark = Description(discs=discs, settings=settings).of(paths)
    circles, scales = told.get("disc", {}), told.get(DISCS, {})

    def measured(index: int, scale: Scale | None = None) -> tuple[Row, Measurements | None]:
        entry, disc, own = masks[index], circles.get(index), scales.get(index)
        row = {"file": entry.name, "status": "ok", "message": ""}
        try:
            if entry in owners:
                ledger, slot = owners[entry]
                eye = _analysed(ledger.eye(slot.id), settings, fov, disc, own, overrule=overrule)
                eye = replace(eye, camera_scale=scale)
                row = {**eye.row(), "file": entry.name, "photograph": eye.file}
                del row["mask"], row["source"]
                return row, eye.measurements
            found, sizes = _measured(entry, places, settings, fov, disc, own or {}, artery)
            found = replace(found, scale=scale or found.scale)
            return row | found.row() | sizes, found
        except InputError as error:
            return {**row, "status": "failed", "message": str(error)}, None

    cameras: Sequence[Scale | None] = [None] * len(masks)
    given = settings.given() if settings else {}
    if not (discs or fov or {"pixel_size", "disc_size"}.intersection(given)):
        cameras = _scales_in_studies([owners.get(entry) for entry in masks])
    elif len(masks) > 1 and (owners or given.get("pixel_size") == FROM_DISC):
        indices = tracked(range(len(masks)), progress, "Finding each camera's scale")
        cameras = _camera_scales([measured(index)[0] for index in indices])
    rows, names = [], Names()
    for index, entry in enumerate(tracked(masks, progress, "Measuring")):
        row, tables = measured(index, cameras[index])
        rows.append(row)
        if tables:
            stem = names.claim_stem(entry.name)
            for kind, table in tables.tables().items():
                write_table(output / f"{stem}_{kind}.csv", table)
    write_csv(output / MEASUREMENTS_FILE, rows, list({name: 0 for row in rows for name in row}))
    write_json(output / "measure_settings.json", (settings or MeasureSettings()).to_dict())
    return rows, " ".join(filter(None, (remark, passed_over)))


def _sort_out(found: list[Input]) -> tuple[list[Input], list[Input]]:
    """Return the masks, and the files that are named as another finding of a mask that is absent.

    Arteries and veins that stand alone are a mask themselves.
    """
    masks = [entry for entry in found if not entry.name.endswith(_COMPANIONS)]
    stems = {_stem_of(entry.name) for entry in masks}
    kinds = [entry for entry in found if entry.name.endswith(SUFFIXES["kinds"])]
    masks += [entry for entry in kinds if _stem_of(entry.name) not in stems]
    stems |= {_stem_of(entry.name) for entry in kinds}
    expected = {stem + suffix for stem in stems for suffix in _COMPANIONS}
    companions = [entry for entry in found if entry.name.endswith(_COMPANIONS)]
    return masks, [entry for entry in companions if entry.name not in expected]


def _stem_of(mask: str) -> str:
    """Return what the names of a mask's other findings start with."""
    if mask.endswith(SUFFIXES["kinds"]):
        return mask.removesuffix(SUFFIXES["kinds"])
    return (image_stem(mask) or mask).removesuffix("_vessels")


def _passed_over(others: list[Input], strays: list[Input]) -> str:
    """Name the files that are not measured, but for a study's tables, report and edits."""
    remarks = []
    if names := [other.name for other in others if not other.name.lower().endswith(_NO_MASKS)]:
        remarks.append(
            f"Passed over, as their formats are not read: {', '.join(names)}. Save masks as PNG."
        )
    if names := [stray.name for stray in strays]:
        remarks.append(
            f"Passed over, as their names say that they are no vessel masks: {', '.join(names)}. "
            "Rename any that is one."
        )
    return " ".join(remarks)


def _scales_in_studies(owners: list[_Owner | None]) -> list[Scale | None]:
    """Return the scale that each mask has from its camera's discs in its own study."""
    scales: dict[tuple[Ledger, str], Scale | None] = {}
    for ledger in {owner.ledger for owner in owners if owner}:
        table = ledger.store.table(SCALE_COLUMNS).finished()
        scales |= {(ledger, at): table.camera_scale(row) for row, at in enumerate(table.ids)}
    return [scales.get((owner.ledger, owner.slot.id)) if owner else None for owner in owners]


def _camera_scales(rows: list[Row]) -> list[Scale | None]:
    """Return each row's scale from the median disc of its camera, as a study's table has it."""
    table = Table.of([(row["file"], PackedRow.of(row)) for row in rows], SCALE_COLUMNS).finished()
    return [table.camera_scale(index) for index in range(len(rows))]


def _owners_of(masks: list[Input]) -> dict[Input, _Owner]:
    """Return the study and the photograph of each mask that belongs to one."""
    folders = {parent for entry in masks for parent in Path(entry.place.path).parents}
    owners = {}
    for ledger in map(open_ledger, filter(is_study, folders)):
        ledger.notice_edits()
        for slot in ledger.store.slots():
            owners[Path(path_of(ledger.folder, slot.stem, "vessels"))] = _Owner(ledger, slot)
    return {entry: owners[path] for entry in masks if (path := Path(entry.place.path)) in owners}


def _analysed(
    eye: Analysis,
    settings: MeasureSettings | None,
    fov: Path | None,
    disc: Circle | None,
    details: Details | None,
    *,
    overrule: bool,
) -> Analysis:
    record = eye.record
    if record.unusable_edit or not record.origin.shape:
        raise InputError(record.failure)
    choices = given_choices(None, settings or MeasureSettings(), overrule=overrule or None)
    record = replace(record, error="").with_choices(choices)
    if details:
        record = record.edited(DISCS, Value.of(JSON, details), source=TABLE)
    for name, given in (("fov", fov), ("disc", disc)):
        if value := as_correction(name, given, record.origin.shape or (0, 0)):
            tabled = record.edited(name, value, source=TABLE)
            record = record if is_repeated(tabled.edits[-1], record.edits) else tabled
    if eye.original:
        record = replace(record, origin=record.origin.seen(eye.original))
    # The mask is what is to be measured, so it is never found again.
    return up_to_date(eye.with_record(record), set(WITHOUT_PICTURES) - {"fov", "vessels"})


def _measured(
    entry: Input,
    places: set[Place],
    settings: MeasureSettings | None,
    fov: Path | None,
    disc: Circle | None,
    details: Details,
    artery: str | None,
) -> tuple[Measurements, Row]:
    """Measure a mask that is no study's. Also return its message, and its camera's columns."""
    mask, beside = read_vessels(entry.place.source), _beside(entry.place, "kinds", places)
    require_vessels(mask, entry.name)
    kinds, question = read_own_kinds(entry.place.source, artery)
    if beside and not entry.name.endswith(SUFFIXES["kinds"]):
        kinds, question = read_kinds(beside, artery=artery), ""
    if size := details.get("pixel_size"):
        settings = (settings or MeasureSettings()).changed(pixel_size=size[0], unit=size[1])
    found = measure(
        mask,
        fov=fov or _beside(entry.place, "fov", places),
        disc=disc,
        kinds=kinds,
        settings=settings,
    )
    scale = find_scale(
        found.settings, found.pixel_summary, axial_length=details.get("axial_length")
    )
    camera = {name: value for name, value in details.items() if name != "pixel_size"}
    about = {"message": question, "height": mask.shape[0], "width": mask.shape[1]}
    return replace(found, scale=scale), camera | about


def _beside(mask: Place, finding: str, places: set[Place]) -> Source | None:
    name = _stem_of(mask.member or mask.path) + SUFFIXES[finding]
    if mask.member:
        return member.source if (member := Place(mask.path, name)) in places else None
    return Path(name) if stamp_of(name) else None
