"""A photograph's details: its person, eye, visit and scale, and the user's own columns."""

import math
import re
from collections.abc import Sequence
from typing import Any

from retinal_vessels.errors import InputError
from retinal_vessels.findings.columns import describe
from retinal_vessels.io.cells import (
    Cell,
    as_date,
    as_number,
    as_side,
    as_text,
    date_orders,
    is_blank,
)
from retinal_vessels.io.naming import composed
from retinal_vessels.io.spreadsheets import Sheet
from retinal_vessels.measurement.columns import TRUNK_COLUMNS
from retinal_vessels.measurement.settings import MeasureSettings

Details = dict[str, Any]
WHO_AND_WHEN = ("person", "eye", "visit", "date")
SCALE = ("camera", "pixel_size", "axial_length")
_AXIAL_LENGTHS = (14, 40)  # mm, from a premature baby's eye to the most myopic
_LENGTH = re.compile(
    r"(?P<name>pixel_size|axial_length)"
    r"(?:_?(?:in_)?[(\[]?(?P<unit>[nµμucm]m|microns?)(?:/px|/pixel)?[)\]]?)?"
)
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})([.,]\d+)?")  # so 007 and +44 stay text


def details_of(
    sheet: Sheet, orders: Sequence[str] = (), unit: str = MeasureSettings.unit
) -> list[Details]:
    """Return what each row says. An empty cell gives None.

    Dates have one of the `orders`, or by default the one that their column settles. A pixel size
    comes with its unit, which is `unit` unless its heading names one.
    """
    columns: dict[str, Sequence[Any]] = {}
    names = {key: known_name(key) for key in sheet.headings}
    places = [row.where for row in sheet.rows]
    decimal = sheet.decimal_mark(key for key in names if _LENGTH.fullmatch(key))
    for key, name in names.items():
        cells = [row.cells.get(key, "") for row in sheet.rows]
        placed = zip(cells, places, strict=True)
        if name in columns:
            raise InputError(f"{sheet.name} has two columns for {name}. Keep one.")
        if name == "date":
            allowed = orders or date_orders(cells)
            days = (as_date(cell, allowed, where) for cell, where in placed)
            columns[name] = [day and day.isoformat() for day in days]
        elif name == "eye":
            columns[name] = [as_side(cell, where) for cell, where in placed]
        elif length := _LENGTH.fullmatch(key):
            read = _pixel_size if name == "pixel_size" else _axial_length
            own_unit = length["unit"] or (unit if name == "pixel_size" else "mm")
            columns[name] = [read(as_number(c, decimal, at), own_unit, at) for c, at in placed]
        elif name:
            columns[name] = _labels(cells)
        else:
            heading = sheet.headings[key]
            own = f"sheet_{heading}" if describe(heading) or heading in TRUNK_COLUMNS else heading
            columns[own] = _own_values(cells, sheet.decimal_mark([key]))
    return [{name: values[row] for name, values in columns.items()} for row in range(len(places))]


def contradiction(sheet: Details, disc_table: Details) -> str:
    """Return a message if both give a photograph's scale, and not alike."""
    given = [name for name in SCALE if sheet.get(name) and disc_table.get(name)]
    disputed = [name for name in given if not _agree(name, sheet[name], disc_table[name])]
    if not disputed:
        return ""
    what = " and the ".join(disputed).replace("_", " ")
    return f"The sheet and the disc table disagree on the {what}. The sheet counts."


def _agree(name: str, one: Any, other: Any) -> bool:
    if name != "pixel_size" or one[1] == other[1]:
        return bool(one == other)
    microns = [
        size * (MeasureSettings(unit=unit).microns or math.nan) for size, unit in (one, other)
    ]
    return math.isclose(*microns)


def known_name(key: str) -> str:
    """Return the detail that a heading such as `Axial length (mm)` stands for, or ""."""
    if length := _LENGTH.fullmatch(key):
        return length["name"]
    return key if key in (*WHO_AND_WHEN, *SCALE) else ""


def _pixel_size(size: float | None, unit: str, where: str) -> list[Any] | None:
    if size is None:
        return None
    try:
        MeasureSettings(pixel_size=size)
    except InputError:
        raise InputError(
            f"{where} has a pixel size of {size:g}. Leave it empty if it is not known."
        ) from None
    is_microns = MeasureSettings(unit=unit).microns == 1
    return [size, MeasureSettings.unit if is_microns else unit]


def _axial_length(length: float | None, unit: str, where: str) -> float | None:
    if length is not None and not (
        unit == "mm" and _AXIAL_LENGTHS[0] <= length <= _AXIAL_LENGTHS[1]
    ):
        raise InputError(
            f"{where} has an axial length of {length:g} {unit}, and a human eye's is about 24 mm. "
            "Give it in mm, or leave it empty if it is not known."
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
