"""Deciding where each photograph's results go, and which are already there."""

import os
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from retinal_vessels.batch.discs import Discs, find_disc
from retinal_vessels.batch.inputs import Inputs, candidate_stems, find_photographs, is_result
from retinal_vessels.batch.job import Recipe
from retinal_vessels.batch.records import Record, read_records
from retinal_vessels.errors import InputError
from retinal_vessels.io.files import ZipMember, file_of, path_from
from retinal_vessels.io.results import result_paths


@dataclass(frozen=True)
class Plan:
    """`earlier` holds the folder's results for photographs that are not among these inputs."""

    to_do: list[Record]
    done: list[Record]
    earlier: list[Record]


def make_plan(
    inputs: Inputs, output: Path, recipe: Recipe, discs: Discs, *, overwrite: bool
) -> Plan:
    """Give each photograph a stem that is its own, and keeps being so in later runs."""
    known = {record.locate(output): record for record in read_records(output)}
    stems = {output / record.stem for record in known.values()}
    photographs = find_photographs(inputs, stems)
    if not photographs:
        raise InputError("No photographs were found. Check the folder or the pattern.")
    if not any(file_of(source).exists() for source in photographs):
        raise InputError(f"{next(iter(photographs))} does not exist. Check the path.")
    foreign = any(old.status == "ok" and old.recipe != recipe.key for old in known.values())
    moved = {old.file: source for source, old in known.items() if not file_of(source).exists()}
    taken = {record.stem.casefold() for record in known.values()}

    plan = Plan([], [], [])
    for source, name in photographs.items():
        old = known.pop(source, None) or known.pop(moved.get(str(name), ""), None)
        stem = old.stem if old else _free_stem(name, output, taken, overwrite=overwrite)
        member = source.member if isinstance(source, ZipMember) else None
        record = Record(str(name), stem, path_from(output, file_of(source)), member)
        if old and not overwrite and recipe.made(old, find_disc(discs, record.file)):
            old = replace(old, file=record.file, source=record.source)
            if old.is_current(output):
                plan.done.append(old)
                continue
        plan.to_do.append(record)

    others = [old for old in known.values() if old.status == "ok"]
    if any(old.recipe != recipe.key for old in others) or (
        foreign and not overwrite and not recipe.started_in(output)
    ):
        raise InputError(
            f"{output} holds results made with another model or other settings. Choose another "
            "folder, or segment all of its photographs again with overwrite."
        )
    plan.earlier.extend(
        old if recipe.made(old, find_disc(discs, old.file)) else _unmeasured(old)
        for old in others
        if old.is_current(output)
    )
    return plan


def _unmeasured(record: Record) -> Record:
    """Keep measurements made with other settings out of this run's table."""
    return replace(record, values={"vessel_share": record.values["vessel_share"]})


def _free_stem(name: PurePosixPath, output: Path, taken: set[str], *, overwrite: bool) -> str:
    def is_free(stem: str) -> bool:
        there = [path for path in result_paths(output / stem) if os.path.lexists(path)]
        return stem.casefold() not in taken and all(overwrite and is_result(p) for p in there)

    stem = next(filter(is_free, candidate_stems(name)))
    taken.add(stem.casefold())
    return stem
