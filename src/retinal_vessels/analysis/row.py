"""A record's row of the study table."""

from typing import Any

from retinal_vessels.errors import ImpossibleScale
from retinal_vessels.findings.columns import DECLARED, in_order
from retinal_vessels.findings.details import WHO_AND_WHEN
from retinal_vessels.findings.record import Record
from retinal_vessels.findings.steps import FINDINGS, STEPS, SUFFIXES
from retinal_vessels.io.files import path_from
from retinal_vessels.measurement.columns import without_numbers
from retinal_vessels.measurement.scale import Scale, find_scale, require_possible
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.quality.flaws import spoils, without_spoilt

NOT_MEASURED = "Not measured since its last change. Run segment again, or open the study to review."
_TEXT_DETAILS = (*WHO_AND_WHEN, "camera")
_EXPLAINED = [*(name for name, finding in FINDINGS.items() if finding.columns), "kinds"]


def row_of(record: Record, folder: str | None = None, scale: Scale | None = None) -> dict[str, Any]:
    """Return a row of plain values. Paths are given from the results `folder`, if there is one.

    Lengths are in the eye's own scale, unless another is given.
    """
    row = _bookkeeping(record, folder)
    if record.failure:
        return in_order(row)
    numbers, measured, remark = _numbers(record), record.get("measurements"), ""
    if record.recipe.measure and not measured:
        remark = NOT_MEASURED
    if measured and _needs_scale(record, measured):
        try:
            require_possible(_settings(record), measured)
        except ImpossibleScale as error:
            return in_order(row | {"status": "failed", "message": str(error)})
        scale = scale or scale_of_record(record, measured)
        numbers, remark = scale.applied(numbers, DECLARED) | scale.columns(), scale.doubt
        if scale.unit == "px" and record.origin.spacing_problem not in row["message"]:
            remark = record.origin.spacing_problem
    return in_order(row | numbers | {"message": f"{row['message']} {remark}".strip()})


def scale_of_record(record: Record, measured: dict[str, Any]) -> Scale:
    """Return the scale that an eye with these measurements has on its own."""
    axial_length = record.details.get("axial_length")
    return find_scale(_settings(record), measured, record.origin.pixel_size, axial_length)


def require_possible_scale(record: Record) -> None:
    """Refuse a pixel size that the eye's stored measurements show to be impossible."""
    require_possible(_settings(record), record.get("measurements") or {})


def findings_digest(record: Record) -> str:
    """Return a text that changes whenever a comparison with the eye would. Empty if unmeasured."""
    run = record.runs.get("measure")
    return f"{record.origin.digest[:12]}-{run.inputs}-{run.version}" if run else ""


def trunks_of(record: Record) -> list[list[Any]]:
    """Return the ``trunks`` finding, in pixels. It is empty where the row has no numbers."""
    is_withheld = record.failure or record.rejection or spoils(record.flaws, "avr")
    return [] if is_withheld else record.get("trunks") or []


def laterality_of_record(record: Record) -> str:
    """Return what the file says, or else the landmarks. If they disagree, a person must accept."""
    if record.side_conflict and not record.is_overruled:
        return ""
    return record.origin.laterality or record.side_seen


def _needs_scale(record: Record, measured: dict[str, Any]) -> bool:
    """Earlier releases stored scaled numbers, which stay unless another pixel size is given."""
    size = _settings(record).pixel_size
    is_new_size = isinstance(size, float) and size != measured.get("pixel_size", size)
    return measured.get("unit") == "px" or is_new_size


def _settings(record: Record) -> MeasureSettings:
    settings = record.recipe.measure or MeasureSettings()
    if own := record.details.get("pixel_size"):
        return settings.changed(pixel_size=own[0], unit=own[1])
    return settings


def _bookkeeping(record: Record, folder: str | None) -> dict[str, Any]:
    """Return what even a failed photograph has in its row."""
    place, quality = record.origin.place, record.quality
    row: dict[str, Any] = {
        "file": record.file,
        "status": record.status,
        "message": record.message,
        "mask": record.stem + SUFFIXES["vessels"] if record.stem and not record.failure else "",
        "source": path_from(folder, place.source_path) if place and folder else "",
        "review": record.review,
        "note": record.note,
        "corrected": ", ".join(record.corrected),
        **record.signature,
        "model": record["vessels"].maker,
        **(quality.columns() if quality else {}),
    }
    for name, value in record.details.items():
        if name != "pixel_size":  # which the scale gives, in the row's unit
            row[name] = "" if value is None and name in _TEXT_DETAILS else value
    return row


def _numbers(record: Record) -> dict[str, Any]:
    """Return what was found, in pixels, but for what the photograph's quality withholds."""
    height, width = record.origin.shape or (None, None)
    numbers = {"height": height, "width": width, "vessel_share": record.get("vessel_share")}
    measurements, rejection = record.get("measurements") or {}, record.rejection
    if measurements and rejection:
        measurements = without_numbers(measurements, rejection)
    numbers |= measurements
    if not record.recipe.measure:
        return numbers
    unknown = [name for name in _EXPLAINED if record[name].reason and not record[name].value]
    reasons = [f"{name}: {record[name].reason}" for name in unknown]
    numbers |= _declared(record) | _models(record)
    numbers["laterality"] = laterality_of_record(record)
    numbers["reason"] = "; ".join(filter(None, [*reasons, measurements.get("reason")]))
    return without_spoilt(numbers, record.flaws)


def _declared(record: Record) -> dict[str, Any]:
    """Return the columns that findings declare. A rejected eye keeps only places in its picture."""
    cells, is_rejected = {}, bool(record.rejection)
    for name, finding in FINDINGS.items():
        value = record.get(name) if finding.columns else None
        for position, column in enumerate(finding.columns):
            is_withheld = is_rejected and column.unit != "px"
            cells[column.name] = value[position] if value and not is_withheld else None
    return cells


def _models(record: Record) -> dict[str, Any]:
    """Name each model that users may choose, and the version of the measuring."""
    steps = (step for step in STEPS.values() if step.model)
    makers = {step.model: record[next(iter(step.gives))].maker for step in steps}
    version = record["measurements"].maker.partition(" ")[2]
    return makers | {"measure_version": int(version) if version else None}
