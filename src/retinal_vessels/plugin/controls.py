"""Small controls that the widgets are built from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from magicgui.widgets import ComboBox, Container, FloatSlider, Label, Table, Widget
from psygnal import Signal
from qtpy.QtCore import QEvent, QObject, QSize, Qt
from qtpy.QtWidgets import (
    QAbstractItemView,
    QAbstractSpinBox,
    QComboBox,
    QFileDialog,
    QFrame,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSlider,
    QStyledItemDelegate,
    QTableView,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from retinal_vessels.vessels.segmentation import THRESHOLD

_LINE_HEIGHT = 17  # in napari's font, which a widget gets only once it is docked
_FIELD_HEIGHT = 28
_LABEL_WIDTH = 104
_FOLD_STYLE = "QPushButton { text-align: left; background: transparent; padding: 2px }"
CHECKED_STYLE = "QPushButton:checked { background: #0a6ebd; color: white }"  # in either theme


class Text(Label):
    """Wrapped text that is never read as HTML."""

    def __init__(self, value: str = "") -> None:
        super().__init__(value=value)
        self.native.setTextFormat(Qt.TextFormat.PlainText)
        self.native.setWordWrap(True)
        self.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)


class Choice(ComboBox):
    """A drop-down list that long names do not widen.

    It emits `picked` when the user or a script chooses, and not when it only follows the session.
    """

    picked = Signal()

    def __init__(self, label: str, choices: Any, tooltip: str) -> None:
        super().__init__(label=label, choices=choices, tooltip=tooltip)
        policy = QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        self.native.setSizeAdjustPolicy(policy)
        self.native.setMinimumContentsLength(8)
        self.native.activated.connect(lambda _: self.picked.emit())

    @property
    def value(self) -> Any:
        return super().value

    @value.setter
    def value(self, value: Any) -> None:
        self.display(value)
        self.picked.emit()

    def display(self, value: Any) -> None:
        if value not in self.choices:  # such as a layer that was added a moment ago
            self.reset_choices()
        ComboBox.value.fset(self, value)  # type: ignore[attr-defined]


class Fold(Container[Any]):
    """Widgets that stay hidden until their title is clicked."""

    toggled = Signal(bool)

    def __init__(self, title: str, *widgets: Widget) -> None:
        super().__init__(labels=False)
        self.margins = (0, 0, 0, 0)
        self._title, self._content = title, column(*widgets)
        self._button = QPushButton(checkable=True, toolTip="Show or hide these controls.")
        self._button.setStyleSheet(_FOLD_STYLE)
        self._button.toggled.connect(self._follow)
        self.native.layout().setSpacing(2)
        self.native.layout().addWidget(self._button)
        self.native.layout().addWidget(self._content.native)
        self._follow(False)

    @property
    def is_open(self) -> bool:
        return self._button.isChecked()

    @is_open.setter
    def is_open(self, wanted: bool) -> None:
        self._button.setChecked(wanted)

    def _follow(self, is_open: bool) -> None:
        self._content.native.setVisible(is_open)
        self._button.setText(f"{'▾' if is_open else '▸'} {self._title}")
        self.toggled.emit(is_open)


def fixed_lines(text: Text, lines: int) -> Container[Any]:
    """Return a box whose height does not follow its text, so that nothing moves. More scrolls.

    In a crowded window it shrinks to one line.
    """
    text.native.setAlignment(Qt.AlignmentFlag.AlignTop)
    text.native.setStyleSheet("padding: 0; margin: 0")
    spacing = max(text.native.fontMetrics().lineSpacing(), _LINE_HEIGHT)
    room = Room(lines * spacing + 4, least=spacing + 4)
    room.setMaximumHeight(room.sizeHint().height())
    area = Scrolling(text)
    area.setMinimumHeight(1)
    room.layout().addWidget(area, 1)
    box = native(room)
    box.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
    return box


def column(*widgets: Widget, labels: bool = False) -> Container[Any]:
    return _tight(Container(widgets=widgets, labels=labels))


def row(*widgets: Widget) -> Container[Any]:
    return _tight(Container(widgets=widgets, layout="horizontal", labels=False))


def heading(title: str, beside: Widget) -> Container[Any]:
    """Return a title, with a widget beside it."""
    label = Label(value=title)
    label.native.setStyleSheet("font-weight: bold")
    label.native.setAlignment(Qt.AlignmentFlag.AlignTop)
    box = row(label, beside)
    box.native.layout().setStretch(1, 1)
    return box


def labelled(label: str, widget: Widget) -> Widget:
    widget.label = label
    return widget


def align_labels(parent: QWidget) -> None:
    """Give the labels of all fields inside `parent` one width, whichever form they are in."""
    fields = (getattr(child, "_magic_widget", None) for child in parent.findChildren(QWidget))
    for field in fields:
        if hasattr(type(field), "label_width"):
            field.label_width = _LABEL_WIDTH  # type: ignore[union-attr]


def threshold_slider() -> FloatSlider:
    slider = FloatSlider(label="threshold", value=THRESHOLD, min=0.01, max=0.99, step=0.01)
    slider.native.setToolTip("The probability from which a pixel is vessel. Lower it to find more.")
    return slider


def native(widget: QWidget) -> Container[Any]:
    """Wrap a Qt widget so that a container can hold it."""
    container = column()
    container.native.layout().addWidget(widget)
    return container


def tabs(**results: Widget) -> QTabWidget:
    """Return tables and plots, one in view at a time."""
    widget = QTabWidget(toolTip="The results.")
    for title, result in results.items():
        widget.addTab(result.native, title)
    return widget


class Room(QWidget):
    """Asks for a `height` whatever it holds, and makes do with the `least` in a crowded window."""

    def __init__(self, height: int, least: int = 0) -> None:
        super().__init__()
        self._height, self._least = height, least
        layout = QVBoxLayout(self, spacing=0)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)

    def ask_for(self, height: int, least: int) -> None:
        if (height, least) != (self._height, self._least):
            self._height, self._least = height, least
            self.updateGeometry()

    def sizeHint(self) -> QSize:
        return QSize(0, self._height)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self._least)

    def hasHeightForWidth(self) -> bool:
        return False


class Scrolling(QScrollArea):
    """Asks for the height of its content, and scrolls only if it cannot have that."""

    def __init__(self, content: Widget) -> None:
        super().__init__(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        self.setWidget(content.native)

    def sizeHint(self) -> QSize:
        hint = self.widget().sizeHint()
        wrapped = self.widget().heightForWidth(self.viewport().width())  # -1 if no text in it wraps
        return QSize(hint.width(), (wrapped if wrapped > 0 else hint.height()) + 4)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, _FIELD_HEIGHT)

    def hasHeightForWidth(self) -> bool:
        return False

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Resize):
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
