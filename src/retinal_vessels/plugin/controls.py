"""Small controls that the widgets are built from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from magicgui.widgets import ComboBox, Container, FloatSlider, Label, Table, Widget
from qtpy.QtCore import QEvent, QObject, QSize, Qt, QTimer
from qtpy.QtGui import QIcon
from qtpy.QtWidgets import (
    QAbstractItemView,
    QAbstractSpinBox,
    QComboBox,
    QFileDialog,
    QFrame,
    QScrollArea,
    QSizePolicy,
    QSlider,
    QStyledItemDelegate,
    QTableView,
    QTabWidget,
    QWidget,
)
from superqt import QCollapsible

from retinal_vessels.segmentation import THRESHOLD

_LINE_HEIGHT = 15  # in napari's font, which a widget gets only once it is docked
_ANY_HEIGHT = 2**24 - 1  # Qt's largest


class Text(Label):
    """Wrapped text that is never read as HTML."""

    def __init__(self, value: str = "") -> None:
        super().__init__(value=value)
        self.native.setTextFormat(Qt.TextFormat.PlainText)
        self.native.setWordWrap(True)
        self.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)


def fixed_lines(text: Text, lines: int) -> Container[Any]:
    """Return a box for a text that is always as high, so that nothing moves. More text scrolls."""
    text.native.setAlignment(Qt.AlignmentFlag.AlignTop)
    text.native.setStyleSheet("padding: 0; margin: 0")
    area = Scrolling(text)
    area.setMinimumHeight(1)
    box = native(area)
    box.native.layout().setStretch(0, 1)
    spacing = max(text.native.fontMetrics().lineSpacing(), _LINE_HEIGHT)
    box.native.setFixedHeight(lines * spacing + 8)
    return box


def column(*widgets: Widget, labels: bool = False) -> Container[Any]:
    return _tight(Container(widgets=widgets, labels=labels))


def row(*widgets: Widget) -> Container[Any]:
    return _tight(Container(widgets=widgets, layout="horizontal", labels=False))


def choice(label: str, choices: Any, tooltip: str) -> ComboBox:
    """Return a drop-down list that long names do not widen."""
    box = ComboBox(label=label, choices=choices, tooltip=tooltip)
    box.native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.native.setMinimumContentsLength(8)
    return box


def threshold_slider() -> FloatSlider:
    slider = FloatSlider(label="threshold", value=THRESHOLD, min=0.01, max=0.99, step=0.01)
    slider.native.setToolTip("The probability from which a pixel is vessel. Lower it to find more.")
    return slider


def native(widget: QWidget) -> Container[Any]:
    """Wrap a Qt widget so that a container can hold it."""
    container = column()
    container.native.layout().addWidget(widget)
    return container


def fold(title: str, *widgets: Widget) -> Container[Any]:
    """Return widgets that stay hidden until their title is clicked."""
    collapsible, content = QCollapsible(f"▸ {title}", None, QIcon(), QIcon()), column(*widgets)
    collapsible.setToolTip("Show or hide these controls.")
    collapsible.setDuration(0)
    collapsible.layout().setContentsMargins(0, 0, 0, 0)
    collapsible.content().layout().setContentsMargins(0, 2, 0, 0)
    collapsible.addWidget(content.native)
    collapsible.collapse(animate=False)
    collapsible.content().hide()

    def follow(expanded: bool) -> None:  # superqt fixes the height, but a form's fields can change
        collapsible.content().setMaximumHeight(_ANY_HEIGHT)
        collapsible.content().setVisible(expanded)
        collapsible.setText(f"{'▾' if expanded else '▸'} {title}")

    collapsible.toggled.connect(lambda expanded: QTimer.singleShot(0, lambda: follow(expanded)))
    return native(collapsible)


def tabs(**results: Widget) -> QTabWidget:
    """Return tables and plots, one in view at a time."""
    widget = QTabWidget(toolTip="The results.")
    for title, result in results.items():
        widget.addTab(result.native, title)
    return widget


class Scrolling(QScrollArea):
    """Asks for the height of its content, and scrolls only if it cannot have that."""

    def __init__(self, content: Widget) -> None:
        super().__init__(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        self.setWidget(content.native)

    def sizeHint(self) -> QSize:
        return self.widget().sizeHint() + QSize(0, 8)

    def hasHeightForWidth(self) -> bool:
        return False

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self.updateGeometry()
        return super().eventFilter(watched, event)


def pass_on_scrolling(parent: QWidget) -> None:
    """Let the wheel scroll the panel, and never change the value of a control inside `parent`."""
    guard = parent.findChild(_WheelGuard) or _WheelGuard(parent)
    for kind in (QAbstractSpinBox, QComboBox, QSlider):
        for control in parent.findChildren(kind):
            control.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            control.installEventFilter(guard)


def ask_path(title: str, kind: Literal["open", "save", "folder"], pattern: str = "") -> Path | None:
    """Ask for a path. A file to save gets the pattern's suffix, and is not replaced unasked."""
    dialog = QFileDialog(None, title, filter=pattern)
    if kind == "folder":
        dialog.setFileMode(QFileDialog.FileMode.Directory)
    elif kind == "open":
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    else:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(pattern.removeprefix("*."))
    return Path(dialog.selectedFiles()[0]) if dialog.exec() else None


def new_table(tooltip: str) -> Table:
    table = Table(tooltip=tooltip)
    table.read_only = True
    table.native.setItemDelegate(QStyledItemDelegate(table.native))  # which shows text as it is
    compact_rows(table.native)
    return table


def compact_rows(view: QTableView) -> None:
    view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
    view.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
    view.verticalHeader().hide()
    view.verticalHeader().setDefaultSectionSize(20)
    view.horizontalHeader().setStretchLastSection(True)
    view.horizontalHeader().setResizeContentsPrecision(30)


def fill(table: Table, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    table.native.blockSignals(True)
    texts = [list(map(as_text, cells)) for cells in rows]
    table.value = {"data": texts, "index": range(len(rows)), "columns": header}
    table.native.verticalHeader().hide()
    table.native.resizeColumnsToContents()
    table.native.blockSignals(False)


def as_text(cell: object) -> str:
    """Return a number to four figures, and nothing for one that is unknown."""
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float):
        return f"{cell:.4g}" if abs(cell) < 1000 else f"{cell:.0f}"
    return str(cell)


def _tight(container: Container[Any]) -> Container[Any]:
    container.margins = (0, 0, 0, 0)
    container.native.layout().setSpacing(4)
    return container


class _WheelGuard(QObject):
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.Wheel:
            return False
        event.ignore()
        return True
