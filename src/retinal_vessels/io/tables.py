"""Writing CSV and JSON files."""

import csv
import json
from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from retinal_vessels.io.files import atomic_write

if TYPE_CHECKING:
    import pandas as pd


def write_csv(path: Path, rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> None:
    """Write the named values of each row, as `csv_lines` gives them."""
    write_rows(path, columns, ([row.get(column) for column in columns] for row in rows))


def write_rows(path: Path, columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    with atomic_write(path) as stream:
        stream.write(csv_header(columns))
        stream.writelines(csv_lines(rows))


def csv_header(columns: Iterable[str]) -> bytes:
    """Return the first line, with the byte-order mark that Excel needs."""
    return BOM_UTF8 + csv_lines([columns])[0]


def csv_lines(rows: Iterable[Iterable[Any]]) -> list[bytes]:
    """Return each row in UTF-8. What is unknown stays empty.

    Text that a spreadsheet would run as a formula gets a leading quote.
    """
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append)).writerows(map(_cell, row) for row in rows)
    return [line.encode("utf-8", "backslashreplace") for line in lines]


def write_table(path: Path, table: "pd.DataFrame") -> None:
    write_rows(path, list(map(str, table.columns)), table.itertuples(index=False))


def write_json(path: Path, value: Any) -> None:
    with atomic_write(path) as stream:
        stream.write(json.dumps(value, indent=1).encode())


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return "" if isinstance(value, float) and value != value else value
