"""A record's row of the study table."""

from typing import Any

from retinal_vessels.errors import ImpossibleScale
from retinal_vessels.findings.details import WHO_AND_WHEN
from retinal_vessels.findings.record import Record
from retinal_vessels.findings.steps import SUFFIXES
from retinal_vessels.io.files import path_from
from retinal_vessels.measurement.columns import in_order
from retinal_vessels.measurement.scale import Scale, find_scale, require_possible
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.quality.flaws import spoils, without_spoilt

NOT_MEASURED = "Not measured since its last change. Run segment again, or open the study to review."
_TEXT_DETAILS = (*WHO_AND_WHEN, "camera")
_MAKERS = {"disc_model": "disc", "kinds_model": "artery_map"}


def row_of(record: Record, folder: str | None = None, scale: Scale | None = None) -> dict[str, Any]:
    """Return a row of plain values. Paths are given from the results `folder`, if there is one.

    Lengths are in the eye's own scale, unless another is given.
    """
    place, ok = record.origin.place, record.status == "ok"
    row: dict[str, Any] = {
        "file": record.file,
        "status": record.status,
        "message": record.message,
        "mask": record.stem + SUFFIXES["vessels"] if record.stem and ok else "",
        "source": path_from(folder, place.source_path) if place and folder else "",
        "review": record.review,
        "note": record.note,
        "corrected": ", ".join(record.corrected),
        **record.signature,
        "model": record["vessels"].maker,
        **(quality.columns() if (quality := record.quality) else {}),
    }
    for name, value in record.details.items():
        if name != "pixel_size":  # which the scale gives, in the row's unit
            row[name] = "" if value is None and name in _TEXT_DETAILS else value
    values, measured, remark = record.values, record.get("measurements"), ""
    if ok and record.recipe.measure:
        values |= _anatomy(record, values.get("reason", ""))
        values = without_spoilt(values, flaws) if (flaws := record.flaws) else values
        remark = "" if measured else NOT_MEASURED
    if ok and measured and _needs_scale(record, measured):
        try:
            require_possible(_settings(record), measured)
        except ImpossibleScale as error:
            return in_order(row | {"status": "failed", "message": str(error)})
        scale = scale or scale_of_record(record, measured)
        values, remark = scale.applied(values) | scale.columns(), scale.doubt
        if scale.unit == "px" and record.origin.spacing_problem not in row["message"]:
            remark = record.origin.spacing_problem
    return in_order(row | values | {"message": f"{row['message']} {remark}".strip()})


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


def _anatomy(record: Record, measuring_reason: str) -> dict[str, Any]:
    disc, fovea = record.get("disc") or [None] * 3, record.get("fovea") or [None] * 2
    unknown = [name for name in ("disc", "fovea", "kinds") if not record[name].value]
    reasons = [f"{name}: {record[name].reason}" for name in unknown if record[name].reason]
    return {
        "laterality": laterality_of_record(record),
        **dict(zip(("disc_y", "disc_x", "disc_radius"), disc[:3], strict=True)),
        **dict(zip(("fovea_y", "fovea_x"), fovea, strict=True)),
        "reason": "; ".join(filter(None, [*reasons, measuring_reason])),
        **{column: record[name].maker for column, name in _MAKERS.items()},
        "measure_version": int(record["measurements"].maker.partition(" ")[2] or 0) or None,
    }
