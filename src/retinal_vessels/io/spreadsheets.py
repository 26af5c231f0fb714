"""Reading the tables that users make, as CSV or in Excel: a row for each file."""

import csv
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from io import StringIO
from typing import IO, Any, NamedTuple

from retinal_vessels.errors import InputError
from retinal_vessels.io.cells import Cell, as_number, as_text, decimal_mark, is_blank
from retinal_vessels.io.files import Source, open_source, open_zip, reading, source_name

MAX_SHEET_BYTES = 200 * 10**6  # unpacked; 100,000 rows of 30 columns take half of that
_USUAL_DECIMAL_MARK = {",": ".", ";": ",", "\t": ""}  # by the mark between cells
_WORKBOOKS, _OTHER_SPREADSHEETS = (".xlsx", ".xlsm"), (".xls", ".xlsb", ".ods", ".numbers")
_OTHER_HEADINGS = {"filename": "file", "file_name": "file"}
_SUMMARY_ROWS = ("total", "totals", "grand total", "subtotal", "sum", "mean", "average", "median")
_Lines = Iterator[tuple[int, list[Cell]]]


class Row(NamedTuple):
    """`cells` are by the `key_of` their heading. `where` names the row in a message."""

    line: int
    where: str
    file: str
    cells: dict[str, Cell]


@dataclass(frozen=True)
class Sheet:
    """`headings` are as they were written, by their keys."""

    name: str
    headings: dict[str, str]
    rows: list[Row]
    usual_decimal_mark: str

    def decimal_mark(self, columns: Iterable[str]) -> str:
        """Return the mark that the numbers in these columns use, or "" if that is in doubt."""
        cells = [row.cells.get(column, "") for column in columns for row in self.rows]
        return decimal_mark(cells, self.usual_decimal_mark)


class TableRow(NamedTuple):
    """`numbers` has None for a cell that was left empty."""

    line: int
    file: str
    numbers: dict[str, float | None]


def key_of(heading: Cell) -> str:
    """Return the form in which `Pixel size` and `pixel_size` are one heading."""
    key = "_".join(re.split(r"[\s_-]+", as_text(heading).lower()))
    return _OTHER_HEADINGS.get(key, key)


def read_sheet(source: Source, required: Sequence[str] = ()) -> Sheet:
    """Read the table whose header has ``file`` and the `required` columns.

    What stands above the header is skipped, and so are empty rows and totals. Every visible
    worksheet of a workbook that has such a header is read.
    """
    name, columns = source_name(source), ["file", *required]
    if name.lower().endswith(_OTHER_SPREADSHEETS):
        raise InputError(f"Cannot read {name} in that format. Save it as .xlsx, or as CSV UTF-8.")
    is_workbook = name.lower().endswith(_WORKBOOKS)
    what = "an Excel workbook" if is_workbook else "a CSV"
    with reading(source, what), open_source(source) as stream:
        tables = _worksheets(stream, name) if is_workbook else _csv_readings(stream, name)
        found = [sheet for table in tables if (sheet := _under_header(*table, columns))]
    if not found:
        raise InputError(f"{name} needs a header with the columns {', '.join(columns)}.")
    if not is_workbook:
        return found[0]
    headings = {key: heading for sheet in found for key, heading in sheet.headings.items()}
    return Sheet(name, headings, [row for sheet in found for row in sheet.rows], "")


def read_table(source: Source, columns: Sequence[str]) -> list[TableRow]:
    """Read the column ``file`` and the numbers in `columns`. Rows that have none are skipped."""
    sheet = read_sheet(source, columns)
    decimal, table = sheet.decimal_mark(columns), []
    for row in sheet.rows:
        numbers = {name: as_number(row.cells[name], decimal, row.where) for name in columns}
        if any(number is not None for number in numbers.values()):
            if not row.file:
                raise InputError(f"{row.where} names no file. Fill it in, or delete the line.")
            table.append(TableRow(row.line, row.file, numbers))
    return table


def _csv_readings(stream: IO[bytes], name: str) -> Iterator[tuple[str, _Lines, str | None]]:
    """Yield the text as each mark between cells would divide it."""
    try:
        text = stream.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(
            f'{name} is not text in UTF-8. In Excel, save it as "CSV UTF-8" or as .xlsx.'
        ) from None

    def lines(delimiter: str) -> _Lines:
        reader = csv.reader(StringIO(text, None), delimiter=delimiter, skipinitialspace=True)
        return ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)

    for delimiter, decimal in _USUAL_DECIMAL_MARK.items():
        yield name, lines(delimiter), decimal


def _worksheets(stream: IO[bytes], name: str) -> Iterator[tuple[str, _Lines, str | None]]:
    import openpyxl

    open_zip(stream, name, MAX_SHEET_BYTES)
    with warnings.catch_warnings(action="ignore"):  # of styles and drop-down lists that it skips
        workbook = openpyxl.load_workbook(stream, data_only=True)
    visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    for sheet in visible:
        title = f"{name}, sheet {sheet.title}" if len(visible) > 1 else name
        yield title, _worksheet_lines(sheet), None


def _worksheet_lines(sheet: Any) -> _Lines:
    """Yield the rows that hold anything. A cell that is merged downwards holds for each row."""
    # `iter_rows` would make every cell up to the last that was ever formatted, perhaps billions.
    rows: dict[int, dict[int, Cell]] = {}
    for (line, column), cell in sheet._cells.items():
        if cell.value is not None:
            rows.setdefault(line, {})[column] = _as_shown(cell.value, cell.number_format)
    for merged in sheet.merged_cells.ranges:
        value = rows.get(merged.min_row, {}).get(merged.min_col, "")
        for line in range(merged.min_row, merged.max_row + 1):
            rows.get(line, {})[merged.min_col] = value
    for line, cells in sorted(rows.items()):
        yield line, [cells.get(column, "") for column in range(1, max(cells) + 1)]


def _as_shown(value: Any, number_format: str) -> Cell:
    if isinstance(value, datetime):
        return value.date()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value).strip()
    if re.fullmatch("00+", number_format) and value == int(value):  # an id with leading zeros
        return str(int(value)).zfill(len(number_format))
    return value


def _under_header(
    name: str, lines: _Lines, decimal: str | None, columns: list[str]
) -> Sheet | None:
    """Return the rows under the first header that has `columns`. A workbook has no `decimal`."""
    header = next((cells for _, cells in lines if set(columns) <= set(map(key_of, cells))), None)
    if header is None:
        return None
    keys = [key_of(cell) for cell in header]
    if repeated := [key for key in keys if key and keys.count(key) > 1]:
        raise InputError(f"{name} has two columns named {repeated[0]}. Keep one.")
    while not keys[-1]:
        keys.pop()
    rows = []
    for line, cells in lines:
        where = f"Line {line} of {name}"
        if decimal is not None and _overflows(cells, len(keys), len(header), keys[-1] in columns):
            raise InputError(
                f"{where} has more cells than the header. Give each column a heading. If its "
                "numbers have decimal commas, write them with points."
            )
        named = dict(zip(keys, [*cells, *[""] * len(keys)], strict=False))
        file = as_text(named.pop("file"))
        named.pop("", None)
        is_header = key_of(file) == "file"  # two tables were joined
        if is_header and [key_of(cell) for cell in cells[: len(keys)]] != keys:
            raise InputError(f"{where} starts a table with other columns. Make them one table.")
        is_empty = not file and all(map(is_blank, named.values()))
        if not (is_header or is_empty or file.lower().rstrip(":") in _SUMMARY_ROWS):
            rows.append(Row(line, where, file, named))
    headings = {key_of(cell): as_text(cell) for cell in header if key_of(cell) not in ("", "file")}
    return Sheet(name, headings, rows, decimal or "")


def _overflows(cells: list[Cell], named: int, width: int, last_is_required: bool) -> bool:
    """Say whether a decimal comma has pushed cells out, or into a last column that was empty."""
    if any(cells[named:]):
        return True
    return len(cells) > width and not last_is_required and as_text(cells[named - 1]).isdigit()
