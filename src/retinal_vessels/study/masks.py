"""Measuring many masks into one folder. Those of a study are measured as the study has them."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from retinal_vessels.analysis.api import WITHOUT_PICTURES
from retinal_vessels.analysis.corrections import as_correction
from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.running import up_to_date
from retinal_vessels.errors import InputError
from retinal_vessels.findings.edits import TABLE, is_repeated
from retinal_vessels.findings.names import Names
from retinal_vessels.findings.origin import Place
from retinal_vessels.findings.recipe import given_choices
from retinal_vessels.findings.table import SUFFIXES
from retinal_vessels.io.content import require_vessels
from retinal_vessels.io.files import Source, stamp_of
from retinal_vessels.io.labels import read_kinds, read_values, read_vessels
from retinal_vessels.io.photographs import image_stem
from retinal_vessels.io.tables import write_csv, write_json, write_table
from retinal_vessels.measurement.api import measure
from retinal_vessels.measurement.result import Measurements
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.progress import Progress, silent, tracked
from retinal_vessels.study.batch import known_by
from retinal_vessels.study.discs import Circle, match_discs, read_discs
from retinal_vessels.study.folder import is_study, open_ledger
from retinal_vessels.study.inputs import Input, Inputs, find_inputs
from retinal_vessels.study.ledger import Ledger
from retinal_vessels.study.result_files import path_of

MEASUREMENTS_FILE = "measurements.csv"
_COMPANIONS = tuple(suffix for name, suffix in SUFFIXES.items() if name != "vessels")


def measure_masks(
    inputs: Inputs,
    output: Path,
    settings: MeasureSettings | None = None,
    *,
    fov: Path | None = None,
    discs: Path | None = None,
    overrule: bool = False,
    progress: Progress = silent,
) -> tuple[list[dict[str, Any]], str]:
    """Write each mask's tables, and one table with a row for each mask. No study is changed.

    Return those rows, and a remark on the rows of the disc table that match no mask.
    """
    found, _ = find_inputs(inputs)
    masks = [entry for entry in found if not entry.name.endswith(_COMPANIONS)]
    if not any(stamp_of(entry.place.path) for entry in masks):
        raise InputError("No masks were found. Check the paths.")
    owners, places = _records_of(masks), {entry.place for entry in found}
    paths = [known_by(entry) + _photograph_paths(owners.get(entry)) for entry in masks]
    matched = match_discs(read_discs(discs) if discs else {}, paths)
    rows: list[dict[str, Any]] = []
    names = Names()
    for index, entry in enumerate(tracked(masks, progress, "Measuring")):
        row, disc = {"file": entry.name, "status": "ok", "message": ""}, matched.circles.get(index)
        try:
            if entry in owners:
                ledger, record_id = owners[entry]
                eye = _analysed(ledger.eye(record_id), settings, fov, disc, overrule=overrule)
                measured, own = eye.measurements, eye.row()
                row = {**own, "file": entry.name, "photograph": own["file"]}
                del row["mask"], row["source"]
            else:
                measured = _measured(entry, places, settings, fov, disc)
                row |= measured.row()
        except InputError as error:
            rows.append({**row, "status": "failed", "message": str(error)})
            continue
        stem = names.claim_stem(entry.name)
        for kind, table in measured.tables().items():
            write_table(output / f"{stem}_{kind}.csv", table)
        rows.append(row)
    write_csv(output / MEASUREMENTS_FILE, rows, list({name: 0 for row in rows for name in row}))
    write_json(output / "measure_settings.json", (settings or MeasureSettings()).to_dict())
    return rows, matched.remark


def _records_of(masks: list[Input]) -> dict[Input, tuple[Ledger, str]]:
    """Return the study and the record of each mask that belongs to one."""
    folders = {parent for entry in masks for parent in Path(entry.place.path).parents}
    records = {}
    for ledger in map(open_ledger, filter(is_study, folders)):
        ledger.notice_edits()
        for slot in ledger.store.slots():
            records[Path(path_of(ledger.folder, slot.stem, "vessels"))] = ledger, slot.id
    return {entry: records[path] for entry in masks if (path := Path(entry.place.path)) in records}


def _photograph_paths(owner: tuple[Ledger, str] | None) -> list[str]:
    record = owner[0].store.record(owner[1]) if owner else None
    return (
        known_by(Input(record.file, record.origin.place)) if record and record.origin.place else []
    )


def _analysed(
    eye: Analysis,
    settings: MeasureSettings | None,
    fov: Path | None,
    disc: Circle | None,
    *,
    overrule: bool,
) -> Analysis:
    record = eye.record
    if record.unusable_edit or not record.origin.shape:
        raise InputError(record.failure)
    choices = given_choices(None, settings or MeasureSettings(), overrule=overrule or None)
    record = replace(record, error="").with_choices(choices)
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
) -> Measurements:
    mask, kinds = read_vessels(entry.place.source), _beside(entry.place, "kinds", places)
    require_vessels(mask, entry.name)
    if kinds is None and read_values(entry.place.source).ndim == 3:
        with suppress(InputError):  # a mask in red and blue gives its own arteries and veins
            read_kinds(entry.place.source)
            kinds = entry.place.source
    return measure(
        mask,
        fov=fov or _beside(entry.place, "fov", places),
        disc=disc,
        kinds=kinds,
        settings=settings,
    )


def _beside(mask: Place, finding: str, places: set[Place]) -> Source | None:
    whole = mask.member or mask.path
    name = (image_stem(whole) or whole).removesuffix("_vessels") + SUFFIXES[finding]
    if mask.member:
        return member.source if (member := Place(mask.path, name)) in places else None
    return Path(name) if stamp_of(name) else None
