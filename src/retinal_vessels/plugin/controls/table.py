"""Tables of results."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from magicgui import widgets
from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QAbstractItemView, QStyledItemDelegate, QTableView


class TextTable(widgets.Table):
    """Cannot be edited. `chosen` is called with each line that the user chooses."""

    def __new__(cls, *_: object) -> Any:
        return super().__new__(cls)  # which would take our arguments for the table's values

    def __init__(self, tooltip: str, chosen: Callable[[int], object] | None = None) -> None:
        super().__init__(tooltip=tooltip)
        self.read_only = True
        self.native.setItemDelegate(QStyledItemDelegate(self.native))  # which shows text as it is
        compact_rows(self.native)
        if chosen:
            self.native.currentCellChanged.connect(lambda line, *_: line < 0 or chosen(line))

    def fill(self, header: Sequence[str] = (), rows: Iterable[Sequence[Any]] = ()) -> None:
        """Show these rows in place of the last, or nothing."""
        texts = [list(map(as_text, cells)) for cells in rows]
        with QSignalBlocker(self.native):
            self.value = {"data": texts, "index": range(len(texts)), "columns": header}
        self.native.verticalHeader().hide()
        self.native.resizeColumnsToContents()

    def mark(self, line: int) -> None:
        """Choose a line, or none for -1, without calling `chosen`."""
        with QSignalBlocker(self.native):
            self.native.setCurrentCell(line, 0)


def compact_rows(view: QTableView) -> None:
    view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
    view.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
    view.verticalHeader().hide()
    view.verticalHeader().setDefaultSectionSize(20)
    view.horizontalHeader().setStretchLastSection(True)
    view.horizontalHeader().setResizeContentsPrecision(30)


def as_text(cell: object) -> str:
    """Return a number to four figures, and nothing for one that is unknown."""
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float):
        return f"{cell:.4g}" if abs(cell) < 1000 else f"{cell:.0f}"
    return str(cell)
