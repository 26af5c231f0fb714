"""The ``.rvproj`` file: a study's edits and records, with values and models, in one zip."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.models import Models, name_of
from retinal_vessels.cache import Cache
from retinal_vessels.errors import InputError
from retinal_vessels.findings.edits import Edit, edit_from_line, edit_to_line
from retinal_vessels.findings.origin import file_digest
from retinal_vessels.findings.recipe import Recipe
from retinal_vessels.findings.record import Record
from retinal_vessels.findings.serial import record_from_json, record_to_json, stored_values
from retinal_vessels.findings.steps import STEPS
from retinal_vessels.io.archives import ArchiveFormat
from retinal_vessels.io.files import InMemory, atomic_write
from retinal_vessels.legacy.projects import old_project
from retinal_vessels.study.projects.project import Entry, Project
from retinal_vessels.vessels.registry import find_method, read_model

PROJECT_SUFFIX = ".rvproj"
PROJECT_FORMAT = ArchiveFormat("project", version=4, max_bytes=4 * 10**9)
_MODEL, _RECORDS, _LOG = "model.rvm", "records.json", "edits/project.jsonl"


def save_project(project: Project, path: str | os.PathLike[str]) -> None:
    """Write a project. Photographs that came from files are referred to, and others are stored.

    If somebody else has saved to the file since this project was read from it, that is refused.
    """
    path = Path(path).absolute()
    records = [_portable(entry.eye.record) for entry in project.entries]
    described = [record_to_json(record, str(path.parent)) for record in records]
    parts = {_RECORDS: json.dumps(described).encode(), **dict(_model_parts(project))}
    edits = {**project.earlier_edits, **{record.key: record.edits for record in records}}
    parts[_LOG] = b"".join(edit_to_line(key, e) for key in edits for e in edits[key] if e.id)
    for record in records:
        parts |= {f"values/{d}.bin": value.content for d, value in stored_values(record).items()}
    if sum(map(len, parts.values())) > PROJECT_FORMAT.max_bytes:
        raise InputError("The study is too large for a project file. Keep it as a results folder.")
    header = {name: getattr(project, name) for name in ("method", "preset", "changes")}
    header["recipes"] = {record.recipe.key: record.recipe.to_dict() for record in records}
    key = os.path.realpath(path)
    with atomic_write(path, durable=True) as stream:
        PROJECT_FORMAT.write(stream, header, parts)
        if key in project.seen and path.exists() and file_digest(path) != project.seen[key]:
            raise InputError(
                f"{path.name} has been saved by another window or program since it was opened. "
                "Save under another name, so that the work of both is kept."
            )
    project.seen[key] = file_digest(path)


def load_project(path: str | os.PathLike[str]) -> Project:
    """Read a project, even if it was moved with or without its photographs.

    A photograph refuses to be read if its file is not the one that the work was done on.
    """
    path = Path(path).absolute()
    with PROJECT_FORMAT.read(path) as (header, parts):
        seen = {os.path.realpath(path): file_digest(path)}
        find_method(header["method"]).preset(header["preset"], **header["changes"])
        model = read_model(InMemory(_MODEL, parts[_MODEL])) if _MODEL in parts else None
        is_new = header["format_version"] == PROJECT_FORMAT.version
        records, edits = (
            _records(header, parts, path) if is_new else old_project(header, parts, path)
        )
    stored = {name: part for name, part in parts.items() if name.startswith("models/")}
    models = Models([model] if model else [], lambda name: stored.get(_part_name(name)))
    cache = Cache()
    entries = (Entry(Analysis(r, r.origin.photograph(cache), models, cache)) for r in records)
    training = header["method"], header["preset"], header["changes"], model
    return Project(tuple(entries), *training, seen, edits)


def _portable(record: Record) -> Record:
    """Return a record without its result files, and without its small picture of the retina."""
    findings = {n: found for n, found in record.findings.items() if n not in STEPS["overlay"].gives}
    runs = {step: run for step, run in record.runs.items() if step != "overlay"}
    return replace(record, stem="", files={}, findings=findings, runs=runs)


def _records(
    header: dict[str, Any], parts: dict[str, Any], path: Path
) -> tuple[list[Record], dict[str, list[Edit]]]:
    """Return the records, and the edits that belong to none of them."""
    recipes = {key: Recipe.from_dict(saved) for key, saved in header["recipes"].items()}
    edits, records = defaultdict(list), []
    for line in parts[_LOG].splitlines():
        if not (found := edit_from_line(line)):
            raise ValueError("a damaged edit")
        edits[found[0]].append(found[1])
    for saved in json.loads(parts[_RECORDS]):
        record = record_from_json(
            saved, str(path.parent), recipes.__getitem__, lambda d: parts[f"values/{d}.bin"]
        )
        records.append(record.with_edits([*edits.pop(record.key, ()), *record.drafts]).compact())
    return records, dict(edits)


def _model_parts(project: Project) -> Iterator[tuple[str, bytes]]:
    written = set()
    if project.model:
        written.add(name_of(project.model))
        yield _MODEL, project.model.to_bytes()
    for entry in project.entries:
        names = set(entry.eye.record.recipe.models) - written
        written |= names
        for model in entry.eye.models.own(names):
            yield _part_name(name_of(model)), model.to_bytes()


def _part_name(model: str) -> str:
    return f"models/{model.replace(' ', '-')}.rvm"
