"""CSV and JSON files."""

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Any

from retinal_vessels.io.files import atomic_write

if TYPE_CHECKING:
    import pandas as pd


def write_csv(path: Path, rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> None:
    """Write UTF-8 rows. Text that a spreadsheet would run as a formula gets a leading quote."""
    with (
        atomic_write(path) as stream,
        TextIOWrapper(stream, "utf-8", "backslashreplace", newline="") as text,
    ):
        writer = csv.writer(text)
        writer.writerow(map(_cell, columns))
        writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def write_table(path: Path, table: "pd.DataFrame") -> None:
    columns = list(map(str, table.columns))
    rows = (dict(zip(columns, row, strict=True)) for row in table.itertuples(index=False))
    write_csv(path, rows, columns)


def write_json(path: Path, value: Any) -> None:
    with atomic_write(path) as stream:
        stream.write(json.dumps(value, indent=1).encode())


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return "NaN" if isinstance(value, float) and value != value else value
