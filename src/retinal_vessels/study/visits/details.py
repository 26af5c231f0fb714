"""A photograph's details: its person, eye, visit and scale, and the user's own columns."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from retinal_vessels.errors import InputError
from retinal_vessels.io.cells import Cell, as_dates, as_number, as_side, as_text, is_blank
from retinal_vessels.io.naming import composed
from retinal_vessels.io.spreadsheets import Sheet
from retinal_vessels.study.visits.matching import Files, listed, match_rows

Details = dict[str, Any]
WHO_AND_WHEN = ("person", "eye", "visit", "date")
SCALE = ("camera", "pixel_size", "axial_length")
_AXIAL_LENGTHS = (14, 40)  # mm, from a premature baby's eye to the most myopic
_UNITS = {"pixel_size": ("µm", "μm", "um", "micron", "microns"), "axial_length": ("mm",)}
_WITH_UNIT = re.compile(
    r"(pixel_size|axial_length)_?(?:in_)?[(\[]?([^\W\d_]+)(?:/px|/pixel)?[)\]]?"
)
_LENGTHS = ("nm", "mm", "cm", "m", *_UNITS["pixel_size"])
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})([.,]\d+)?")  # so 007 and +44 stay text


@dataclass(frozen=True)
class Described:
    """The `details` by the position of their file, and `remarks` on what did not fit."""

    details: dict[int, Details] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)


def details_of(sheet: Sheet) -> list[Details]:
    """Return what each row says. An empty cell gives None."""
    columns: dict[str, Sequence[Any]] = {}
    names = {key: _known_name(key, sheet) for key in sheet.headings}
    places = [row.where for row in sheet.rows]
    decimal = sheet.decimal_mark(key for key, name in names.items() if name in _UNITS)
    for key, name in names.items():
        cells = [row.cells.get(key, "") for row in sheet.rows]
        if name in columns:
            raise InputError(f"{sheet.name} has two columns for {name}. Keep one.")
        if name == "date":
            columns[name] = [day and day.isoformat() for day in as_dates(cells, places)]
        elif name == "eye":
            columns[name] = list(map(as_side, cells, places))
        elif name in _UNITS:
            columns[name] = [
                _length(name, *one, decimal) for one in zip(cells, places, strict=True)
            ]
        elif name:
            columns[name] = _labels(cells)
        else:
            columns[sheet.headings[key]] = _own_values(cells, sheet.decimal_mark([key]))
    return [{name: values[row] for name, values in columns.items()} for row in range(len(places))]


def described_by_sheet(sheet: Sheet, details: Sequence[Details], files: Files) -> Described:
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
    without_row = [file[0] for position, file in enumerate(files) if position not in found]
    remarks = [
        listed(f"These files are in several rows of {sheet.name}", list(twice.values())),
        listed(f"These rows of {sheet.name} match no file, and were not used", unused),
        listed(f"These files have no row in {sheet.name}", without_row),
        listed("These ids look alike, and count as different people", _look_alikes(found.values())),
    ]
    if disputed:
        remarks[0] += " The rows disagree: keep one for each file."
        raise InputError(" ".join(filter(None, remarks)))
    return Described(found, [remark for remark in remarks if remark])


def _known_name(key: str, sheet: Sheet) -> str:
    """Return the detail that a heading such as `Axial length (mm)` stands for, or ""."""
    if (match := _WITH_UNIT.fullmatch(key)) and match[2] in _LENGTHS:
        if match[2] not in _UNITS[match[1]]:
            raise InputError(
                f"{sheet.name} has the column {sheet.headings[key]!r}. Give those lengths in "
                f"{_UNITS[match[1]][0]}, under the heading {match[1]}."
            )
        return match[1]
    return key if key in (*WHO_AND_WHEN, *SCALE) else ""


def _length(name: str, cell: Cell, where: str, decimal: str) -> float | None:
    length = as_number(cell, decimal, where)
    if length is None:
        return None
    if name == "axial_length" and not _AXIAL_LENGTHS[0] <= length <= _AXIAL_LENGTHS[1]:
        raise InputError(
            f"{where} has an axial length of {length:g}, and a human eye's is about 24 mm. "
            "Give it in mm, or leave it empty if it is not known."
        )
    if length <= 0:
        raise InputError(
            f"{where} has a pixel size of {length:g}. Leave it empty if it is not known."
        )
    return length


def _labels(cells: Sequence[Cell]) -> list[str | None]:
    """Return names as they were written, but for what no reader of the sheet could see."""
    spaced = (" ".join(composed(as_text(cell)).split()) for cell in cells)
    texts = ["".join(filter(str.isprintable, text)) for text in spaced]
    # pandas writes the whole numbers of a column with gaps as 1.0 and 2.0.
    if all(is_blank(text) or re.fullmatch(r"\d+\.0", text) for text in texts):
        texts = [text.removesuffix(".0") for text in texts]
    return [None if is_blank(text) else text for text in texts]


def _look_alikes(details: Iterable[Details]) -> list[str]:
    """Return the people whose ids differ only in case or leading zeros, as 007 and 7 do."""
    spellings: dict[str, set[str]] = defaultdict(set)
    for person in filter(None, (one.get("person") for one in details)):
        spellings[re.sub(r"(?<!\d)0+(?=\d)", "", person.casefold())].add(person)
    return [" and ".join(sorted(names)) for names in spellings.values() if len(names) > 1]


def _own_values(cells: Sequence[Cell], decimal: str) -> list[Any]:
    """Return numbers if all of a column's cells plainly are, and otherwise their text."""
    texts = [as_text(cell) or None for cell in cells]
    given = [cell for cell in cells if not is_blank(cell) and not isinstance(cell, int | float)]
    if all(map(is_blank, cells)) or not all(_PLAIN_NUMBER.fullmatch(str(cell)) for cell in given):
        return texts
    try:
        numbers = [as_number(cell, decimal, "") for cell in cells]
    except InputError:  # 1,234
        return texts
    return [
        int(number) if number is not None and number.is_integer() else number for number in numbers
    ]
