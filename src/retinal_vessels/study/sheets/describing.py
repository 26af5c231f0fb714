"""Giving a study's photographs the details that a sheet, their names or the disc table state."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from retinal_vessels.errors import InputError
from retinal_vessels.findings.details import SCALE, WHO_AND_WHEN, Details, details_of, known_name
from retinal_vessels.findings.edits import DISCS, NAMES, SHEET, TABLE
from retinal_vessels.findings.patterns import NamePattern
from retinal_vessels.findings.record import Record
from retinal_vessels.findings.values import JSON, Value
from retinal_vessels.io.cells import date_orders
from retinal_vessels.io.spreadsheets import Sheet, read_sheet
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.study.sheets.discs import DISC_COLUMNS, Circle, match_discs, read_discs
from retinal_vessels.study.sheets.matching import Files, known_by, listed, match_rows
from retinal_vessels.study.storage.ledger import Ledger

File = str | os.PathLike[str]
Edits = dict[str, dict[int, Any]]  # for each kind of edit, its value by the position of the file


class Described(NamedTuple):
    """The `values` of one kind of edit by the position of their file, and what did not fit."""

    values: dict[int, Any]
    remarks: list[str]


class Description:
    """What a user says of the photographs. It is read and checked before anything is changed."""

    def __init__(
        self,
        sheet: File | None = None,
        names: str | None = None,
        discs: File | None = None,
        settings: MeasureSettings | None = None,
    ) -> None:
        self._pattern = NamePattern(names) if names else None
        self._sheets = {SHEET: read_sheet(sheet)} if sheet else {}
        self._discs: dict[str, Circle] = {}
        self._remarks: list[str] = []
        if discs:
            self._discs = read_discs(Path(discs))
            self._add_scales_of(read_sheet(discs, DISC_COLUMNS))
        unit = (settings or MeasureSettings).unit
        self._details = {kind: details_of(one, unit=unit) for kind, one in self._sheets.items()}

    def __bool__(self) -> bool:
        return bool(self._pattern or self._sheets or self._discs)

    def of(self, inputs: Files, others: Files = ()) -> tuple[Edits, str]:
        """Return the edits for the `inputs` and then for a study's `others`, and a remark.

        Only a sheet's details reach the others, and they need no row.
        """
        edits: Edits = {}
        remarks = []
        if self._discs:
            other_names = [name for name, *_ in others]
            circles, unmatched = match_discs(self._discs, inputs, other_names)
            edits["disc"] = {position: list(circle) for position, circle in circles.items()}
            what = "These rows of the disc table match no file, and were not used"
            remarks.append(listed(what, unmatched))
        if self._pattern:
            edits[NAMES], unfit = described_by_names(self._pattern, inputs)
            remarks += unfit
        for kind, sheet in self._sheets.items():
            files = [*inputs, *others]
            edits[kind], unfit = described_by_sheet(sheet, self._details[kind], files, len(inputs))
            if kind == SHEET:
                remarks += unfit
        return edits, " ".join(filter(None, [*remarks, *self._remarks]))

    def _add_scales_of(self, discs: Sheet) -> None:
        names = {key: known_name(key) for key in discs.headings}
        if scales := {key: discs.headings[key] for key in names if names[key] in SCALE}:
            self._sheets[DISCS] = replace(discs, headings=scales)
        unused = [discs.headings[key] for key in names if names[key] in WHO_AND_WHEN]
        self._remarks.append(listed(f"These columns of {discs.name} count only in a sheet", unused))


def describe_study(ledger: Ledger, sheet: File | None, names: str | None) -> str:
    """Describe the photographs that a study has, and return a remark on what did not fit."""
    if not (description := Description(sheet, names)):
        raise InputError("Give a sheet, or a pattern for the names.")
    ledger.first.require_editable()
    slots = ledger.store.slots()
    edits, remark = description.of([known_by(slot.file, slot.place) for slot in slots])
    save_details(ledger, [slot.id for slot in slots], edits)
    return remark


def without_person(ledger: Ledger) -> str:
    """Name the photographs that have no person, in a study that was told of people."""
    store = ledger.store
    if not store.has_details():
        return ""
    table = store.table(["file", "person"])
    if "person" not in table.columns and not store.last_values(NAMES):
        return ""
    what = "These photographs have no person, and so no visit. Give --sheet or --names for them"
    return listed(what, list(table.texts("file")[table.texts("person") == ""]))


def save_details(ledger: Ledger, ids: Sequence[str], edits: Edits) -> None:
    """Log the edits that differ from those that the photographs were last given."""
    new: dict[str, dict[str, Value]] = defaultdict(dict)
    for kind, values in edits.items():
        last = ledger.store.last_values(kind)
        for position, value in values.items():
            if last.get(ids[position]) != value:
                new[ids[position]][kind] = Value.of(JSON, value)

    def with_details(record: Record) -> Record:
        for kind, value in new[record.id].items():
            record = record.edited(kind, value, source=TABLE)
        return record

    ledger.first.change_quietly(list(new), with_details)


def described_by_names(pattern: NamePattern, files: Files) -> Described:
    """Give the pattern to the files that it fits. No part of a name goes into the log."""
    readings = [pattern.readings(paths[-1]) for paths in files]
    fitting = {position: found[0] for position, found in enumerate(readings) if len(found) == 1}
    unfit, doubtful = (
        [paths[0] for paths, found in zip(files, readings, strict=True) if len(found) == count]
        for count in (0, 2)
    )
    remarks = [
        listed(f"These names do not fit {pattern.text}", unfit),
        listed(f"These names fit {pattern.text} in more than one way", doubtful),
    ]
    if files and not fitting:
        raise InputError(f"{' '.join(filter(None, remarks))} Change the pattern, or give a sheet.")
    orders = date_orders(parts.get("date", "") for parts in fitting.values())
    details = [pattern.details(p, orders, f"The name {files[n][0]}") for n, p in fitting.items()]
    remarks.append(_look_alikes(details))
    value = {"pattern": pattern.text, "dates": list(orders)}
    return Described(dict.fromkeys(fitting, value), [remark for remark in remarks if remark])


def described_by_sheet(
    sheet: Sheet, details: Sequence[Details], files: Files, inputs: int
) -> Described:
    """Give each file its row's `details`. Two rows that disagree about one file are refused."""
    named = [(row, one) for row, one in zip(sheet.rows, details, strict=True) if row.file]
    if not named:
        raise InputError(f"{sheet.name} lists no files. Add a row for each photograph.")
    positions = match_rows([row.file for row, _ in named], files, sheet.name)
    lines: dict[int, list[int]] = defaultdict(list)
    found: dict[int, Details] = {}
    unused = [f"line {row.line} (empty)" for row in sheet.rows if not row.file]
    disputed = set()
    for (row, one), position in zip(named, positions, strict=True):
        if position is None:
            unused.append(row.file)
            continue
        lines[position].append(row.line)
        if found.setdefault(position, one) != one:
            disputed.add(position)
    twice = {
        position: f"{files[position][0]} (lines {' and '.join(map(str, numbers))})"
        for position, numbers in lines.items()
        if len(numbers) > 1
    }
    without_row = [file[0] for position, file in enumerate(files[:inputs]) if position not in found]
    remarks = [
        listed(f"These files are in several rows of {sheet.name}", list(twice.values())),
        listed(f"These rows of {sheet.name} match no file, and were not used", unused),
        listed(f"These files have no row in {sheet.name}", without_row),
        _look_alikes(found.values()),
    ]
    if disputed:
        remarks[0] += " The rows disagree: keep one for each file."
        raise InputError(" ".join(filter(None, remarks)))
    return Described(found, [remark for remark in remarks if remark])


def _look_alikes(details: Iterable[Details]) -> str:
    """Name the people whose ids differ only in case or leading zeros, as 007 and 7 do."""
    spellings: dict[str, set[str]] = defaultdict(set)
    for person in filter(None, (one.get("person") for one in details)):
        spellings[re.sub(r"(?<!\d)0+(?=\d)", "", person.casefold())].add(person)
    alike = [" and ".join(sorted(names)) for names in spellings.values() if len(names) > 1]
    return listed("These ids look alike, and count as different people", alike)
