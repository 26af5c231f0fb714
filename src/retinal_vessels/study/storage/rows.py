"""Rows of the table, packed so that 50,000 of them become columns within a second."""

import gc
import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from retinal_vessels.analysis.table import finished, scale_of
from retinal_vessels.arrays import AnyArray
from retinal_vessels.measurement.scale import ESTIMATE, Scale

_TEXT_COLUMNS = (
    "file",
    "status",
    "message",
    "mask",
    "source",
    "review",
    "note",
    "corrected",
    "grader",
    "reviewed_at",
    "model",
    "quality",
)
_BLOCK = 1000


@contextmanager
def in_bulk() -> Iterator[None]:
    """Hold back the garbage collector, which takes a fifth of the time over 50,000 rows."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class PackedRow(NamedTuple):
    """`layout` is JSON that names the columns, and says which of them are text."""

    layout: str
    texts: str
    numbers: bytes

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "PackedRow":
        is_text = {name: isinstance(value, str) for name, value in row.items()}
        texts = [value for name, value in row.items() if is_text[name]]
        numbers = [value for name, value in row.items() if not is_text[name]]
        return cls(json.dumps(is_text), json.dumps(texts), np.array(numbers, "<f8").tobytes())


@dataclass(frozen=True)
class Table:
    """Columns of text (empty if unknown) or of floats (NaN if unknown), and each row's record."""

    ids: list[str]
    columns: dict[str, AnyArray]
    revisions: list[int] = field(default_factory=list)  # of the store, when each row was saved

    @classmethod
    def of(
        cls, rows: Sequence[tuple[str, PackedRow]], wanted: Collection[str] | None = None
    ) -> "Table":
        """Unpack all columns of these rows, or only those that are `wanted`."""
        by_layout: dict[str, list[int]] = defaultdict(list)
        for index, (_, row) in enumerate(rows):
            by_layout[row.layout].append(index)
        layouts = {layout: json.loads(layout) for layout in by_layout}
        is_text = dict.fromkeys(_TEXT_COLUMNS, True)
        for layout in sorted(layouts.values(), key=len, reverse=True):
            is_text |= {name: text or is_text.get(name, False) for name, text in layout.items()}
        columns = {
            name: np.full(len(rows), "" if text else np.nan, object if text else float)
            for name, text in is_text.items()
            if wanted is None or name in wanted
        }
        for key, indices in by_layout.items():
            for start in range(0, len(indices), _BLOCK):
                block = indices[start : start + _BLOCK]
                _unpack(layouts[key], [rows[index][1] for index in block], np.array(block), columns)
        return cls([record_id for record_id, _ in rows], columns)

    def __len__(self) -> int:
        return len(self.ids)

    def finished(self) -> "Table":
        """Return the table as users get it. That needs every row, and the `SCALE_COLUMNS`."""
        return replace(self, columns=finished(self.columns))

    def camera_scale(self, row: int) -> Scale | None:
        """Return the scale that a row of a finished table has from all of its camera's discs."""
        is_estimate = self.texts("scale_source")[row].startswith(ESTIMATE)
        return scale_of(self.columns, row) if is_estimate else None

    def select(self, rows: Any) -> "Table":
        """Return the rows at some positions."""
        columns = {name: column[np.asarray(rows, int)] for name, column in self.columns.items()}
        return Table([self.ids[row] for row in rows], columns)

    def numbers(self, name: str) -> AnyArray:
        return self.columns[name] if name in self.columns else np.full(len(self), np.nan)

    def texts(self, name: str) -> AnyArray:
        return self.columns[name] if name in self.columns else np.full(len(self), "", object)

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """Yield each row's cells, with counts as integers and None for what is unknown."""
        for start in range(0, len(self), _BLOCK):
            block = (column[start : start + _BLOCK] for column in self.columns.values())
            yield from zip(*map(_cells, block), strict=True)

    def to_frame(self) -> Any:
        import pandas as pd

        columns = {
            name: column.astype(np.int64) if len(column) and _whole(column).all() else column
            for name, column in self.columns.items()
        }
        return pd.DataFrame(columns)


def _unpack(
    layout: dict[str, bool], rows: list[PackedRow], indices: AnyArray, columns: dict[str, AnyArray]
) -> None:
    texts = zip(*json.loads(f"[{','.join(row.texts for row in rows)}]"), strict=True)
    numbers = np.frombuffer(b"".join(row.numbers for row in rows), "<f8").reshape(len(rows), -1)
    remaining = iter(numbers.T)
    for name, is_text in layout.items():
        values = next(texts) if is_text else next(remaining)
        if name in columns and (is_text or columns[name].dtype != object):
            columns[name][indices] = values
        elif name in columns:  # a column of the user's own may have text in other rows
            columns[name][indices] = [
                "" if cell is None else str(cell) for cell in _cells(np.asarray(values))
            ]


def _whole(column: AnyArray) -> AnyArray:
    if column.dtype == object:
        return np.zeros(len(column), bool)
    return (np.rint(column) == column) & (np.abs(column) < 2**53)


def _cells(column: AnyArray) -> list[Any]:
    cells = column.astype(object)
    if column.dtype != object:
        whole = _whole(column)
        cells[whole] = column[whole].astype(np.int64).tolist()
        cells[np.isnan(column)] = None
    return cells.tolist()
