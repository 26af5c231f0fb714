"""A record's row of the study table."""

from typing import Any

from retinal_vessels.anatomy.landmarks.api import laterality_of
from retinal_vessels.findings.record import Record
from retinal_vessels.findings.table import SUFFIXES
from retinal_vessels.io.files import path_from

NOT_MEASURED = "Not measured since its last change. Run segment again, or open the study to review."
_MAKERS = {"disc_model": "disc", "kinds_model": "artery_map"}


def row_of(record: Record, folder: str | None = None) -> dict[str, Any]:
    """Return a row of plain values. Paths are given from the results `folder`, if there is one."""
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
        "model": record["vessels"].maker,
        **(quality.columns() if (quality := record.quality) else {}),
        **record.values,
    }
    if ok and record.recipe.measure:
        row |= _anatomy(record, row.get("reason", ""))
        if not record["measurements"].value:
            row["message"] = f"{row['message']} {NOT_MEASURED}".strip()
    return row


def laterality_of_record(record: Record) -> str:
    """Return what the file says, or what corrected landmarks show, or what was predicted."""
    disc, fovea = record.get("disc"), record.get("fovea")
    if record.origin.laterality:
        return record.origin.laterality
    if disc and fovea and (record["disc"].correction or record["fovea"].correction):
        return laterality_of(disc[:2], fovea)
    return record.get("laterality") or ""


def _anatomy(record: Record, measuring_reason: str) -> dict[str, Any]:
    disc, fovea = record.get("disc") or [None] * 3, record.get("fovea") or [None] * 2
    unknown = [name for name in ("disc", "fovea", "kinds") if not record[name].value]
    reasons = [f"{name}: {record[name].reason}" for name in unknown if record[name].reason]
    return {
        "laterality": laterality_of_record(record),
        **dict(zip(("disc_y", "disc_x", "disc_radius"), disc, strict=True)),
        **dict(zip(("fovea_y", "fovea_x"), fovea, strict=True)),
        "reason": "; ".join(filter(None, [*reasons, measuring_reason])),
        **{column: record[name].maker for column, name in _MAKERS.items()},
        "measure_version": int(record["measurements"].maker.partition(" ")[2] or 0) or None,
    }
