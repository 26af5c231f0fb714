"""What the cells of a user's table mean. Whatever could mean two things is refused."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date

from retinal_vessels.errors import InputError

Cell = str | float | date  # a workbook knows its numbers and dates, and a CSV has only text

_NOT_GIVEN = ("", "na", "n/a", "nan", "none", "null", "-", "#n/a")
_NUMBER = re.compile(r"[-+]?(?=[.,]?\d)\d*(?P<mark>[.,])?\d*(?:[eE][-+]?\d{1,2})?")
_PERHAPS_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SIDES = {
    "right": "right r od re dexter oculusdexter dx rechts derecho droit direito destro",
    "left": "left l os le sinister oculussinister sin links izquierdo oi gauche og esquerdo oe",
}
SIDE_WORDS = {word: side for side, words in _SIDES.items() for word in words.split()}
_MONTHS = "january february march april may june july august september october november december"
_TIME = re.compile(r"[T\s,]+\d{1,2}:\d\d.*")
_ORDERS = ("dmy", "mdy", "ymd")
_YEARS = range(1900, 2100)


def is_blank(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.lower() in _NOT_GIVEN


def as_text(cell: Cell) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def decimal_mark(cells: Iterable[Cell], usual: str) -> str:
    """Return the mark that these cells show, or else the `usual` one. It is "" if they differ."""
    texts = (cell for cell in cells if isinstance(cell, str))
    plain = (_NUMBER.fullmatch(text) for text in texts if not _PERHAPS_THOUSANDS.fullmatch(text))
    marks = {match["mark"] for match in plain if match and match["mark"]}
    return marks.pop() if len(marks) == 1 else "" if marks else usual


def as_number(cell: Cell, decimal: str, where: str) -> float | None:
    if isinstance(cell, int | float):
        return float(cell)
    if is_blank(cell):
        return None
    if not (match := _NUMBER.fullmatch(text := as_text(cell))):
        raise InputError(f"{where} has {text!r} where a plain number is needed.")
    if _PERHAPS_THOUSANDS.fullmatch(text) and match["mark"] != decimal:
        whole = text.replace(match["mark"], "")
        raise InputError(
            f"{where} has {text}, which could mean {whole} or a number with decimals. Write it "
            "without a thousands separator, or with fewer decimals."
        )
    return float(text.replace(",", "."))


def as_side(cell: Cell, where: str) -> str | None:
    """Return ``right`` or ``left``."""
    if is_blank(cell):
        return None
    word = re.sub(r"[\s._-]|eye", "", as_text(cell).lower())
    if word not in SIDE_WORDS:
        raise InputError(
            f"{where} has {as_text(cell)!r} for the eye. Write OD or OS, R or L, or right or left."
        )
    return SIDE_WORDS[word]


def date_orders(cells: Iterable[Cell]) -> tuple[str, ...]:
    """Return the orders of day, month and year that a column allows. 25/03/2024 leaves one."""
    in_doubt = [found for found in map(_date_readings, cells) if found and "" not in found]
    return tuple(order for order in _ORDERS if all(order in one for one in in_doubt)) or _ORDERS


def as_date(cell: Cell, orders: Sequence[str], where: str) -> date | None:
    readings = _date_readings(cell)
    days = list(dict.fromkeys(readings[order] for order in ("", *orders) if order in readings))
    if not days:
        raise InputError(
            f"{where} has {as_text(cell)!r} where a date is needed. Write it as in 2024-03-25, "
            "or in Excel give the column a date format."
        )
    if len(days) > 1:
        raise InputError(
            f"{where} has the date {cell}, which could be {days[0]} or {days[1]}: its order of "
            "day, month and year is ambiguous. Write it year first, as in 2024-03-25."
        )
    return days[0]


def _date_readings(cell: Cell) -> dict[str, date | None]:
    """Return what a cell can mean, by the order of its parts. The key is "" if its form says."""
    if isinstance(cell, date):
        return {"": cell}
    if is_blank(cell):
        return {"": None}
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", _TIME.sub("", as_text(cell)).lower())
    compact = re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text)
    parts = list(compact.groups()) if compact else re.findall(r"[^\W\d]+|\d+", text)
    named = any(part.isalpha() for part in parts)
    year_first = len(parts) == 3 and parts[0].isdigit() and len(parts[0]) == 4
    readings: dict[str, date | None] = {}
    for order in ("ymd",) if year_first else _ORDERS[:2] if named else _ORDERS:
        with suppress(ValueError):
            day, month, year = (dict(zip(order, parts, strict=True))[part] for part in "dmy")
            key = "" if named or year_first else order
            readings[key] = date(_year(year), _month(month), int(day[:3]))
    return readings


def _year(text: str) -> int:
    year = int(text) + (0 if len(text) != 2 else 2000 if int(text) < 69 else 1900)  # as POSIX does
    if year not in _YEARS:
        raise ValueError(text)
    return year


def _month(text: str) -> int:
    for number, name in enumerate(_MONTHS.split(), 1):
        if len(text) >= 3 and name.startswith(text):
            return number
    return int(text[:3])
