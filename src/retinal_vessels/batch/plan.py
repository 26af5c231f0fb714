"""Deciding where each photograph's results go, and which are already there."""

import os
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from retinal_vessels.batch.discs import Discs, match_discs
from retinal_vessels.batch.inputs import Inputs, candidate_stems, find_photographs, is_result
from retinal_vessels.batch.job import Recipe
from retinal_vessels.batch.records import Record, digest_of, read_records
from retinal_vessels.errors import InputError
from retinal_vessels.io.files import ZipMember, file_of, path_from
from retinal_vessels.io.results import result_paths


@dataclass(frozen=True)
class Plan:
    """`earlier` holds the folder's results for photographs that are not among these inputs."""

    to_do: list[Record]
    done: list[Record]
    earlier: list[Record]
    discs: Discs
    labels: int


def make_plan(
    inputs: Inputs, output: Path, recipe: Recipe, discs: Discs, *, overwrite: bool
) -> Plan:
    """Give each photograph a stem that is its own, and keeps being so in later runs."""
    known = {record.locate(output): record for record in read_records(output)}
    photographs, labels = find_photographs(inputs, {output / old.stem for old in known.values()})
    if not photographs:
        raise InputError("No photographs were found. Check the folder or the pattern.")
    if not any(file_of(source).exists() for source in photographs):
        raise InputError(f"{next(iter(photographs))} does not exist. Check the path.")
    foreign = any(old.status == "ok" and old.recipe != recipe.key for old in known.values())
    lost = {(old.file, old.digest): at for at, old in known.items() if not file_of(at).exists()}
    lost_names = {name for name, _ in lost}
    taken = {record.stem.casefold() for record in known.values()}

    plan = Plan([], [], [], match_discs(discs, list(map(str, photographs.values()))), labels)
    for source, name in photographs.items():
        old, present = known.pop(source, None), file_of(source).exists()
        if old is None and present and str(name) in lost_names:  # perhaps it was moved
            moved_from = lost.get((str(name), digest_of(source))) or lost.get((str(name), ""), "")
            old = known.pop(moved_from, None)
        stem = old.stem if old else _free_stem(name, output, taken, overwrite=overwrite)
        member = source.member if isinstance(source, ZipMember) else None
        record = Record(str(name), stem, path_from(output, file_of(source)), member)
        if old and old.status == "ok":
            old = replace(old, file=record.file, source=record.source)
            if not present:  # its results could not be made again
                known[source] = old
                continue
            if (
                not overwrite
                and recipe.made(old, plan.discs.get(old.file))
                and old.is_current(output)
            ):
                plan.done.append(old)
                continue
            if not overwrite and (edited := old.edited_mask(output)):
                raise InputError(
                    f"{edited} has been edited, and would be replaced. Measure it with the measure "
                    "command, move it away, or overwrite it."
                )
        plan.to_do.append(record)

    others = [old for old in known.values() if old.status == "ok"]
    if any(old.recipe != recipe.key for old in others) or (
        foreign and not overwrite and not recipe.started_in(output)
    ):
        raise InputError(
            f"{output} holds results made with another model or other settings. Choose another "
            "folder, or segment all of its photographs again with overwrite."
        )
    measuring = str(recipe.measure or "")
    plan.earlier.extend(
        old if old.measuring.startswith(measuring) else _unmeasured(old)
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
