"""Reading the results folders of release 0.1.0, which have a JSON file for each photograph."""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from retinal_vessels.analysis.corrections import as_correction
from retinal_vessels.analysis.running import AGAIN, inputs_of
from retinal_vessels.errors import InputError
from retinal_vessels.findings.edits import FILE, TABLE
from retinal_vessels.findings.names import Names
from retinal_vessels.findings.origin import Origin, file_digest
from retinal_vessels.findings.recipe import Recipe
from retinal_vessels.findings.record import Record, ResultFile, Run
from retinal_vessels.findings.serial import place_from_json, require_inside
from retinal_vessels.findings.steps import FINDINGS, STEPS, SUFFIXES
from retinal_vessels.findings.values import JSON, MASK, Value, digest_of
from retinal_vessels.io.files import file_stamp
from retinal_vessels.io.labels import read_mask
from retinal_vessels.io.results import read_probability
from retinal_vessels.legacy.earlier import (
    Earlier,
    chosen,
    sealed,
    with_outputs,
    with_settings_as_drafts,
)
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.photograph.settings import PhotographSettings

_VERSION = 1  # of every step in that release


def read_json_records(hidden: Path) -> Earlier:
    key, recipe = _folder_recipe(hidden.parent / "settings.json")

    def records() -> Iterator[Record]:
        names = Names()
        for path, old in _old_records(hidden):
            saved_place = {"relative": old["source"], "member": old["member"]}
            place = place_from_json(saved_place, str(hidden.parent))
            file = names.claim_file(old["file"], place)
            record = Record(file, Origin(place), recipe, stem=old["stem"])
            if old["status"] == "ok":
                yield _with_results(record, old, path, same_recipe=old["recipe"] == key)
            else:
                yield with_settings_as_drafts(replace(record, error=old["message"]))

    table = hidden.parent / "results.csv"
    tables = [file_digest(table)] if table.exists() else []
    return Earlier(sealed(records()), notes={"recipe": recipe.to_dict(), "own tables": tables})


def _old_records(hidden: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield the records by stem. As in that release, a damaged one is passed over."""
    found = []
    for path in hidden.glob("*/*.json"):
        with suppress(ValueError, KeyError, TypeError):
            stem = json.loads(path.read_bytes())["stem"]
            require_inside(stem)
            found.append((len(stem), stem, path))
    return ((path, json.loads(path.read_bytes())) for *_, path in sorted(found))


def _folder_recipe(path: Path) -> tuple[str, Recipe]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        saved = json.loads(path.read_bytes())
        settings = PhotographSettings.from_dict(saved["photograph_settings"])
        model = f"{saved['method']} {saved['model']}"
        return saved["recipe"], Recipe(model, saved["threshold"], saved["best"], settings)
    return "", Recipe()


def _with_results(record: Record, old: dict[str, Any], path: Path, *, same_recipe: bool) -> Record:
    values = dict(old["values"])
    shape, share = (values.pop("height"), values.pop("width")), values.pop("vessel_share")
    origin = replace(record.origin, stamp=old["stamp"], file_digest=old["digest"], shape=shape)
    record = _with_files(replace(record, origin=origin), old, path)
    maker = record.recipe.model if same_recipe else f"unknown {old['recipe']}"
    record = record.with_finding("vessels", maker=maker)
    found = {"remarks": {"problem": "", "doubt": old["message"]}, "vessel_share": share}
    steps = ["fov", "vessels", "share", "overlay"]
    settings, disc = _measuring(old["measuring"]) if old["measuring"] else (None, None)
    record = with_settings_as_drafts(
        replace(record, recipe=replace(record.recipe, measure=settings))
    )
    if disc:
        record = record.edited("disc", Value.of(JSON, list(disc)), source=TABLE)
    if settings:
        found["measurements"] = {**values, "calibre_source": "mask"}
        record = record.with_finding("measurements", maker=f"measure {_VERSION}")
        steps.append("measure")
    for name, value in found.items():
        record = record.with_finding(name, predicted=Value.of(JSON, value))
    runs = {name: Run(_VERSION, inputs_of(STEPS[name], record)) for name in steps}
    for name in ("fov", "vessels"):
        if not record[name].predicted:
            del runs[name]
    if "vessels" in runs and record.recipe.model and not same_recipe:  # an overwrite was cut short
        runs["vessels"] = runs["vessels"]._replace(version=AGAIN)
    runs["overlay"] = runs["overlay"]._replace(version=AGAIN)  # its thumbnail may show a name
    return _with_edited_masks(replace(record, runs=runs), path.parents[2])


def _with_edited_masks(record: Record, folder: Path) -> Record:
    """Take the masks that are no predictions as corrections. One that is unusable stays a file."""
    assert record.origin.shape
    for name in {"fov", "vessels"} - record.files.keys():
        with suppress(InputError):
            edit = as_correction(name, _path(folder, record, name), record.origin.shape)
            if edit != record[name].predicted:
                record = record.edited(name, edit, source=FILE)
    masks = (record[name].predicted for name in ("fov", "vessels"))
    return with_outputs(record, (mask.digest for mask in masks if mask))


def _path(folder: Path, record: Record, name: str) -> Path:
    return folder / f"{record.stem}{SUFFIXES[name]}"


def _with_files(record: Record, old: dict[str, Any], saved_at: Path) -> Record:
    """Take the files as predictions, but for masks that were edited."""
    folder, files = saved_at.parents[2], {}
    for name in ("probability", "overlay", "vessels", "fov"):
        path = _path(folder, record, name)
        if not (stamp := file_stamp(path)):
            continue
        digest = digest_of(whole := path.read_bytes())
        content = whole if FINDINGS[name].stored else None
        if name == "vessels" and not old["mask_digest"].startswith(digest):
            record = record.with_finding(name, predicted=_cut(record, folder))
        elif name != "fov" or not _fov_was_edited(path, record, old, saved_at):
            record = record.with_finding(
                name, predicted=Value(FINDINGS[name].codec, digest, content)
            )
            files[name] = ResultFile(digest, digest, stamp)
    return replace(record, files=files)


def _cut(record: Record, folder: Path) -> Value | None:
    """Return the mask that the model gave, from its probability."""
    with suppress(InputError):
        probability = read_probability(_path(folder, record, "probability"))
        return Value.of(MASK, probability >= record.recipe.threshold)
    return None


def _fov_was_edited(path: Path, record: Record, old: dict[str, Any], saved_at: Path) -> bool:
    """Tell from the share of vessel, since that release kept no digest of the field of view."""
    mask = record["vessels"].predicted
    if path.stat().st_mtime <= saved_at.stat().st_mtime or not mask:
        return False
    with suppress(InputError):
        share = np.count_nonzero(mask.get()) / (np.count_nonzero(read_mask(path)) or 1)
        return bool(abs(share - old["values"]["vessel_share"]) > 3e-5)
    return True


def _measuring(text: str) -> tuple[MeasureSettings, tuple[float, ...] | None]:
    """Read a text like ``MeasureSettings(pixel_size=None, ...) (y, x, radius)``."""
    call, _, disc = text.rpartition(") ")
    arguments: Any = ast.parse(f"{call})", mode="eval").body
    settings = {keyword.arg: ast.literal_eval(keyword.value) for keyword in arguments.keywords}
    return MeasureSettings.from_dict(chosen(settings)), ast.literal_eval(disc)
