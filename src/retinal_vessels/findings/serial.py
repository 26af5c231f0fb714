"""What was found in a photograph, as JSON. Values go by their digests, and edits lie apart."""

import ntpath
import os
from collections.abc import Callable, Mapping
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from retinal_vessels.findings.edits import edit_from_json, edit_to_json
from retinal_vessels.findings.origin import Origin, Place
from retinal_vessels.findings.recipe import Recipe
from retinal_vessels.findings.record import Finding, Record, ResultFile, Run
from retinal_vessels.findings.steps import FINDINGS
from retinal_vessels.findings.values import PACKED, Value
from retinal_vessels.io.files import path_from

Fetch = Callable[[str], bytes]  # a value's content, by its digest
_PLAIN = ("id", "key", "file", "stem", "error", "unusable_edit", "replaces_work")
_PLAIN_ORIGIN = ("stamp", "file_digest", "digest", "pixel_size", "spacing_problem", "laterality")


def stored_values(record: Record) -> dict[str, Value]:
    """Return, by digest, the values whose content must be kept with a record."""
    values = [found.predicted for name, found in record.findings.items() if FINDINGS[name].stored]
    values += [image for draft in record.drafts for image in draft.images.values()]
    return {value.digest: value for value in (*values, record.origin.pixels) if value}


def record_to_json(record: Record, folder: str) -> dict[str, Any]:
    """Describe a record that is kept in `folder`. Its recipe goes by its key."""
    origin = record.origin
    return {
        **{name: getattr(record, name) for name in _PLAIN},
        "origin": {
            **{name: getattr(origin, name) for name in _PLAIN_ORIGIN},
            "place": origin.place and _place_to_json(origin.place, folder),
            "pixels": _digest(origin.pixels),
            "shape": origin.shape,
            "labels": {role: _place_to_json(at, folder) for role, at in origin.labels.items()},
        },
        "recipe": record.recipe.key,
        "findings": {
            name: [_digest(found.predicted), found.maker, found.reason]
            for name, found in record.findings.items()
            if found.predicted or found.maker
        },
        "runs": record.runs,
        "files": record.files,
        "drafts": [edit_to_json(draft) for draft in record.drafts],
    }


def record_from_json(
    saved: Mapping[str, Any], folder: str, recipe: Callable[[str], Recipe], fetch: Fetch
) -> Record:
    """Return a record that has yet to be given its edits. Its drafts are all that it holds."""

    def value(name: str, digest: str) -> Value:
        finding = FINDINGS[name]
        return Value(finding.codec, digest, fetch if finding.stored else None)

    require_inside(saved["stem"])
    origin, pixels = saved["origin"], saved["origin"]["pixels"]
    return Record(
        **{name: saved[name] for name in _PLAIN},
        origin=Origin(
            **{name: origin[name] for name in _PLAIN_ORIGIN},
            place=origin["place"] and place_from_json(origin["place"], folder),
            pixels=Value(PACKED, pixels, fetch) if pixels else None,
            shape=origin["shape"] and (origin["shape"][0], origin["shape"][1]),
            labels={role: place_from_json(at, folder) for role, at in origin["labels"].items()},
        ),
        recipe=recipe(saved["recipe"]),
        findings={
            name: Finding(predicted and value(name, predicted), None, maker, reason)
            for name, (predicted, maker, reason) in saved["findings"].items()
            if name in FINDINGS
        },
        runs={step: Run(*run) for step, run in saved["runs"].items()},
        files={name: ResultFile(*file) for name, file in saved["files"].items()},
        edits=tuple(edit_from_json(draft, fetch) for draft in saved["drafts"]),
    )


def place_from_json(saved: Mapping[str, Any], folder: str) -> Place:
    path = os.path.normpath(os.path.join(folder, saved["relative"]))  # noqa: PTH118 (quicker)
    absolute = saved.get("absolute", path)
    moved = absolute != path and ntpath.basename(absolute) == ntpath.basename(path)
    return Place(path, saved["member"], absolute if moved else "")


def require_inside(stem: str) -> None:
    """Refuse a stem that would lead result files out of their folder."""
    if ".." in stem or stem.startswith(("/", "\\")) or ":" in stem:
        path = PureWindowsPath(stem) if os.name == "nt" else PurePosixPath(stem)
        if path.anchor or ".." in path.parts:
            raise ValueError("results outside their folder")


def _place_to_json(place: Place, folder: str) -> dict[str, Any]:
    return {
        "relative": path_from(folder, place.path),
        "absolute": place.elsewhere or place.path,
        "member": place.member,
    }


def _digest(value: Value | None) -> str | None:
    return value.digest if value else None
