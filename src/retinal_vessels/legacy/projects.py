"""Reading projects of format 3, and of formats 1 and 2, which list drawings in place of records."""

import json
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from retinal_vessels.findings.checks import as_outlines
from retinal_vessels.findings.edits import Edit
from retinal_vessels.findings.names import Names
from retinal_vessels.findings.origin import Origin, Place, file_digest
from retinal_vessels.findings.outlines import Outline
from retinal_vessels.findings.recipe import Recipe
from retinal_vessels.findings.record import ACCEPTED, Record
from retinal_vessels.findings.serial import place_from_json
from retinal_vessels.findings.steps import FINDINGS
from retinal_vessels.findings.values import MASK, PACKED, Value, unpack_bytes
from retinal_vessels.io.files import source_name
from retinal_vessels.io.photographs import image_stem
from retinal_vessels.legacy.earlier import Earlier, sealed, with_settings_as_drafts
from retinal_vessels.legacy.mixed_records import read_records
from retinal_vessels.photograph.settings import PhotographSettings

_DRAWINGS = {"strokes": "strokes", "final": "vessels", "fov": "fov", "kinds": "kinds"}


def old_project(
    header: dict[str, Any], parts: dict[str, Any], path: Path
) -> tuple[list[Record], dict[str, list[Edit]]]:
    """Return the records, and the edits that belong to none of them."""
    if header["format_version"] < 3:
        return list(sealed(_drawn_records(header, parts, path))), {}

    def fetch(digest: str) -> bytes:
        return parts[f"values/{digest}.bin"]

    saved = ((record, fetch) for record in json.loads(parts["records.json"]))
    stored = (name for name in parts if name.startswith("models/"))
    own = {Path(name).stem.replace("-", " "): b"" for name in stored}
    earlier = read_records(saved, header["recipes"], str(path.parent), Earlier(models=own))
    return list(earlier.records), earlier.edits


def _drawn_records(header: dict[str, Any], parts: dict[str, Any], path: Path) -> list[Record]:
    recipe = Recipe(settings=PhotographSettings.from_dict(header["settings"]))
    names, records = Names(), []
    for index, saved in enumerate(header["entries"]):
        images = {
            name: unpack_bytes(
                parts[f"{index}/{name}.zst"], tuple(map(int, shape)), f"An image in {path.name}"
            )
            for name, shape in saved["shapes"].items()
        }
        origin = _origin(saved, images, str(path.parent))
        name = source_name(origin.place.source) if origin.place else str(saved["name"])
        file = names.claim_file(name, origin.place)
        record = with_settings_as_drafts(Record(file, origin, recipe))
        found: dict[str, Any] = {
            new: images[old] for old, new in _DRAWINGS.items() if old in images
        }
        if discs := as_outlines(saved.get("disc", ())):
            found["disc"] = _circle_of(discs[-1])
        if regions := as_outlines(saved.get("regions", ())):
            found["regions"] = regions
        for finding, drawn in found.items():
            codec = FINDINGS[finding].codec
            value = Value.of(codec, drawn > 0 if codec is MASK else drawn)
            record = record.edited(finding, value.compact())
        records.append(record.reviewed(ACCEPTED) if "final" in images else record)
    return records


def _circle_of(outline: Outline) -> list[float]:
    """Return the centre and mean radius of a shape."""
    kind, corners = outline[0], np.array(outline[1])
    y, x = corners.mean(axis=0)
    if kind == "ellipse":  # the corners are those of the box around it, which may be turned
        sides = np.hypot(*np.diff(corners[:3], axis=0).T)
    else:
        sides = np.ptp(corners, axis=0)
    return [float(y), float(x), float(sides.mean() / 2)]


def _origin(saved: dict[str, Any], images: dict[str, Any], folder: str) -> Origin:
    for file in saved["files"].values():
        if not image_stem(file["member"] or file["relative"]):
            raise ValueError("not an image file")
    places = {role: place_from_json(file, folder) for role, file in saved["files"].items()}
    origin = Origin(shape=next((image.shape[:2] for image in images.values()), None))
    if not places:
        return replace(origin, pixels=Value.of(PACKED, images["pixels"]).compact())
    place = places.pop("image_file")
    has_work = images or saved.get("disc") or saved.get("regions")
    return replace(origin, place=_original(place) if has_work else place, labels=places)


def _original(place: Place) -> Place:
    """Choose the file that the project was made with, if the one beside it now is another."""
    sources = place.sources()
    if len(sources) < 2 or file_digest(sources[0]) == file_digest(sources[1]):
        return place
    warnings.warn(
        f"The {source_name(sources[0])} beside this project is another photograph than the one "
        f"that it was made with, so {place.elsewhere} is used.",
        stacklevel=6,
    )
    return Place(place.elsewhere, place.member)
