"""Arranging controls so that several docks fit a laptop's screen, and nothing jumps."""

from typing import Any

from magicgui.widgets import Container, Label, Widget
from qtpy.QtCore import QEvent, QObject, QSize, Qt
from qtpy.QtWidgets import (
    QAbstractSpinBox,
    QComboBox,
    QFrame,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSlider,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from retinal_vessels.plugin.controls.fields import Text

_LINE_HEIGHT = 17  # in napari's font, which a widget gets only once it is docked
_FIELD_HEIGHT = 28
_LABEL_WIDTH = 104
_FOLD_STYLE = "QPushButton { text-align: left; background: transparent; padding: 2px }"


class Fold(Container[Any]):
    """Widgets that stay hidden until their title is clicked."""

    def __init__(self, title: str, *widgets: Widget) -> None:
        super().__init__(labels=False)
        self.margins = (0, 0, 0, 0)
        self._title, self._content = title, column(*widgets)
        self._button = QPushButton(checkable=True, toolTip="Show or hide these controls.")
        self._button.setStyleSheet(_FOLD_STYLE)
        self.toggled = self._button.toggled
        self.toggled.connect(self._follow)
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
