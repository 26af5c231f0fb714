"""The list of a study's eyes, with its filters."""

from magicgui.widgets import LineEdit
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtGui import QKeyEvent
from qtpy.QtWidgets import QTableView

from retinal_vessels.plugin.controls.fields import Choice
from retinal_vessels.plugin.controls.layout import column, native, row
from retinal_vessels.plugin.controls.table import as_text, compact_rows
from retinal_vessels.plugin.session.listing import FILTERS, Listing
from retinal_vessels.plugin.stage.stage import Part, Stage
from retinal_vessels.study.ranking import MAIN_MEASURES

_TITLES = {
    "file": "eye",
    "state": "state",
    "quality": "quality",
    **MAIN_MEASURES,
    "quality_score": "quality score",
    "quality_reasons": "faults",
    **{name: name for name in ("corrected", "unit", "note", "message")},
}
_WIDTHS = {"state": 66, "quality": 56, "avr": 50, "crae": 48, "crve": 48, "message": 500}
_USUAL_WIDTH = 108


class _EyeModel(QAbstractTableModel):
    """Gives only the cells in view, where magicgui's table would make all of 50,000 rows."""

    def __init__(self) -> None:
        super().__init__()
        self.listing = Listing()
        self.names: list[str] = []

    def show(self, listing: Listing) -> None:
        names = [name for name in _TITLES if name == "state" or name in listing.rows.table.columns]
        names = ["file", "state"] if listing.grading.masked else names
        if listing.order is self.listing.order and names == self.names and len(listing.order):
            self.listing = listing
            self.dataChanged.emit(self.index(0, 0), self.index(self.rowCount() - 1, len(names) - 1))
        else:
            self.beginResetModel()
            self.listing, self.names = listing, names
            self.endResetModel()

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.listing.order)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.names)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> str | None:
        titled = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return _TITLES[self.names[section]] if titled else None

    def data(self, index: QModelIndex, role: int = 0) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        rows, name = self.listing.rows, self.names[index.column()]
        if self.listing.grading.masked:  # to whom even an outlier would say too much
            verdict = rows.table.columns["review"][self.listing.order[index.row()]]
            return str(index.row() + 1) if name == "file" else verdict
        cells = rows.states if name == "state" else rows.table.columns[name]
        return as_text(cells[self.listing.order[index.row()]])


class _EyeTable(QTableView):
    """Passes keys on to napari, so that those of the review work while it has the focus."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.ignore()


class EyeList(Part):
    """`panel` holds the controls. Clicking a row shows its eye, and a heading sorts by it."""

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage)
        link, self._browser, self._model = stage.link, stage.link.browser, _EyeModel()
        self.state = Choice("", FILTERS, "Show only these eyes.")
        self.text = LineEdit(tooltip="Show only eyes with this in their name, note or message.")
        self.text.native.setPlaceholderText("Search")
        self.table = _EyeTable(minimumHeight=90, wordWrap=False)
        self.table.setToolTip(
            "Rejected and doubtful eyes and outliers come first. Click a heading to sort."
        )
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.table.setModel(self._model)
        compact_rows(self.table)
        self.table.pressed.connect(lambda index: self.show_line(index.row()))
        self.table.horizontalHeader().sectionClicked.connect(self._on_heading)
        self.state.changed.connect(lambda state: self._browser.arrange(state=state))
        self.text.changed.connect(lambda text: self._browser.arrange(text=text))
        self.state.native.activated.connect(lambda _: self.table.setFocus())
        link.study_opened.connect(self.table.setFocus)
        filters = [] if link.is_masked else [row(self.state, self.text)]
        self.panel = column(*filters, native(self.table))
        self._selected = -1

    def show_line(self, line: int) -> None:
        self._browser.go_to(self._model.listing.id_at(line))

    def sort(self, name: str) -> None:
        """Sort upwards by a column, then downwards, and then as at first."""
        listing = self._browser.listing
        again = listing.column == name
        self._browser.arrange(column="" if again and listing.descending else name, descending=again)

    def follow(self) -> None:
        listing, header = self._browser.listing, self.table.horizontalHeader()
        if listing is not self._model.listing:
            names = self._model.names
            self._model.show(listing)
            if self._model.names != names:
                for index, name in enumerate(self._model.names):
                    self.table.setColumnWidth(index, _WIDTHS.get(name, _USUAL_WIDTH))
            header.setSortIndicatorShown(listing.column in self._model.names)
            if listing.column in self._model.names:
                section = self._model.names.index(listing.column)
                header.setSortIndicator(section, Qt.SortOrder(int(listing.descending)))
            with self.state.changed.blocked(), self.text.changed.blocked():
                self.state.value = listing.state
                if self.text.value != listing.text:
                    self.text.value = listing.text
        line = listing.line_of(self._browser.position)
        if line < 0:
            self.table.clearSelection()
        elif line != self._selected or not self.table.selectionModel().hasSelection():
            self.table.selectRow(line)
        self._selected = line

    def _on_heading(self, section: int) -> None:
        if not self._browser.grading.is_shuffled:
            self.sort(self._model.names[section])
